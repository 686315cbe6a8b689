"""The Poincaré disc."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from rdsb.figures import style
from rdsb.figures.bins import Bins
from rdsb.figures.charts.base import Chart, joined

CIRCLE = np.stack([f(np.linspace(0, 2 * np.pi, 181)) for f in (np.cos, np.sin)], axis=-1)


def poincare(points: np.ndarray) -> np.ndarray:
    """The Poincaré-ball coordinates of points of the hyperboloid."""
    return points[..., 1:] / (1 + points[..., :1])


class Disc(Chart):
    """The whole hyperbolic plane, with circles at whole distances from the origin."""

    x = y = Bins(-1.0, 1.0, 220)
    measure = "density per hyperbolic area"
    note = "Poincaré disc, with circles at distances 1, 2 and 3 from the origin."

    def __init__(self, read: Callable[[np.ndarray], np.ndarray]) -> None:
        self.read = read

    @property
    def outline(self) -> np.ndarray:
        return CIRCLE

    @cached_property
    def areas(self) -> np.ndarray:
        room = 1 - self.x.centres**2 - self.y.centres[:, None] ** 2
        return super().areas * (2 / np.maximum(room, self.x.width)) ** 2

    def locate(self, points: np.ndarray) -> np.ndarray:
        return self.read(points)

    def decorate(self, axes: Axes) -> None:
        rings = [np.tanh(distance / 2) * CIRCLE for distance in (1, 2, 3)]
        diameters = [np.stack([end, -end]) for end in CIRCLE[:90:15]]
        axes.plot(*joined(rings + diameters).T, color=style.MUTED, alpha=0.3, lw=0.4)
