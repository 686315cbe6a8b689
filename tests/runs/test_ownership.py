"""No command replaces a file that is the user's, wherever the project has moved."""

import json
import shutil

import pytest

from rdsb import InputError, reproduce
from rdsb.figures.tables import Table
from rdsb.runs import atomic, ledger
from rdsb.runs.export import write_log_density, write_samples
from rdsb.runs.plan import make_plan
from rdsb.runs.request import Request, as_spec

TABLE = '[tables.{}]\nruns = [{{ spec = "tiny.toml" }}]\ncolumns = [{{ metric = "{}" }}]\n'


@pytest.fixture
def project(finished, tmp_path):
    """A copy of a folder with a spec, its data, and its finished run."""
    folder = shutil.copytree(finished.path.parent, tmp_path / "project")
    (folder / "run").rename(folder / "tiny")
    return folder


@pytest.fixture
def tabulate(project):
    def tabulate(name="errors", metric="data_error"):
        (project / "layout.toml").write_text(TABLE.format(name, metric))
        return reproduce(project, project, progress=False)

    return tabulate


def test_an_input_and_a_users_report_stop_a_reproduction_before_it_runs(project, tabulate):
    (project / "report.html").write_text("mine")
    (project / "new.toml").write_text('extends = "tiny.toml"\nseed = 1\n')
    places = (project / "places.csv").read_bytes()
    with pytest.raises(InputError, match=r"(?s)places\.csv is a data file.*report\.html is not"):
        tabulate("places")
    assert (project / "places.csv").read_bytes() == places
    assert (project / "report.html").read_text() == "mine"
    assert not (project / "new").exists()


def test_its_own_files_are_replaced_until_the_user_edits_them(project, tabulate):
    assert 'href="./tiny/report.html"' in tabulate().report.read_text()
    assert tabulate(metric="prior_error").ok
    assert "prior" in (project / "errors.md").read_text()
    (project / "errors.tex").write_text("polished")
    with pytest.raises(InputError, match=r"errors\.tex was changed after.*Move or delete"):
        tabulate()
    (project / "errors.tex").rename(project / "polished.tex")
    assert tabulate().ok


def test_an_interrupted_reproduction_leaves_whole_files_that_it_knows_again(
    project, tabulate, monkeypatch
):
    def publish(scratch, path):
        atomic.publish(scratch, path)
        raise KeyboardInterrupt

    tabulate()
    before = (project / "errors.md").read_text()
    with monkeypatch.context() as patch:
        patch.setattr(Table, "_latex", lambda self: 1 / 0)
        assert list(tabulate(metric="prior_error").failures) == ["table errors"]
    assert (project / "errors.md").read_text() == before
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ledger, "publish", publish)
        tabulate(metric="prior_error")
    assert tabulate().ok
    assert (project / "errors.md").read_text() == before


def test_outputs_of_the_first_release_are_replaced_and_a_copy_is_kept(project, tabulate):
    old = {"errors.md": "perhaps edited", "report.html": "<title>Reproduction · rdsb</title>"}
    for name, text in old.items():
        (project / name).write_text(text, encoding="utf-8")
    stamps = {"table errors": {"inputs": "", "files": ["errors.md"]}}
    (project / ".layouts.json").write_text(json.dumps(stamps))
    assert tabulate().ok
    assert "data_error" in (project / "errors.csv").read_text()
    assert {path.read_text("utf-8") for path in project.glob(".replaced/*")} == {*old.values()}


def test_a_folder_named_by_an_earlier_hash_is_still_its_runs(project, write_spec, tmp_path):
    (project / "tiny").rename(project / "tiny-0123abcd")
    specs = [project / "tiny.toml", write_spec(tmp_path / "other", head="seed = 1\n")]
    first, second = make_plan(specs, project, ["evaluation.samples=64"]).jobs
    assert first.name == "tiny-0123abcd" != second.name


def test_a_moved_project_keeps_its_spec_running_and_its_data_safe(project, finished):
    stored = as_spec(project / "tiny" / "spec.toml")
    assert stored.marginals.data.path == str(project / "places.csv")
    assert Request.of(stored).identity == finished.manifest.resolved_identity
    renamed = shutil.move(project / "places.csv", project / "renamed.csv")
    with pytest.raises(InputError, match="input file"):
        write_samples(project / "tiny", renamed, 5)
    with pytest.raises(InputError, match="input file"):
        write_log_density(project / "tiny", finished.spec.marginals.data.path, renamed)


def test_a_spec_copied_away_finds_its_data_by_content_or_names_the_fix(
    finished, write_spec, tmp_path, monkeypatch
):
    monkeypatch.setenv("RDSB_CACHE_DIR", str(tmp_path / "another machine"))
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    copied = shutil.copy(finished.folder.spec, here)
    (here / "places.csv").write_text("other places")
    with pytest.raises(InputError, match=r"--set marginals\.data\.path="):
        Request.of(as_spec(copied))
    write_spec(here)
    assert Request.of(as_spec(copied)).digests == finished.manifest.digests
