import shutil
from pathlib import Path

import pytest
import submitit

from rdsb.errors import InputError, NumericalError
from rdsb.runs import executors, plan
from rdsb.runs.reproduce import reproduce
from rdsb.runs.run import load_run
from rdsb.runs.training import Training
from rdsb.spec.layouts import load_layout
from rdsb.spec.load import load_spec

SPECS = Path(__file__).parents[2] / "specs"

SWEEP = 'extends = "tiny.toml"\n[sweep]\nseed = [0, 1]\n'

LAYOUT = """
[tables.first]
runs = [{ spec = "tiny.toml" }]
columns = [{ metric = "data_error" }]

[tables.both]
runs = [{ spec = "seeds.toml" }]
columns = [{ metric = "data_error" }]
"""

LOADS_JAX = """
import sys
from rdsb.runs.reproduce import reproduce

summary = reproduce(sys.argv[1], sys.argv[2], progress=False)
print(summary.ok, len(summary.skipped), "jax" in sys.modules)
"""


@pytest.fixture
def study(spec):
    (spec.parent / "seeds.toml").write_text(SWEEP)
    (spec.parent / "tables.toml").write_text(LAYOUT)
    (spec.parent / "_base.toml").write_text("seed = 3\n")
    return spec.parent


def test_a_failure_costs_only_what_needs_it_and_a_later_call_mends_it(
    study, tmp_path, monkeypatch, python, no_figures, assert_same_bits
):
    def complete(self, complete=Training.complete):
        if self._request.spec.seed == 1:
            raise NumericalError("the loss is not finite")
        complete(self)

    out = tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr(Training, "complete", complete)
        summary = reproduce(study, out, progress=False)
    assert summary.ran == ["seeds/seed=0"]  # tiny.toml is the same experiment.
    assert list(summary.failures) == ["seeds/seed=1", "table both"]
    assert (out / "first.csv").exists()
    assert "the loss is not finite" in summary.report.read_text()

    summary = reproduce(study, out, progress=False)
    assert (summary.ok, summary.ran, summary.skipped) == (True, ["seeds/seed=1"], ["seeds/seed=0"])
    assert "±" in (out / "both.md").read_text()
    assert_same_bits(load_run(out / "seeds/seed=0"))

    written = (out / "both.md").stat().st_mtime_ns
    assert python(LOADS_JAX, study, out).communicate()[0] == "True 2 False\n"
    assert (out / "both.md").stat().st_mtime_ns == written
    (study / "tables.toml").write_text(LAYOUT.replace("data_error", "prior_error"))
    reproduce(study, out, progress=False)
    assert "prior" in (out / "both.md").read_text()


def test_all_mistakes_are_reported_before_anything_runs(study, tmp_path):
    (study / "typo.toml").write_text('extends = "tiny.toml"\nsede = 1\n')
    (study / "lost.toml").write_text('extends = "tiny.toml"\nmarginals.data.path = "gone.csv"\n')
    with pytest.raises(InputError, match=r"(?s)gone\.csv.*sede.*Nothing was run"):
        reproduce(study, tmp_path / "out", progress=False)
    assert not (tmp_path / "out").exists()


def test_different_specs_of_one_name_get_different_folders(write_spec, tmp_path):
    paths = [write_spec(tmp_path / str(seed), head=f"seed = {seed}\n") for seed in (0, 1)]
    jobs = plan.make_plan(paths, tmp_path / "out", ()).jobs
    assert len({job.folder.path for job in jobs}) == 2


@pytest.fixture
def undrawn(write_spec, finished, tmp_path):
    """Two specs, of which one has a run that lacks only its report."""
    specs, out = tmp_path / "specs", tmp_path / "out"
    write_spec(specs, "good.toml")
    write_spec(specs, "bad.toml", head="seed = 1\n")
    shutil.copytree(finished.path, out / "good")
    (out / "good" / "report.html").unlink()
    return specs, out


@pytest.mark.parametrize("where", ["processes", "submitit"])
def test_other_processes_finish_runs_and_report_failures(where, undrawn, monkeypatch):
    specs, out = undrawn
    local = submitit.LocalExecutor(out / ".slurm")
    local.update_parameters(timeout_min=10)
    monkeypatch.setattr(executors, "slurm_executor", lambda options, out: local)
    options = {"jobs": 2} if where == "processes" else {"slurm": {}}
    make_plan = plan.make_plan

    def plan_then_take_a_folder(*arguments):
        made = make_plan(*arguments)
        (out / "bad").write_text("in the way")
        return made

    monkeypatch.setattr("rdsb.runs.reproduce.make_plan", plan_then_take_a_folder)
    summary = reproduce(specs, out, progress=False, **options)
    assert summary.ran == ["good"]
    assert "is a file" in summary.failures["bad"]
    assert (out / "good" / "report.html").exists()


@pytest.mark.parametrize("folder", ["paper", "paper_gpu"])
def test_the_papers_layouts_show_every_spec(folder):
    layouts = [SPECS / folder / f"figure{number}.toml" for number in (1, 2, 3)]
    shown = {spec for path in layouts for spec in load_layout(path).specs}
    assert shown >= {path.resolve() for path in (SPECS / folder).rglob("[!_]*.toml")} - {
        path.resolve() for path in layouts
    }
    assert len({load_spec(path).title for path in shown}) == len(shown) == 12


@pytest.mark.parametrize("name", ["volcano", "earthquake", "flood", "fire"])
def test_both_methods_see_the_same_data_and_split(name):
    paper, ours = (load_spec(SPECS / "paper" / path / f"{name}.toml") for path in (".", "default"))
    assert paper.seed == ours.seed
    assert paper.marginals.data == ours.marginals.data.model_copy(update={"smoothing": "none"})
