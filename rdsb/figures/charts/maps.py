"""Equal-area maps of directions: the whole sphere, or the region that holds the points."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from rdsb.figures import style
from rdsb.figures.bins import Bins
from rdsb.figures.charts.base import Chart, Extent, joined, padded_range

WIDEST_REGION, POLAR = np.radians([65, 80])
STRAYS = 0.004  # the share of the points that a regional map may leave out


def unit_vectors(longitude: ArrayLike, latitude: ArrayLike) -> np.ndarray:
    """Directions from angles in radians."""
    longitude, latitude = np.broadcast_arrays(longitude, latitude)
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=-1)


def angles(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The longitudes and latitudes of directions, in radians."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))


@dataclass(frozen=True)
class Subject:
    """What a map shows: a direction read off each point, perhaps over coastlines."""

    read: Callable[[np.ndarray], np.ndarray]
    name: str = ""
    note: str = ""
    earth: bool = False
    coastlines: np.ndarray | None = None  # unit vectors, broken by NaN


def map_of(subject: Subject, points: np.ndarray) -> Map:
    """The map that suits these points."""
    directions = subject.read(points)
    centre = _middle(directions)
    near = directions @ centre > np.cos(WIDEST_REGION)
    if near.mean() > 1 - STRAYS:
        longitude, latitude = map(float, angles(centre))
        if abs(latitude) > POLAR:  # as in an atlas, with Greenwich to the south or the north
            longitude, latitude = 0.0, np.copysign(np.pi / 2, latitude)
        return Region(subject, longitude, latitude, directions[near])
    # The Earth is turned for points that gather round its usual seam.
    return Globe(subject, np.pi if subject.earth and directions[:, 0].mean() < -0.35 else 0.0)


def _middle(directions: np.ndarray) -> np.ndarray:
    """The direction half way across the cloud, which for a lopsided one is not its mean."""
    east, north, centre = basis = _basis(*angles(directions.mean(axis=0)))
    x, y, z = basis @ directions.T
    offsets = [np.arctan2(x, z), np.arcsin(y.clip(-1, 1))]
    across, up = np.quantile(offsets, [STRAYS, 1 - STRAYS], axis=1).mean(axis=0)
    return unit_vectors(across, up) @ np.stack([centre, east, north])


def _basis(longitude: ArrayLike, latitude: ArrayLike) -> np.ndarray:
    """East, north and up at a place."""
    up, east = unit_vectors(longitude, latitude), unit_vectors(np.add(longitude, np.pi / 2), 0)
    return np.stack([east, np.cross(up, east), up])


class Map(Chart):
    """What the maps share."""

    measure = "density per steradian"

    def __init__(self, subject: Subject) -> None:
        self.subject, self.name, self.note = subject, subject.name, subject.note

    @abstractmethod
    def place(self, directions: np.ndarray) -> np.ndarray:
        """The coordinates of directions."""

    def locate(self, points: np.ndarray) -> np.ndarray:
        return self.place(self.subject.read(points))

    @cached_property
    def _coast(self) -> np.ndarray | None:
        coastlines = self.subject.coastlines
        return None if coastlines is None else self.trace(self.place(coastlines)[None])

    def draw_ground(self, axes: Axes, graticule: np.ndarray) -> None:
        axes.plot(*graticule.T, color=style.MUTED, alpha=0.25, lw=0.35)
        if self._coast is not None:
            weight = np.clip(0.14 * style.inches(axes)[0], 0.25, 0.5)
            axes.plot(*self._coast.T, color=style.INK, alpha=0.7, lw=weight)


def _equal_earth(latitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A parallel's length per radian and its height (Šavrič, Patterson and Jenny, 2018)."""
    height = np.polynomial.Polynomial([0, 1.340264, 0, -0.081106, 0, 0, 0, 0.000893, 0, 0.003796])
    angle = np.arcsin(np.sqrt(0.75) * np.sin(latitude))
    return np.cos(angle) / (np.sqrt(0.75) * height.deriv()(angle)), height(angle)


class Globe(Map):
    """The Equal Earth projection about one meridian."""

    x = Bins(-np.pi, np.pi, 360, periodic=True)
    y = Bins(-np.pi / 2, np.pi / 2, 180)
    stretch = 1 / np.cos(y.centres)[:, None]

    def __init__(self, subject: Subject, meridian: float) -> None:
        super().__init__(subject)
        self.meridian = meridian
        if meridian:
            self.note = f"{self.note} The map is centred on longitude 180°.".strip()

    def place(self, directions: np.ndarray) -> np.ndarray:
        longitude, latitude = angles(directions)
        return np.stack([self.x.shortest(longitude - self.meridian), latitude], axis=-1)

    def project(self, coordinates: np.ndarray) -> np.ndarray:
        length, height = _equal_earth(coordinates[..., 1])
        return np.stack([coordinates[..., 0] * length, height], axis=-1)

    @cached_property
    def outline(self) -> np.ndarray:
        east = self._meridian(np.pi)
        return np.concatenate([east, -east])

    @cached_property
    def extent(self) -> Extent:
        right, top = self.outline.max(axis=0)
        return -right, right, -top, top

    @cached_property
    def areas(self) -> np.ndarray:
        return super().areas / self.stretch

    def raster(self, density: np.ndarray) -> np.ndarray:
        rows, columns = self._pixels
        parallels = np.sum([density[row] * share[:, None] for row, share in rows], axis=0)
        return np.sum([np.take_along_axis(parallels, i, 1) * share for i, share in columns], axis=0)

    def decorate(self, axes: Axes) -> None:
        self.draw_ground(axes, self._graticule)

    @cached_property
    def _pixels(self) -> tuple[list, list]:
        """The bins round each row and each pixel of the image."""
        left, right, bottom, top = self.extent
        table = np.linspace(self.y.low, self.y.high, 721)
        latitude = np.interp(Bins(bottom, top, 234).centres, _equal_earth(table)[1], table)
        longitude = Bins(left, right, 480).centres / _equal_earth(latitude)[0][:, None]
        return self.y.neighbours(latitude), self.x.neighbours(longitude)

    @cached_property
    def _graticule(self) -> np.ndarray:
        meridians = [self._meridian(longitude) for longitude in np.radians(range(-120, 121, 60))]
        parallels = [
            self.project(np.array([[-np.pi, latitude], [np.pi, latitude]]))
            for latitude in np.radians(range(-60, 61, 30))
        ]
        return joined(meridians + parallels)

    def _meridian(self, longitude: float) -> np.ndarray:
        latitudes = np.linspace(self.y.low, self.y.high, 61)
        return self.project(np.stack([np.full_like(latitudes, longitude), latitudes], axis=-1))


class Region(Map):
    """Lambert's azimuthal projection, which has no seam at the antimeridian or at a pole."""

    def __init__(
        self, subject: Subject, longitude: float, latitude: float, directions: np.ndarray
    ) -> None:
        super().__init__(subject)
        self.longitude = longitude
        self.basis = _basis(longitude, latitude)
        ranges = np.array([padded_range(values) for values in self.place(directions).T])
        middle, (width, height) = ranges.mean(axis=1), ranges[:, 1] - ranges[:, 0]
        sides = np.array([max(width, height), max(height, 0.55 * width)])
        self.x, self.y = (
            Bins(m - side / 2, m + side / 2, round(200 * side / sides[0]))
            for m, side in zip(middle, sides, strict=True)
        )
        self.x_axis = self.y_axis = (longitude, latitude, self.extent)

    def place(self, directions: np.ndarray) -> np.ndarray:
        local = np.einsum("...j,ij->...i", directions, self.basis)
        # The far side is stretched round the rim, where a short line would cross the map.
        height = np.where(local[..., 2:] > -0.9, local[..., 2:], np.nan)
        return local[..., :2] * np.sqrt(2 / (1 + height))

    def decorate(self, axes: Axes) -> None:
        meridians, parallels = self._graticule
        self.draw_ground(axes, joined([*meridians.values(), *parallels.values()]))
        width, height = style.inches(axes)
        axes.set_xticks(*self._crossings(meridians, along=0, room=0.55 / width))
        positions, labels = self._crossings(parallels, along=1, room=0.2 / height)
        axes.set_yticks(positions, labels)
        for label, line in parallels.items():
            x, y = line[len(line) // 2]
            # Round a pole, parallels never reach the frame.
            if self._polar and label not in labels and self.x.holds(x) and self.y.holds(y):
                axes.text(x, y, label, size=6.5, color=style.MUTED, ha="center", clip_on=True)

    @cached_property
    def _polar(self) -> bool:
        x, y = self.place(np.array([[0.0, 0, 1], [0, 0, -1]])).T
        return bool(np.any(self.x.holds(x) & self.y.holds(y)))

    @cached_property
    def _graticule(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Meridians and parallels on the paper, by label."""
        x, y = np.meshgrid(*(np.linspace(b.low, b.high, 41) for b in (self.x, self.y)))
        height = np.maximum(1 - (x**2 + y**2) / 2, -1)
        shrink = np.sqrt((1 + height) / 2)
        longitude, latitude = angles(np.stack([x * shrink, y * shrink, height], -1) @ self.basis)
        turn = (
            np.pi * np.array([-1, 1])
            if self._polar
            else Globe.x.shortest(longitude - self.longitude)
        )
        longitudes = np.linspace(turn.min(), turn.max(), 121) + self.longitude
        latitudes = np.linspace(latitude.min(), latitude.max(), 121)
        # A little past the frame, so that each line crosses it.
        longer = [
            np.linspace(1.02 * v[0] - 0.02 * v[-1], 1.02 * v[-1] - 0.02 * v[0], 121)
            for v in (longitudes, latitudes)
        ]
        meridians = {
            _bearing((value + 180) % 360 - 180, "W", "E"): self.place(
                unit_vectors(np.radians(value), longer[1].clip(-np.pi / 2, np.pi / 2))
            )
            for value in _round_degrees(longitudes)
        }
        parallels = {
            _bearing(value, "S", "N"): self.place(unit_vectors(longer[0], np.radians(value)))
            for value in _round_degrees(latitudes)
            if abs(value) < 90
        }
        return meridians, parallels

    def _crossings(
        self, lines: dict[str, np.ndarray], along: int, room: float
    ) -> tuple[list, list[str]]:
        """Where lines cross the bottom of the frame (`along` = 0) or its left side (1).

        Crossings are kept apart by `room`, as a share of that side, so that their labels fit.
        """
        side, edge = (self.x, self.y.low) if along == 0 else (self.y, self.x.low)
        found: dict[str, float] = {}
        for label, line in lines.items():
            gap = line[:, 1 - along] - edge
            for i in np.nonzero(gap[:-1] * gap[1:] < 0)[0]:
                share = gap[i] / (gap[i] - gap[i + 1])
                position = line[i, along] + share * (line[i + 1, along] - line[i, along])
                clear = all(abs(position - other) > room * side.span for other in found.values())
                if clear and side.holds(position):
                    found.setdefault(label, position)
        return list(found.values()), list(found)


def _round_degrees(radians: np.ndarray) -> np.ndarray:
    low, high = np.degrees(radians[[0, -1]])
    if high - low > 75:
        return 30 * np.arange(np.floor(low / 30), np.ceil(high / 30) + 1)
    return np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))


def _bearing(degrees: float, negative: str, positive: str) -> str:
    size = round(abs(degrees), 7)
    side = "" if size in (0, 180) else negative if degrees < 0 else positive
    return f"{style.number(size)}°{side}"
