"""report.html, for a run and for a reproduction: one file that needs no network."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2

from rdsb.figures.player import coastlines_of, player
from rdsb.figures.results import RunResults
from rdsb.figures.scene import Scene
from rdsb.figures.summaries import number_at, setting
from rdsb.spec.layouts import flattened
from rdsb.spec.load import dump_spec, spec_table

RUN_POINTS = 2000
# A sweep may hold a thousand runs: the first few play here, and each plays in its own report.
REPRODUCTION_POINTS, MOST_PLAYERS = 600, 12

_CAPTIONS = {
    "interpolation": "The law of the bridge at five times",
    "samples": "Given and generated points",
    "pairs": "Pairs of coordinates",
    "density": "The density of the data and of the generated points",
    "paths": "Paths",
    "convergence": "Convergence",
}
# A name, a key of the metrics, and the key of its noise floor.
_ERRORS = (
    ("Error at the data", "data_error", "data_noise_floor"),
    ("Error at the prior", "prior_error", "prior_noise_floor"),
    ("Error against the data file's rows", "data_file_error", "data_file_noise_floor"),
    ("Error against the prior file's rows", "prior_file_error", "prior_file_noise_floor"),
    ("Error against the exact bridge", "exact.marginal_error", "exact.noise_floor"),
    ("Relative error of the transport cost", "exact.cost_error", "exact.cost_noise_floor"),
    ("Error of the pairing of the ends", "pairing_error", "pairing_noise_floor"),
    ("Share of stray samples (0.01 is ideal)", "stray_share", "stray_noise_floor"),
    ("Share of stray samples at the prior", "prior_stray_share", "prior_stray_noise_floor"),
)


class _Error(NamedTuple):
    name: str
    value: float
    noise_floor: float | None
    few_step: float | None


def write_report(results: RunResults, figures: Sequence[Path], path: Path) -> None:
    """Write a run's report, with the PNG files among `figures` inside it."""
    scene, values = Scene(results), flattened(spec_table(results.spec))
    images = _images(figures)
    _render(
        "run.html",
        path,
        title=results.title,
        run=results,
        errors=list(_errors(results.metrics)),
        choices=[
            (key, setting(values[key]) if key in values else "see the spec", reason)
            for key, reason in results.metrics.get("choices", {}).items()
        ],
        convergence=images.pop("convergence", None),
        figures=[(_CAPTIONS.get(name, name), image) for name, image in images.items()],
        spec=dump_spec(results.spec),
        players=[player(scene, RUN_POINTS)],
        coastlines=coastlines_of([scene]),
    )


def write_reproduction_report(
    results: Sequence[RunResults],
    outputs: Sequence[Path],
    failures: Mapping[str, str],
    path: Path,
    folders: Mapping[str, Path],
) -> None:
    """Write the report of many runs, with the figures and tables that layouts made of them.

    `failures` holds messages and `folders` the runs' folders, both by name.
    """
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    scenes = [Scene(run) for run in results[:MOST_PLAYERS]]
    links = {
        name: quote(Path(os.path.relpath(folder / "report.html", path.parent)).as_posix())
        for name, folder in folders.items()
    }
    _render(
        "reproduction.html",
        path,
        title="Reproduction",
        runs=results,
        short=[run for run in results if not run.metrics["verdict"]["ok"]],
        failures=failures,
        links=links,
        figures=list(_images(outputs).items()),
        tables=[
            (table.stem, markdown.render(table.read_text(encoding="utf-8")))
            for table in outputs
            if table.suffix == ".md"
        ],
        specs=[dump_spec(run.spec) for run in results],
        players=[player(scene, REPRODUCTION_POINTS) for scene in scenes],
        coastlines=coastlines_of(scenes),
    )


def _errors(metrics: dict[str, Any]) -> Iterator[_Error]:
    for name, key, floor in _ERRORS:
        if (value := number_at(metrics, key)) is not None:
            few_step = number_at(metrics, f"few_step.{key.removeprefix('exact.')}")
            yield _Error(name, value, number_at(metrics, floor), few_step)


def _images(files: Sequence[Path]) -> dict[str, str]:
    return {
        file.stem: base64.b64encode(file.read_bytes()).decode("ascii")
        for file in files
        if file.suffix == ".png"
    }


def _decimal(value: Any, digits: int = 3) -> str:
    return f"{value:z.{digits}f}".replace("-", "−") if isinstance(value, int | float) else "–"


def _render(template: str, path: Path, **context: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rdsb.figures"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"decimal": _decimal, "at": number_at}
    path.write_text(environment.get_template(template).render(context), encoding="utf-8")
