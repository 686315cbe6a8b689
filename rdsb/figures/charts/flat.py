"""Charts with ordinary axes: one coordinate, or one against another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from rdsb.figures import style
from rdsb.figures.bins import Bins
from rdsb.figures.charts.base import Chart

BINS = 160


@dataclass(frozen=True)
class Coordinate:
    """A number that can be read off a point, and the axis on which it is drawn."""

    name: str
    read: Callable[[np.ndarray], np.ndarray]
    bins: Bins
    ticks: tuple[tuple[float, str], ...]
    unit: float = 1.0  # the manifold's length per unit of the axis

    @classmethod
    def between(
        cls, name: str, read: Callable[[np.ndarray], np.ndarray], low: float, high: float
    ) -> Coordinate:
        values = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        ticks = tuple((float(v), style.number(v)) for v in values if low <= v <= high)
        return cls(name, read, Bins(low, high, BINS), ticks)

    @classmethod
    def angle(
        cls, name: str, read: Callable[[np.ndarray], np.ndarray], degrees: bool, signed: bool
    ) -> Coordinate:
        """A whole turn, about zero if `signed` and else from it. `read` gives radians."""
        turn = 360.0 if degrees else 2 * np.pi
        low = -turn / 2 if signed else 0.0
        values = low + turn * np.linspace(0, 1, 3)
        radians = ["−π", "0", "π"] if signed else ["0", "π", "2π"]
        labels = [f"{style.number(value)}°" for value in values] if degrees else radians
        return cls(
            name,
            lambda points: (read(points) * turn / (2 * np.pi) - low) % turn + low,
            Bins(low, low + turn, BINS, periodic=True),
            tuple(zip(values.tolist(), labels, strict=True)),
            unit=2 * np.pi / turn,
        )

    @property
    def key(self) -> tuple[str, Bins]:
        """Equal for coordinates whose axes look the same."""
        return self.name, self.bins

    def label(self, axis: Axis) -> None:
        axis.set_ticks([value for value, _ in self.ticks], [text for _, text in self.ticks])
        axis.set_label_text(self.name)
        if self.bins.periodic:  # Labels at the very ends would run into those of the next panel.
            first, *_, last = (tick.label1 for tick in axis.get_major_ticks())
            first.set(**({"ha": "left"} if isinstance(axis, XAxis) else {"va": "bottom"}))
            last.set(**({"ha": "right"} if isinstance(axis, XAxis) else {"va": "top"}))


class Plane(Chart):
    """One coordinate against another; for two torsion angles, a Ramachandran plot."""

    def __init__(self, across: Coordinate, up: Coordinate) -> None:
        self.across, self.up = across, up
        self.x, self.y = across.bins, up.bins
        self.x_axis, self.y_axis = across.key, up.key
        self.name = f"{across.name}, {up.name}"
        if self.x.periodic and self.y.periodic:
            self.measure = "density per rad²"

    @property
    def aspect(self) -> float:
        return 1.0

    @cached_property
    def areas(self) -> np.ndarray:
        return super().areas * self.across.unit * self.up.unit

    def locate(self, points: np.ndarray) -> np.ndarray:
        return np.stack([self.across.read(points), self.up.read(points)], axis=-1)

    def decorate(self, axes: Axes) -> None:
        self.across.label(axes.xaxis)
        self.up.label(axes.yaxis)
        if self.x.periodic and self.y.periodic:
            axes.grid(linewidth=0.4, color=style.MUTED, alpha=0.3)


class Line(Chart):
    """One coordinate: densities are curves, and paths run up the page with time."""

    coloured = False
    y_axis = "density"

    def __init__(self, across: Coordinate, bare: bool = False) -> None:
        self.across, self.bare = across, bare
        self.x, self.y = across.bins, Bins(0.0, 1.0, 1)
        self.name, self.x_axis = across.name, across.key

    @property
    def aspect(self) -> float:
        return 0.7

    @cached_property
    def areas(self) -> np.ndarray:
        return super().areas * self.across.unit

    def locate(self, points: np.ndarray) -> np.ndarray:
        values = self.across.read(points)
        return np.stack([values, np.full_like(values, 0.5)], axis=-1)

    def show_points(self, axes: Axes, points: np.ndarray, colour: str) -> None:
        self._curve(axes, self.density(self.mass(points), 2.0), colour)

    def show_density(self, axes: Axes, density: np.ndarray, norm: Normalize) -> None:
        self._curve(axes, density, style.GENERATED)
        axes.set_ylim(0, 1.1 * (norm.vmax or 1))

    def show_paths(self, axes: Axes, times: np.ndarray, paths: np.ndarray) -> None:
        coordinates = self.locate(paths)
        coordinates[..., 1] = times
        axes.plot(*self.trace(coordinates).T, color=style.GENERATED, lw=0.5, alpha=0.5)
        axes.set(ylabel="t", ylim=(times[0], times[-1]))

    def decorate(self, axes: Axes) -> None:
        self.across.label(axes.xaxis)
        axes.spines[["top", "right"]].set_visible(False)
        if self.bare:
            axes.spines["left"].set_visible(False)
            axes.set_yticks([])

    def finish(self, axes: Axes) -> None:
        self.decorate(axes)
        axes.set_xlim(self.x.low, self.x.high)
        axes.set_ylim(bottom=0)

    def _curve(self, axes: Axes, density: np.ndarray, colour: str) -> None:
        if not axes.lines:  # Two fills would mix to grey.
            axes.fill_between(self.x.centres, density[0], color=colour, alpha=0.2, lw=0)
        axes.plot(self.x.centres, density[0], color=colour, lw=1.1)
        axes.set_ylabel("density")
        axes.locator_params(axis="y", nbins=4)
