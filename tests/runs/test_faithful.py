"""A run samples its whole file, is scored on unseen rows, and uses steps that pass."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from rdsb import load_run
from rdsb.cli import main


def test_a_small_file_is_sampled_whole_and_its_twin_is_scored(finished):
    data, trainer = finished.datasets["data"], finished.experiment.trainer
    assert finished.spec.marginals.data.train_on == "both"
    assert "#   marginals.data.train_on: holding rows out" in finished.folder.spec.read_text()
    twin = trainer.twin(finished.read_weights().like(trainer.blank_weights()))
    assert twin.process.data.sample_size == len(data.train)
    assert finished.bridge.process.data.sample_size == len(data.points)
    scored, own = (-model.log_density(data.points[data.test]).mean() for model in (twin, finished))
    assert finished.metrics["likelihood"]["test_nll"] == pytest.approx(scored, abs=1e-4)
    assert own != pytest.approx(scored, abs=1e-4)


def test_learned_steps_that_failed_their_check_give_way_to_the_full_number(tmp_path):
    stored = Path(__file__).parent / "stored" / "format-1"
    copy = shutil.copytree(stored, tmp_path / "run")
    metrics = json.loads((copy / "metrics.json").read_text())
    metrics["few_step"]["ok"] = False
    (copy / "metrics.json").write_text(json.dumps(metrics))
    words = ["sample", str(copy), "-n", "9", "--steps", "10", "--out", str(tmp_path / "x.npz")]
    assert "failed their check" in CliRunner().invoke(main, words).output
    run, paths = load_run(copy), np.load(tmp_path / "x.npz")["paths"]
    np.testing.assert_array_equal(paths, run.sample(9).paths)
    assert not np.array_equal(paths, run.sample(9, steps=10, solver="learned").paths)
