"""Run folders stored by earlier releases, one for each format. Never rewrite them."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from rdsb import InputError, load_run, load_spec, parse_spec, train
from rdsb.runs import migration
from rdsb.runs.compare import diff
from rdsb.runs.continuation import continued_spec
from rdsb.runs.folder import RunFolder
from rdsb.runs.request import Request

STORED = sorted((Path(__file__).parent / "stored").iterdir())
BEFORE_3 = pytest.mark.parametrize("folder", STORED[:2], ids=lambda folder: folder.name)


def original_spec(folder, path):
    """What its user wrote: the keys that were given, and no default that has since changed."""
    table = json.loads((folder / "manifest.json").read_text())["given"]
    del table["precision"]
    marginals = table["marginals"]
    table["marginals"] = {side: law for side, law in marginals.items() if law["kind"] != "uniform"}
    for law in marginals.values():
        if law["kind"] == "file":
            law["url"] = "https://data.invalid/points.csv"
    path.write_text(tomli_w.dumps(table))
    return path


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


@BEFORE_3
def test_an_old_run_knows_its_spec_before_and_after_it_is_evaluated_again(
    folder, tmp_path, no_figures, evaluate_like
):
    copy, spec = shutil.copytree(folder, tmp_path / "run"), original_spec(folder, tmp_path / "a")
    evaluate_like(old := load_run(folder))
    assert diff(spec, copy) == diff(copy / "spec.toml", copy) == {}
    assert train(spec, copy, progress=False).metrics["samples"] == 256
    with pytest.raises(InputError, match=r"differs in seed\."):
        train(spec, copy, overrides=["seed=1"])

    run = train(spec, copy, overrides=["evaluation.samples=128"], progress=False)
    assert json.loads(run.folder.manifest.read_text())["format"] == migration.FORMAT
    assert (run.metrics["samples"], run.manifest.identity) == (128, old.manifest.identity)
    assert diff(folder, copy)["spec"] == diff(spec, copy)["spec"]
    assert diff(spec, copy)["spec"] == {"evaluation.samples": (256, 128)}
    run.folder.require_room_for(Request.of(load_spec(spec)))


@BEFORE_3
def test_an_edit_of_an_old_spec_is_refused(folder, tmp_path):
    spec = shutil.copytree(folder, tmp_path / "run") / "spec.toml"
    spec.write_text(spec.read_text().replace("seed = 0", "seed = 1"))
    with pytest.raises(InputError, match="was edited"):
        load_run(spec.parent)


@BEFORE_3
def test_an_old_run_may_be_continued_by_its_spec(folder, tmp_path):
    spec, parent = original_spec(folder, tmp_path / "spec.toml"), load_run(folder)
    more = continued_spec(Request.of(load_spec(spec, ["ipf.iterations=2"])), parent)
    assert diff(parent.spec, more) == {"spec": {"ipf.iterations": (1, 2)}}


def test_new_keys_and_defaults_are_translated_both_ways():
    stored = tomllib.loads(RunFolder(STORED[0]).spec.read_text())
    table = migration.with_legacy_values(stored)
    assert table["scaling"] == {"origin": 0, "axes": 1, "length": 1}
    assert [law.get("train_on") for law in table["marginals"].values()] == ["split", None]
    assert migration.in_format_2(table, None) == stored
    table["ipf"]["extra_iterations"] = 3
    assert migration.in_format_2(table, None)["ipf"]["extra_iterations"] == 3

    data = {"kind": "normal", "mean": 3}
    spec = parse_spec({"manifold": {"kind": "euclidean", "dim": 1}, "marginals": {"data": data}})
    former = migration.in_format_2(Request.of(spec).table, spec)
    assert former["marginals"]["prior"] == {"kind": "wrapped_normal", "mean": [0], "scale": 1}
    assert former["precision"] == "float32"
