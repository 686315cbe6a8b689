"""The panels that can be drawn of one run. Its own figures and layouts are both made of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from rdsb.figures import style
from rdsb.figures.charts.base import Chart
from rdsb.figures.densities import Density, Panel
from rdsb.figures.results import RunResults
from rdsb.figures.sheet import Cell
from rdsb.figures.views import View, view_of

FEWEST_POINTS, MOST_POINTS = 1000, 6000
FEWEST_PATHS, MOST_PATHS = 12, 150
INK = 40  # the length of all paths together, in widths of the chart
OVERLAID, LAYERS = 1500, 3


_BACKING = {"facecolor": "white", "alpha": 0.8, "lw": 0, "pad": 1}


class Scene:
    """A run's samples, and the views that hold them."""

    def __init__(self, results: RunResults) -> None:
        self.spec, self.gallery = results.spec, results.gallery
        self.convention = results.convention
        self._frames: dict[tuple[Chart, str], list[Density]] = {}

    @cached_property
    def wide(self) -> View:
        """The view that holds the whole bridge."""
        middle = self.gallery.backward[:5000, len(self.gallery.times) // 2]
        points = np.concatenate([self.gallery.data, middle, self.gallery.prior])
        return view_of(self.spec, self.convention, points)

    @cached_property
    def near(self) -> View:
        """The view that holds the data."""
        return view_of(self.spec, self.convention, self.gallery.data)

    @property
    def generated(self) -> np.ndarray:
        """Where the paths from the prior arrive."""
        return self.gallery.backward[:, 0]

    @property
    def has_exact(self) -> bool:
        return self.gallery.exact_density is not None

    def frames(self, chart: Chart, direction: str = "backward") -> list[Density]:
        """The density at each of the gallery's times, of the backward, forward or exact bridge.

        The three are smoothed alike, by the width that suits the backward samples.
        """
        if (chart, direction) not in self._frames:
            self._frames[chart, direction] = self._estimate(chart, direction)
        return self._frames[chart, direction]

    def paths(self, chart: Chart, title: str = "") -> Cell:
        """As many paths as can be told apart."""
        times, paths = self.gallery.movie_times, self.gallery.movie[:MOST_PATHS]
        left, right, _, _ = chart.extent
        length = np.nansum(np.hypot(*np.diff(chart.trace(chart.locate(paths)), axis=0).T))
        paths = paths[
            : max(FEWEST_PATHS, int(len(paths) / max(1, length / (INK * (right - left)))))
        ]
        cell = chart_cell(chart, lambda axes: chart.show_paths(axes, times, paths), title)
        return cell if chart.coloured else replace(cell, y_axis="time")

    def _estimate(self, chart: Chart, direction: str) -> list[Density]:
        gallery = self.gallery
        if direction == "backward":
            least = self._grid_spacing(chart) * 0.7
            return [
                Density.of(chart, gallery.backward[:, i], f"t = {time:.3g}", least)
                for i, time in enumerate(gallery.times)
            ]
        if direction == "forward":
            masses = [chart.mass(points) for points in gallery.forward.swapaxes(0, 1)]
        else:
            nodes = np.asarray(gallery.exact_points).reshape(-1, gallery.data.shape[-1])
            weights = np.asarray(gallery.exact_density) * gallery.exact_areas
            masses = [chart.mass(nodes, frame.ravel()) for frame in weights]
        learned = self.frames(chart)
        return [d.beside(mass, d.title) for d, mass in zip(learned, masses, strict=True)]

    def _grid_spacing(self, chart: Chart) -> float:
        """How many bins lie between nodes of the exact solution; a finer blur would show them."""
        if self.gallery.exact_points is None:
            return 0.0
        nodes = chart.locate(self.gallery.exact_points) / [chart.x.width, chart.y.width]
        steps = [np.linalg.norm(np.diff(nodes, axis=axis), axis=-1) for axis in (0, 1)]
        return max(float(np.nanmedian(step)) for step in steps if step.size)


def chart_cell(chart: Chart, show: Callable[[Axes], None], title: str) -> Cell:
    def draw(axes: Axes) -> None:
        show(axes)
        chart.finish(axes)

    return Cell(draw, chart.aspect, title, chart.x_axis, chart.y_axis)


def points_cell(chart: Chart, points: np.ndarray, colour: str, title: str = "") -> Cell:
    """A scatter plot, which owns up to what falls outside it."""
    shown = thinned(points, MOST_POINTS)

    def show(axes: Axes) -> None:
        chart.show_points(axes, shown, colour)
        if (outside := chart.outside(shown)) >= 0.002:
            text = f"{outside:.1%} outside the frame"
            axes.text(0.02, 0.02, text, size=7, transform=axes.transAxes, bbox=_BACKING, zorder=5)

    # Curves of points are scaled one by one, so each needs its own labels.
    cell = chart_cell(chart, show, title)
    return cell if chart.coloured else replace(cell, y_axis=show)


def overlay_cell(chart: Chart, given: np.ndarray, generated: np.ndarray, title: str = "") -> Cell:
    """Two clouds in one panel, scattered in alternate layers so that neither hides the other."""
    clouds = {style.GIVEN: given, style.GENERATED: generated}

    def show(axes: Axes) -> None:
        for layer in range(LAYERS if chart.coloured else 1):
            for colour, points in clouds.items():
                shown = thinned(points, OVERLAID)[layer::LAYERS] if chart.coloured else points
                chart.show_points(axes, shown, colour)

    cell = chart_cell(chart, show, title)
    return cell if chart.coloured else replace(cell, y_axis=show)


def as_many(generated: np.ndarray, given: np.ndarray) -> np.ndarray:
    """About as many generated points as given ones, so that the two look alike if they are."""
    return generated[: max(len(given), FEWEST_POINTS)]


def thinned(points: np.ndarray, count: int) -> np.ndarray:
    """At most `count` points, taken at random: a file's rows may be in any order."""
    if len(points) <= count:
        return points
    return points[np.random.default_rng(0).choice(len(points), count, replace=False)]


def untitled(panels: Iterable[Panel]) -> list[Panel]:
    return [replace(panel, title="") for panel in panels]


def notes(charts: Iterable[Chart], *others: str) -> str:
    """What must be said under a figure of these charts."""
    return " ".join(dict.fromkeys(filter(None, [*others, *(chart.note for chart in charts)])))
