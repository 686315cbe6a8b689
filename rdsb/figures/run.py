"""The figures of one run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rdsb.figures import style
from rdsb.figures.animation import write_animation
from rdsb.figures.charts.base import Chart
from rdsb.figures.charts.flat import Line, Plane
from rdsb.figures.curves import convergence
from rdsb.figures.densities import Density, Panel, shaded
from rdsb.figures.results import RunResults
from rdsb.figures.scene import Scene, as_many, notes, overlay_cell, points_cell, untitled
from rdsb.figures.sheet import Cell, Row, Sheet
from rdsb.spec.files import FileMarginal

OVERLAY_NOTE = "Given points are orange, and generated ones blue."


def draw_run(
    results: RunResults, folder: Path, formats: Sequence[str] = ("png",), animation: bool = False
) -> list[Path]:
    """Write each of a run's figures in each format, and return the files."""
    scene = Scene(results)
    sheets = {**dict(_pictures(scene)), "convergence": convergence(results)}
    paths = [
        path
        for name, sheet in sheets.items()
        if sheet is not None
        for path in sheet.save(folder / name, formats)
    ]
    if animation:
        paths.append(write_animation(scene, results.title, folder / "bridge.gif"))
    return paths


def _pictures(scene: Scene) -> Iterator[tuple[str, Sheet]]:
    yield "interpolation", interpolation(scene)
    view = scene.near
    in_pairs = len(view.coordinates) > 2 and not view.globe
    if charts := [c for c in view.charts if not (in_pairs and isinstance(c, Plane | Line))]:
        yield "samples", samples(scene, charts)
    if in_pairs:
        yield "pairs", pairs(scene)
    if len(view.charts) == 1:
        if isinstance(scene.spec.marginals.data, FileMarginal):
            yield "density", density(scene)
        yield "paths", paths(scene)


def interpolation(scene: Scene) -> Sheet:
    """The law of the bridge at five times, over the exact one where that is known."""
    charts = scene.wide.charts
    rows: list[tuple[str, Sequence[Panel]]]
    if len(charts) > 1:
        rows = [("" if isinstance(c, Plane | Line) else c.name, scene.frames(c)) for c in charts]
        note = "Densities of the paths from the prior (right) to the data (left)."
    else:
        directions = {"forward": "from the data", "backward": "from the prior"}
        directions |= {"exact": "exact bridge"} if scene.has_exact else {}
        rows = [(label, scene.frames(charts[0], key)) for key, label in directions.items()]
        note = "The data are on the left and the prior on the right; a column is smoothed alike."
    rows[1:] = [(label, untitled(frames)) for label, frames in rows[1:]]
    return Sheet(shaded(rows), note=notes(charts, note), width=10.0)


def samples(scene: Scene, charts: list[Chart]) -> Sheet:
    """The given points of each end beside as many generated ones."""
    gallery = scene.gallery

    def both(chart: Chart, given: np.ndarray, generated: np.ndarray, *titles: str) -> list[Cell]:
        return [
            points_cell(chart, given, style.GIVEN, titles[0]),
            points_cell(chart, as_many(generated, given), style.GENERATED, titles[1]),
        ]

    if len(charts) > 1:
        columns = [both(chart, gallery.data, scene.generated, chart.name, "") for chart in charts]
        labels = ("data", "generated")
        rows = [Row([column[i] for column in columns], label) for i, label in enumerate(labels)]
        return Sheet(rows, note=notes(charts))
    ends = [(charts[0], gallery.data, scene.generated, "Data", "Generated from the prior")]
    if scene.spec.marginals.prior.kind != "uniform" and len(scene.wide.charts) == 1:
        arrived = gallery.forward[:, -1]
        ends.append(
            (scene.wide.charts[0], gallery.prior, arrived, "Prior", "Generated from the data")
        )
    if isinstance(charts[0], Line):
        cells = [overlay_cell(*end[:4]) for end in ends]
        return Sheet([Row(cells)], note=OVERLAY_NOTE, width=4.2 * len(cells))
    rows = [Row(both(*end)) for end in ends]
    return Sheet(rows, note=notes(end[0] for end in ends), width=_width(charts[0], 2))


def density(scene: Scene) -> Sheet:
    """The density of the generated points, at a size that shows its detail."""
    chart = scene.near.charts[0]
    generated = Density.of(chart, scene.generated, "Generated from the prior")
    panels = [generated.beside(chart.mass(scene.gallery.data), "Data"), generated]
    # Maps of the world are wide, and go one above the other.
    rows = [[panel] for panel in panels] if chart.aspect < 0.5 else [panels]
    note = notes([chart], "Both are kernel estimates of one width.")
    return Sheet(shaded([("", row) for row in rows]), note=note, width=8.0)


def paths(scene: Scene) -> Sheet:
    """A few paths of the bridge."""
    chart = scene.wide.charts[0]
    note = "Paths from the prior (green) to the data (blue)." if chart.coloured else ""
    return Sheet([Row([scene.paths(chart)])], note=notes([chart], note), width=_width(chart, 1))


def pairs(scene: Scene) -> Sheet:
    """Each coordinate by itself and against each other one, for data and generated points."""
    coordinates = scene.near.coordinates

    def cell(row: int, column: int) -> Cell | None:
        if column > row:
            return None
        across, up = coordinates[column], coordinates[row]
        chart = Line(across, bare=True) if row == column else Plane(across, up)
        overlay = overlay_cell(chart, scene.gallery.data, scene.generated)
        return replace(overlay, aspect=1.0, y_axis=up.key if row > column else None)

    indices = range(len(coordinates))
    rows = [Row([cell(row, column) for column in indices]) for row in indices]
    note = OVERLAY_NOTE
    if (dimension := scene.spec.manifold.dimension or 0) > len(coordinates):
        note += f" The first {len(coordinates)} coordinates, of {dimension} dimensions."
    return Sheet(rows, note=note, width=min(9.0, 1.0 + 1.8 * len(coordinates)))


def _width(chart: Chart, columns: int) -> float:
    return min(9.0, 0.8 + columns * (4.2 if columns == 1 else 3.4) / chart.aspect)
