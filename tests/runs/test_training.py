import errno
import json
import shutil
import signal
from pathlib import Path

import pytest

from rdsb.errors import InputError, NumericalError, RdsbError
from rdsb.ipf.network_trainer import NetworkTrainer
from rdsb.runs import atomic
from rdsb.runs.checkpoint import load_checkpoint
from rdsb.runs.compare import diff
from rdsb.runs.folder import RunFolder
from rdsb.runs.run import load_run
from rdsb.runs.tensors import save_tensors
from rdsb.runs.training import train

KILLED_WHILE_SAVING = """
import os, signal, sys
from rdsb.runs import atomic
from rdsb.runs.training import train

def publish(scratch, path, publish=atomic.publish):
    if path.name == "checkpoint.safetensors" and path.exists():
        os.kill(os.getpid(), signal.SIGKILL)
    publish(scratch, path)

atomic.publish = publish
train(sys.argv[1], sys.argv[2], progress=False)
"""

HOLDS_THE_LOCK = """
import sys, time
from rdsb.runs.folder import RunFolder

with RunFolder(sys.argv[1]).locked():
    print("locked", flush=True)
    time.sleep(600)
"""

LOADS_JAX = """
import sys
from rdsb.runs.training import train

train(sys.argv[1], sys.argv[2], progress=False)
print("jax" in sys.modules)
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_folder_is_complete(finished):
    names = {path.name for path in finished.path.iterdir()} - {".lock"}
    assert names == {
        *("manifest.json", "spec.toml", "datasets", "weights.safetensors"),
        *("gallery.npz", "metrics.json", "figures", "report.html"),
    }
    assert '"auto"' not in finished.folder.spec.read_text()
    assert list(finished.folder.figures.glob("*.png"))
    assert [entry["iteration"] for entry in finished.metrics["iterations"]] == [1, 2]
    assert finished.metrics["seconds"].keys() >= {"training", "evaluation", "figures"}
    assert finished.manifest.environments[0]["packages"]["jax"]


def test_a_finished_run_is_skipped_without_jax_wherever_its_spec_lies(spec, copy, python):
    spec.write_text(f"# a comment\ntitle = 'Renamed'\n{spec.read_text()}")
    before = contents(copy)
    assert python(LOADS_JAX, spec, copy).communicate()[0] == "False\n"
    assert contents(copy) == before


def test_the_resolved_spec_gives_the_same_bits_from_elsewhere(
    finished, tmp_path, monkeypatch, no_figures, assert_same_bits
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(finished.folder.spec, "again.toml")
    run = train("again.toml", progress=False)
    assert run.path == Path("runs/again")
    assert_same_bits(run)
    assert diff(run, finished).keys() <= {"environment"}


def test_a_killed_run_resumes_without_its_data_file(
    spec, tmp_path, python, capsys, no_figures, assert_same_bits
):
    out = tmp_path / "run"
    assert python(KILLED_WHILE_SAVING, spec, out).wait() == -signal.SIGKILL
    with pytest.raises(InputError, match="not finished"):
        load_run(out)
    shutil.rmtree(spec.parent)
    moved = out.rename(tmp_path / "moved [red]")
    assert_same_bits(train(moved / "spec.toml", moved))
    assert not list(moved.glob(".partial-*"))
    said = capsys.readouterr().err
    for words in ("device: ", "resuming after block 1 of 4", "noise floor", "moved [red]"):
        assert words in said


def test_a_disk_that_fills_at_every_file_loses_nothing(
    spec, tmp_path, monkeypatch, no_figures, assert_same_bits
):
    failed = []

    def publish(scratch, path, publish=atomic.publish):
        # The checkpoint fails when it would replace a good one.
        if path.name not in failed and (path.name != "checkpoint.safetensors" or path.exists()):
            failed.append(path.name)
            raise OSError(errno.ENOSPC, "No space left on device")
        publish(scratch, path)

    monkeypatch.setattr(atomic, "publish", publish)
    for _ in range(8):
        with pytest.raises(RdsbError, match=r"No space.*same command"):
            train(spec, tmp_path / "run", progress=False)
    assert (failed[0], failed[-1]) == ("manifest.json", "report.html")
    assert_same_bits(train(spec, tmp_path / "run", progress=False))


def test_divergence_keeps_the_last_good_state_and_damage_to_it_is_named(
    spec, tmp_path, monkeypatch
):
    def advance(self, state, index, on_steps, advance=NetworkTrainer.advance):
        if index == 1:
            raise NumericalError("the loss is not finite")
        return advance(self, state, index, on_steps)

    monkeypatch.setattr(NetworkTrainer, "advance", advance)
    folder = RunFolder(tmp_path / "run")
    with pytest.raises(NumericalError, match="last good state"):
        train(spec, folder.path, progress=False)
    assert load_checkpoint(folder)[1].blocks == 1
    folder.checkpoint.write_bytes(folder.checkpoint.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"checkpoint\.safetensors is damaged"):
        train(spec, folder.path, progress=False)


def test_the_lock_excludes_a_second_writer_and_dies_with_the_first(spec, copy, python, no_figures):
    (copy / "report.html").unlink()
    holder = python(HOLDS_THE_LOCK, copy)
    assert holder.stdout.readline() == "locked\n"
    with pytest.raises(InputError, match="Another process"):
        train(spec, copy, progress=False)
    holder.kill()
    holder.wait()
    assert train(spec, copy, progress=False).folder.is_finished


def test_another_experiment_is_refused(spec, copy):
    before = contents(copy)
    with pytest.raises(InputError, match="differs in seed"):
        train(spec, copy, overrides=["seed=1"])
    with (spec.parent / "places.csv").open("a") as file:
        file.write("one more,1,2\n")
    with pytest.raises(InputError, match="contents of the file"):
        train(spec, copy)
    assert contents(copy) == before


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "spec.toml"])
def test_a_folder_of_other_files_is_refused(spec, tmp_path, name):
    (out := tmp_path / "mine").mkdir()
    (out / name).write_text("{}")
    with pytest.raises(InputError, match="not a run folder"):
        train(spec, out)
    assert contents(out) == {out / name: b"{}"}


def test_a_refused_spec_leaves_no_folder(spec, tmp_path):
    with pytest.raises(InputError, match="memory"):
        huge = ["network.width=16384", "network.depth=64", "ipf.batch=4194304"]
        train(spec, tmp_path / "run", overrides=huge, progress=False)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["manifest.json", "weights.safetensors", "metrics.json"])
def test_a_damaged_run_does_not_pass_for_finished(spec, copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        train(spec, copy, progress=False)


def test_an_edited_spec_and_a_newer_format_are_refused(copy):
    (copy / "spec.toml").write_text(
        (copy / "spec.toml").read_text().replace("seed = 0", "seed = 1")
    )
    with pytest.raises(InputError, match="was edited"):
        load_run(copy)
    manifest = json.loads((copy / "manifest.json").read_text())
    (copy / "manifest.json").write_text(json.dumps(manifest | {"format": 99, "novelty": 1}))
    with pytest.raises(InputError, match="Upgrade rdsb"):
        load_run(copy)


def test_a_run_is_continued_into_a_new_one(spec, finished, tmp_path, monkeypatch, no_figures):
    advanced = []

    def advance(self, state, index, on_steps, advance=NetworkTrainer.advance):
        advanced.append((self.blocks[index].iteration, self.weights(state)))
        return advance(self, state, index, on_steps)

    monkeypatch.setattr(NetworkTrainer, "advance", advance)
    more = {"overrides": ["ipf.iterations=3"], "progress": False}
    run = train(spec, tmp_path / "more", continue_from=finished.path, **more)
    assert [iteration for iteration, _ in advanced] == [3, 3]
    assert run.metrics["iterations"][:2] == finished.metrics["iterations"]
    assert len(run.metrics["iterations"]) == 3
    assert run.manifest.parent == finished.manifest.identity
    save_tensors(tmp_path / "start", advanced[0][1], finished.read_weights().notes)
    assert (tmp_path / "start").read_bytes() == finished.folder.weights.read_bytes()
    with pytest.raises(InputError, match="the run that it continues"):
        train(spec, tmp_path / "more", **more)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ([], "2 iterations already"),
        (["ipf.iterations=3", "network.width=32"], "network.width"),
        (["ipf.iterations=3", "ipf.method=markovian"], "ipf.method"),
    ],
)
def test_only_the_schedule_may_change_on_continuing(spec, finished, tmp_path, overrides, cause):
    with pytest.raises(InputError, match=cause):
        train(spec, tmp_path / "more", overrides=overrides, continue_from=finished.path)


def test_diff_compares_a_spec_with_the_run_as_it_was_given(spec, finished):
    assert diff(spec, finished) == diff(finished.folder.spec, finished.path) == {}
    spec.write_text(f"seed = 4\n{spec.read_text()}")
    assert diff(finished, spec) == {"spec": {"seed": (0, 4)}}


def test_diff_compares_metrics(finished, copy):
    metrics = finished.metrics | {"data_error": 9.0, "seconds": {}}
    (copy / "metrics.json").write_text(json.dumps(metrics))
    assert diff(finished, copy) == {"metrics": {"data_error": (finished.metrics["data_error"], 9)}}
