"""Densities estimated from samples, and the colour scales on which they are compared."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from rdsb.figures.charts.base import Chart
from rdsb.figures.sheet import Cell, Row, Scale

WIDTHS = tuple(0.9 * 1.4**k for k in range(10))
# Beyond these ratios of a peak to a typical density, a linear scale shows the peaks alone.
LINEAR_WITHIN_PANEL, LINEAR_ACROSS_PANELS = 8, 30


@dataclass(frozen=True, eq=False)
class Density:
    """A panel that becomes a cell once the scale that it shares with others is known."""

    chart: Chart
    values: np.ndarray
    width: float  # of the blur, in bins
    title: str = ""

    @classmethod
    def of(cls, chart: Chart, points: np.ndarray, title: str = "", least: float = 0) -> Density:
        """A kernel estimate, of the width with which half the points best predict the rest."""
        fitted, held_out = chart.mass(points[::2]), chart.mass(points[1::2])

        @cache
        def error(width: float) -> float:
            estimate = chart.density(fitted, width)
            return float(np.sum(estimate * (estimate * chart.areas - 2 * held_out)))

        # The error falls and then rises with the width, so bisection finds where it turns.
        widths = [width for width in WIDTHS if width >= least] or [least]
        turn = bisect_left(list(pairwise(widths)), True, key=lambda p: error(p[1]) >= error(p[0]))
        return cls(chart, chart.density((fitted + held_out) / 2, widths[turn]), widths[turn], title)

    def beside(self, mass: np.ndarray, title: str = "") -> Density:
        """Another law under the same blur, so that what differs is not the smoothing."""
        return Density(self.chart, self.chart.density(mass, self.width), self.width, title)

    @property
    def quantity(self) -> tuple[str, str]:
        """Equal for densities that can share a scale."""
        return self.chart.name, self.chart.measure

    def level(self, share: float) -> float:
        """The density below which this share of the mass lies."""
        values, areas = self.values.ravel()[::7], self.chart.areas.ravel()[::7]
        order = np.argsort(values)
        mass = np.cumsum((values * areas)[order])
        return float(values[order][np.searchsorted(mass, share * mass[-1])])

    def cell(self, scale: Scale) -> Cell:
        def draw(axes: Axes) -> None:
            self.chart.show_density(axes, self.values, scale.norm)
            self.chart.finish(axes)

        return Cell(draw, self.chart.aspect, self.title, self.chart.x_axis, self.chart.y_axis)


Panel = Cell | Density


def scale_of(densities: Sequence[Density]) -> Scale:
    """One scale for all: linear, or logarithmic where they span too much for that."""
    peaks, typical = np.array([(d.values.max(), d.level(0.25)) for d in densities]).T
    top = float(peaks.max()) or 1.0
    label = densities[0].chart.measure
    if all(peaks <= LINEAR_WITHIN_PANEL * typical) and top <= LINEAR_ACROSS_PANELS * typical.min():
        return Scale(Normalize(0, top), label)
    bottom = min(density.level(0.03) for density in densities) / 2
    return Scale(LogNorm(np.clip(bottom, top / 1e6, top / 100), top), label)


def shaded(rows: Sequence[tuple[str, Sequence[Panel]]]) -> list[Row]:
    """Labelled rows of panels, with one scale for all the densities of the same quantity."""
    # A row has room for one colour bar, so its densities all follow its first.
    keys = [
        next((p.quantity for p in panels if isinstance(p, Density)), None) for _, panels in rows
    ]
    members: dict[tuple | None, list[Density]] = {}
    for key, (_, panels) in zip(keys, rows, strict=True):
        members.setdefault(key, []).extend(p for p in panels if isinstance(p, Density))
    scales = {key: scale_of(group) for key, group in members.items() if group}
    return [
        Row(
            [panel.cell(scales[key]) if isinstance(panel, Density) else panel for panel in panels],
            label,
            scales[key]
            if key and any(density.chart.coloured for density in members[key])
            else None,
        )
        for key, (label, panels) in zip(keys, rows, strict=True)
    ]
