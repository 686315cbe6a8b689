"""What every chart can do: show points, a density and paths."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cache, cached_property, partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Polygon

from rdsb.figures import style
from rdsb.figures.bins import Bins, blur, histogram

Extent = tuple[float, float, float, float]


class Chart(ABC):
    """A map from a manifold's points to two coordinates, and from those to the paper.

    Densities are estimated in the coordinates, over the bins `x` and `y`.
    """

    x: Bins
    y: Bins
    name = ""
    measure = "density"
    note = ""
    stretch: float | np.ndarray = 1.0  # by row: how many bins across are as long as one bin up
    coloured = True  # whether densities are shown by colour, and so need a colour bar
    x_axis: Hashable = None
    y_axis: Hashable = None

    @abstractmethod
    def locate(self, points: np.ndarray) -> np.ndarray:
        """The coordinates [..., 2] of points [..., size]."""

    @abstractmethod
    def decorate(self, axes: Axes) -> None:
        """Draw the axes, or what stands in for them."""

    def project(self, coordinates: np.ndarray) -> np.ndarray:
        """Where coordinates lie on the paper."""
        return coordinates

    def raster(self, density: np.ndarray) -> np.ndarray:
        """A density over the bins, as an image that fills `extent`."""
        return density

    @property
    def extent(self) -> Extent:
        return self.x.low, self.x.high, self.y.low, self.y.high

    @property
    def aspect(self) -> float:
        left, right, bottom, top = self.extent
        return (top - bottom) / (right - left)

    @property
    def outline(self) -> np.ndarray | None:
        """The edge on the paper, if it is no rectangle."""
        return None

    @cached_property
    def areas(self) -> np.ndarray:
        """The measure of each bin."""
        return np.full((self.y.count, self.x.count), self.x.width * self.y.width)

    def blur(self, image: np.ndarray, cells: float) -> np.ndarray:
        return blur(blur(image, self.x, cells * self.stretch).T, self.y, cells).T

    def mass(self, points: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The share of the points in each bin."""
        weights = np.ones(len(points)) if weights is None else weights
        return histogram(self.x, self.y, self.locate(points), weights / weights.sum())

    def density(self, mass: np.ndarray, cells: float) -> np.ndarray:
        """Smoothed mass over smoothed area, so that edges and poles are not biased."""
        return self.blur(mass, cells) / self._blurred_areas(cells)

    @cached_property
    def _blurred_areas(self) -> Callable[[float], np.ndarray]:
        return cache(partial(self.blur, self.areas))

    def outside(self, points: np.ndarray) -> float:
        """The share of the points that the chart does not show."""
        x, y = self.locate(points).T
        return 1 - float(np.mean(self.x.holds(x) & self.y.holds(y)))

    def trace(self, paths: np.ndarray) -> np.ndarray:
        """Paths of coordinates [N, F, 2] as one line on the paper, broken by NaN.

        A step over a seam runs out at one edge and comes back in at the other.
        """
        line = np.pad(paths, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
        steps = np.diff(line, axis=0)
        short = np.stack([self.x.shortest(steps[:, 0]), self.y.shortest(steps[:, 1])], axis=-1)
        (seams,) = np.nonzero((np.abs(steps - short) > 0).any(axis=-1))
        leaving, entering = line[seams] + short[seams], line[seams + 1] - short[seams]
        detours = np.stack([leaving, np.full_like(leaving, np.nan), entering], axis=1)
        return self.project(
            np.insert(line, np.repeat(seams + 1, 3), detours.reshape(-1, 2), axis=0)
        )

    def show_points(self, axes: Axes, points: np.ndarray, colour: str) -> None:
        size = np.clip(34 * style.inches(axes)[0] / np.sqrt(max(len(points), 1500)), 0.9, 3.0)
        x, y = self.project(self.locate(points)).T
        axes.plot(x, y, "o", ms=size, mew=0, color=colour, alpha=0.55, rasterized=True, zorder=3)

    def show_density(self, axes: Axes, density: np.ndarray, norm: Normalize) -> None:
        colours = style.DENSITY(norm(np.maximum(self.raster(density), norm.vmin or 0)), bytes=True)
        axes.imshow(
            colours, extent=self.extent, origin="lower", aspect="auto", interpolation="bilinear"
        )

    def show_paths(self, axes: Axes, times: np.ndarray, paths: np.ndarray) -> None:
        x, y = self.trace(self.locate(paths)).T
        axes.plot(x, y, color=style.MUTED, lw=0.5, alpha=0.6, zorder=2.5)
        for end, colour in ((-1, style.THIRD), (0, style.GENERATED)):
            x, y = self.project(self.locate(paths[:, end])).T
            axes.plot(x, y, "o", ms=3.8, mew=0.4, mec="white", color=colour, zorder=3)

    def finish(self, axes: Axes) -> None:
        """Frame what has been shown."""
        self.decorate(axes)
        left, right, bottom, top = self.extent
        axes.set(xlim=(left, right), ylim=(bottom, top))
        if self.outline is not None:
            edge = Polygon(
                self.outline, fill=False, ec=style.MUTED, lw=0.6, clip_on=False, zorder=4
            )
            axes.add_artist(edge)
            axes.set_axis_off()
            for artist in [*axes.images, *axes.lines]:
                artist.set_clip_path(edge)


def joined(lines: list[np.ndarray]) -> np.ndarray:
    """Lines as one, broken by NaN: one artist draws far faster than many."""
    return np.concatenate(
        [np.pad(line, ((0, 1), (0, 0)), constant_values=np.nan) for line in lines]
    )


def padded_range(values: np.ndarray) -> tuple[float, float]:
    """An interval that holds all but the rarest of the values, with room to spare."""
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [0.0005, 0.9995]) if finite.size else (0.0, 0.0)
    margin = max(0.08 * (high - low), 1e-6 * max(abs(low), abs(high))) if high > low else 0.01
    return float(low - margin), float(high + margin)
