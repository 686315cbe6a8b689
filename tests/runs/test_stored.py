"""Run folders stored by earlier releases, one for each format. Never rewrite them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from rdsb import load_run, train

STORED = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_run_opens_and_is_the_model_that_it_was(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "run")
    run, recorded = load_run(copy), np.load(copy / "recorded.npz")
    np.testing.assert_allclose(
        run.log_density(recorded["points"]), recorded["log_density"], atol=0.03
    )
    for name, steps in (("learned", 10), ("solved", None)):
        arrived = run.sample(4096, steps=steps, frames=2).paths[:, 0]
        np.testing.assert_allclose(arrived.mean(axis=0), recorded[name], atol=0.03)
    assert (
        train(copy / "spec.toml", copy, progress=False).metrics["verdict"] == run.metrics["verdict"]
    )
    assert (copy / "report.html").exists()
