"""Putting a run's figures and report into its folder, each whole or not at all."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rdsb.figures.report import write_report
from rdsb.figures.results import RunResults
from rdsb.figures.run import draw_run
from rdsb.figures.sheet import FORMATS
from rdsb.runs.atomic import publish, replacing, writing
from rdsb.runs.run import Run
from rdsb.runs.scratch import scratch_folder


class _StoredGallery:
    """A run's gallery, read only if a picture needs it: a sweep's tables need none."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._gallery: Any = None

    def __getattr__(self, name: str) -> Any:
        if self._gallery is None:
            self._gallery = self._run.read_gallery()
        return getattr(self._gallery, name)


def results_of(
    run: Run, name: str, settings: dict[str, Any] | None = None, title: str | None = None
) -> RunResults:
    """`title` is that of the spec which names the run now: it is no part of the identity."""
    gallery: Any = _StoredGallery(run)
    spec = run.spec.model_copy(update={"title": title or run.spec.title})
    convention = next((dataset.convention for dataset in run.datasets.values()), None)
    return RunResults(name, spec, run.metrics, gallery, settings or {}, convention)


def draw_figures(run: Run, formats: Sequence[str] = (), animation: bool = False) -> list[Path]:
    figures = run.folder.figures
    formats = tuple(dict.fromkeys(("png", *formats)))  # The report embeds the PNG files.
    with writing(figures), scratch_folder(run.path) as scratch:
        drawn = draw_run(_own_results(run), scratch, formats, animation)
        figures.mkdir(exist_ok=True)
        for path in drawn:
            publish(path, figures / path.name)
    return [figures / path.name for path in drawn]


def drawn_before(run: Run) -> tuple[list[str], bool]:
    """The formats and the animation that `plot` has added, which new samples would outdate."""
    suffixes = {path.suffix.removeprefix(".") for path in run.folder.figures.glob("*")}
    return [name for name in FORMATS if name in suffixes], "gif" in suffixes


def draw_report(run: Run, figures: list[Path]) -> Path:
    with replacing(run.folder.report) as scratch:
        write_report(_own_results(run), figures, scratch)
    return run.folder.report


def _own_results(run: Run) -> RunResults:
    return results_of(run, run.path.resolve().name)
