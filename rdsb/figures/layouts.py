"""Builds the figures and tables that a layout declares."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from pathlib import Path

from matplotlib.axes import Axes

from rdsb.errors import InputError
from rdsb.figures import style
from rdsb.figures.charts.base import Chart
from rdsb.figures.curves import Curve, Rule, curves_cell
from rdsb.figures.densities import Density, Panel, shaded
from rdsb.figures.scene import Scene, as_many, notes, points_cell, untitled
from rdsb.figures.sheet import Cell, Sheet
from rdsb.figures.summaries import Group, Results, groups, picked, require_metric, summarise
from rdsb.figures.tables import Table
from rdsb.spec.layouts import FIGURE_FORMATS, FigureLayout, Layout, MetricPanel, PicturePanel


def build_layout(layout: Layout, results: Results, folder: Path) -> list[Path]:
    """Write every figure and table. `results` holds the finished runs of each of `layout.specs`."""
    # All are put together before any is written, so that a mistake leaves no half of a set.
    sheets = {name: sheet_of(name, figure, results) for name, figure in layout.figures.items()}
    tables = {name: Table.of(name, table, results) for name, table in layout.tables.items()}
    paths = [p for name, sheet in sheets.items() for p in sheet.save(folder / name, FIGURE_FORMATS)]
    return paths + [path for name, table in tables.items() for path in table.save(folder / name)]


def sheet_of(name: str, layout: FigureLayout, results: Results) -> Sheet:
    """One declared figure, ready to be saved."""
    return _Figure(name, results).sheet(layout)


class _Figure:
    """Turns declared panels into cells, remembering what they have in common."""

    def __init__(self, name: str, results: Results) -> None:
        self.place, self.results = f"figures.{name}", results
        self.scene = cache(Scene)
        self.charts: list[Chart] = []
        self.colours: dict[str, str] = {}

    def sheet(self, layout: FigureLayout) -> Sheet:
        rows: list[tuple[str, list[Panel]]] = []
        above: list[str] = []
        for row in layout.rows:
            cells = [cell for panel in row.panels for cell in self._cells(panel)]
            titles = [cell.title for cell in cells]
            rows.append((row.label or "", untitled(cells) if titles == above else cells))
            above = titles
        width = min(10.0, 4.5 * max(len(cells) for _, cells in rows) + 1)
        return Sheet(shaded(rows), layout.title or "", notes(self.charts), width)

    def _cells(self, panel: PicturePanel | MetricPanel) -> list[Panel]:
        if isinstance(panel, MetricPanel):
            return [self._metric(panel)]
        runs, title = picked(panel, self.results), panel.title or ""
        if not runs:
            return [_absent(Path(panel.spec).name, title)]
        scene = self.scene(runs[0])
        whole = panel.kind in ("interpolation", "exact")
        self.charts.append(chart := (scene.wide if whole else scene.near).charts[0])
        if panel.kind == "data":
            return [points_cell(chart, scene.gallery.data, style.GIVEN, title)]
        if panel.kind == "samples":
            generated = as_many(scene.generated, scene.gallery.data)
            return [points_cell(chart, generated, style.GENERATED, title)]
        if panel.kind == "density":
            return [Density.of(chart, scene.generated, title)]
        if panel.kind == "exact" and not scene.has_exact:
            raise InputError(
                f"{self.place}: {panel.spec} has no exact bridge to draw, as no grid solves it; "
                'remove the panel with kind = "exact"'
            )
        first, *rest = scene.frames(chart, "exact" if panel.kind == "exact" else "backward")
        return [replace(first, title=f"{title}, {first.title}") if title else first, *rest]

    def _metric(self, panel: MetricPanel) -> Cell:
        curves = self._curves(panel)
        rules = self._levels(panel) + [
            Rule(label, style.MUTED, value * (100 if panel.percent else 1))
            for label, value in panel.marks.items()
        ]
        axis = (panel.axis or panel.metric) + " (%)" * panel.percent
        return curves_cell(panel.title or "", axis, curves, rules, panel.log)

    def _curves(self, panel: MetricPanel) -> list[Curve]:
        curves = []
        for group in (group for source in panel.curves for group in groups(source, self.results)):
            entries = group.by_iteration()
            require_metric([e for each in entries.values() for e in each], panel.metric, self.place)
            found = {i: summarise(each, panel.metric, panel.percent) for i, each in entries.items()}
            if known := {i: summary for i, summary in found.items() if summary}:
                means, spreads = zip(*((s.mean, s.sd or 0) for s in known.values()), strict=True)
                curves.append(Curve(group.legend, self._colour(group), [*known], means, spreads))
        return curves

    def _levels(self, panel: MetricPanel) -> list[Rule]:
        rules = []
        for level in panel.levels:
            for group in groups(level, self.results):
                key = level.metric or panel.metric
                last = [entry for run in group.runs for entry in run.iterations[-1:]]
                metrics = [run.metrics for run in group.runs] if level.metric else last
                require_metric(metrics, key, self.place)
                if summary := summarise(metrics, key, panel.percent):
                    rules.append(
                        Rule(group.legend, self._colour(group), summary.mean, summary.sd or 0)
                    )
        return rules

    def _colour(self, group: Group) -> str:
        """One colour for a label in all of a figure's panels."""
        return self.colours.setdefault(group.legend, style.series(len(self.colours)))


def _absent(spec: str, title: str) -> Cell:
    def draw(axes: Axes) -> None:
        axes.set(xticks=[], yticks=[])
        axes.text(0.5, 0.5, f"no finished run of\n{spec}", ha="center", va="center", clip_on=True)

    return Cell(draw, 0.3, title)
