"""A change to [evaluation] alone, and the exit code that a verdict gives."""

import json
import shutil

import pytest
from click.testing import CliRunner

from rdsb import InputError, load_run, reproduce, train
from rdsb.cli import main
from rdsb.evaluation.evaluator import Evaluator
from rdsb.ipf.network_trainer import NetworkTrainer
from rdsb.runs import atomic
from rdsb.runs.compare import diff

pytestmark = pytest.mark.usefixtures("no_figures")
FEWER = {"overrides": ["evaluation.samples=128"], "progress": False}


class Killed(BaseException):
    pass


@pytest.fixture
def no_training(finished, monkeypatch):
    monkeypatch.setattr(NetworkTrainer, "advance", lambda *_: pytest.fail("it trained"))


@pytest.fixture
def quick_evaluation(finished, evaluate_like):
    evaluate_like(finished)


def test_a_finished_run_is_evaluated_again_even_without_its_data(copy, finished, no_training):
    run = train(copy / "spec.toml", copy, **FEWER)
    assert (run.metrics["samples"], run.spec.evaluation.samples) == (128, 128)
    assert len(run.read_gallery().backward) == 128
    assert "samples = 128" in run.folder.report.read_text()
    assert run.metrics["seconds"]["training"] == finished.metrics["seconds"]["training"]
    assert run.manifest.identity == finished.manifest.identity
    assert diff(finished, run)["spec"] == {"evaluation.samples": (256, 128)}


def test_an_unfinished_run_resumes_under_the_new_evaluation(
    spec, tmp_path, finished, monkeypatch, quick_evaluation
):
    def advance(self, state, index, on_steps, advance=NetworkTrainer.advance):
        advanced.append(index)
        if advanced == [0, 1]:
            raise Killed
        return advance(self, state, index, on_steps)

    advanced = []
    monkeypatch.setattr(NetworkTrainer, "advance", advance)
    with pytest.raises(Killed):
        train(spec, tmp_path / "run", **FEWER)
    run = train(spec, tmp_path / "run", progress=False)
    assert (advanced, run.metrics["samples"]) == ([0, 1, 1, 2, 3], 256)
    assert run.folder.weights.read_bytes() == finished.folder.weights.read_bytes()


@pytest.mark.parametrize("name", ["manifest.json", "spec.toml", "gallery.npz", "report.html"])
def test_after_a_kill_either_evaluation_can_be_had(
    name, spec, copy, tmp_path, monkeypatch, no_training, quick_evaluation
):
    def publish(scratch, path, publish=atomic.publish):
        if path.name == name:
            raise Killed
        publish(scratch, path)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(atomic, "publish", publish)
        train(spec, copy, **FEWER)
    left = load_run(copy)
    assert not left.folder.metrics.exists() or left.metrics["samples"] == 128
    for samples in (128, 256):
        out = shutil.copytree(copy, tmp_path / str(samples))
        run = train(spec, out, overrides=[f"evaluation.samples={samples}"], progress=False)
        assert run.metrics["samples"] == run.spec.evaluation.samples == samples
        assert run.manifest.evaluation["samples"] == samples


def test_too_many_samples_are_refused_before_anything_is_trained_or_lost(
    spec, copy, tmp_path, monkeypatch, no_training
):
    monkeypatch.setattr("rdsb.runtime.host_limits", lambda: [(2**33, "this machine has")])
    huge = {"overrides": ["evaluation.samples=100000000"], "progress": False}
    for command, out in ((train, tmp_path / "new"), (reproduce, tmp_path / "new"), (train, copy)):
        with pytest.raises(InputError, match=r"evaluation\.samples = 100,000,000 needs about 80"):
            command(spec, out, **huge)
    assert not (tmp_path / "new").exists()
    assert load_run(copy).folder.is_finished
    stored = copy / "spec.toml"
    stored.write_text(stored.read_text().replace("samples = 256", "samples = 100000000"))
    assert len(load_run(copy).sample(3).paths) == 3


def test_a_reproduction_evaluates_again(spec, copy, no_training, quick_evaluation):
    out = copy.rename(copy.with_name("tiny")).parent
    assert reproduce(spec, out, **FEWER).ran == ["tiny"]
    assert load_run(out / "tiny").metrics["samples"] == 128
    assert reproduce(spec, out, **FEWER).skipped == ["tiny"]


@pytest.mark.parametrize("command", ["run", "reproduce"])
def test_a_failed_verdict_exits_3_unless_it_is_not_required(
    command, spec, copy, monkeypatch, no_training
):
    def rdsb(*options):
        out = folder if command == "run" else folder.parent
        return CliRunner().invoke(main, [command, str(spec), "--out", str(out), *options])

    folder = copy.rename(copy.with_name("tiny"))
    monkeypatch.setattr(Evaluator, "final", lambda *_: pytest.fail("it evaluated"))
    for ok, code in ((True, 0), (False, 3)):
        metrics = load_run(folder).metrics | {"verdict": {"ok": ok, "text": "So it went."}}
        (folder / "metrics.json").write_text(json.dumps(metrics))
        assert (result := rdsb()).exit_code == code, result.output
    assert "required = false" in result.output
    if command == "reproduce":
        assert "fell short: tiny: So it went." in result.output
        assert "So it went." in (folder.parent / "report.html").read_text()
    assert rdsb("--set", "evaluation.required=false").exit_code == 0
    assert not load_run(folder).spec.evaluation.required
