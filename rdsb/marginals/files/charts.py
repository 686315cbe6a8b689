"""The ways in which files write a point, each with its way to and from rdsb's own coordinates."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

EARTH_RADIUS_KM = 6371.0088
TURN = 2 * np.pi
TOLERANCE = 0.02  # on a constraint such as unit length: passes coordinates given to two decimals
MAX_COORDINATE = 1e15  # its square is still finite in float32
_RESOLUTION = 1e-10  # closer points on a compact space are one location


class Flaw(NamedTuple):
    """Rows that are no point, with the column to blame, if there is one."""

    rows: np.ndarray
    column: int | None
    cause: str


@dataclass(frozen=True)
class Chart(ABC):
    """How some columns write one factor of a manifold. `values` are [rows, columns] of a file."""

    names: tuple[str, ...]
    units: str = "radians"
    unsigned: tuple[bool, ...] = ()  # for each angle: in [0, 360°) rather than around 0
    axes: str = ""  # the frame and axes of Euler angles

    angular: ClassVar[bool] = False
    usual_units: ClassVar[str | None] = None
    hemispheres: ClassVar[tuple[str, ...]] = ()
    length_unit: ClassVar[tuple[str, float]] = ("degrees", 360 / TURN)
    digits: ClassVar[int] = 9  # significant digits that bring a float32 point back

    @property
    def size(self) -> int:
        """The length of a point."""
        return len(self.names)

    @property
    @abstractmethod
    def description(self) -> str: ...

    @abstractmethod
    def decode(self, values: np.ndarray) -> np.ndarray: ...

    def encode(self, points: np.ndarray) -> np.ndarray:
        return points

    @abstractmethod
    def flaws(self, values: np.ndarray) -> Iterator[Flaw]: ...

    @abstractmethod
    def centre(self, points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre as a summary shows it, and each point's distance from it."""

    def locations(self, points: np.ndarray) -> np.ndarray:
        """Coordinates that are equal for every way of writing one point."""
        return np.rint(points / _RESOLUTION)

    def summary(self, points: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        """The centre, and the root mean square distance from it."""
        centre, distances = self.centre(points, weights)
        unit, factor = self.length_unit
        spread = factor * np.sqrt(np.average(distances**2, weights=weights))
        return {"centre": centre.tolist(), "spread": float(spread), "spread_units": unit}

    @property
    def turn(self) -> float:
        """A full turn in the file's units."""
        return 360.0 if self.units == "degrees" else TURN

    def with_ranges_of(self, values: np.ndarray) -> Self:
        """This chart, writing angles in the range that these values use."""
        negative = (values < 0).any(axis=0)
        past_half = (values > 0.501 * self.turn).any(axis=0)
        undecided_too = past_half.any() and not negative.any()
        unsigned = np.where(negative, False, past_half | undecided_too)
        return replace(self, unsigned=tuple(unsigned.tolist()))

    def to_radians(self, values: np.ndarray) -> np.ndarray:
        return values * (TURN / self.turn)

    def from_radians(self, angles: np.ndarray) -> np.ndarray:
        """Angles in the file's units and range."""
        values = angles * (self.turn / TURN)
        lowest = np.where(self.unsigned or False, 0.0, -self.turn / 2)
        return values - self.turn * np.floor((values - lowest) / self.turn)

    def beyond(self, values: np.ndarray, turns: float, column: int, what: str) -> Flaw:
        """The angles of a column that are too large to be in the units assumed."""
        limit = turns * self.turn
        cause = f"is beyond ±{limit:.4g}, so it is no {what} in {self.units}"
        return Flaw(np.abs(values[:, column]) > limit * (1 + 1e-4), column, cause)


class UnitVector(Chart):
    """A point of a sphere of any dimension."""

    @property
    def description(self) -> str:
        return "unit vectors"

    def decode(self, values: np.ndarray) -> np.ndarray:
        return values / np.linalg.norm(values, axis=1, keepdims=True)

    def flaws(self, values: np.ndarray) -> Iterator[Flaw]:
        wrong = np.abs(np.linalg.norm(values, axis=1) - 1) > TOLERANCE
        yield Flaw(wrong, None, "is not of length 1; check `columns`, or divide by the length")

    def centre(self, points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = weights @ points
        length = np.linalg.norm(mean)
        centre = mean / length if length else points[0]
        along = points @ centre
        distances = np.arctan2(np.linalg.norm(points - np.outer(along, centre), axis=1), along)
        return np.degrees(_geographic(centre[None])[0]) if self.size == 3 else centre, distances


class Geographic(UnitVector):
    """Latitude and longitude, with z through the north pole and x through (0°, 0°)."""

    angular = True
    usual_units = "degrees"
    hemispheres = ("NS", "EW")
    length_unit = ("km", EARTH_RADIUS_KM)

    @property
    def size(self) -> int:
        return 3

    @property
    def description(self) -> str:
        return f"latitude and longitude in {self.units}"

    def decode(self, values: np.ndarray) -> np.ndarray:
        latitude, longitude = self.to_radians(values).T
        ring = np.cos(latitude)
        return np.column_stack(
            [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
        )

    def encode(self, points: np.ndarray) -> np.ndarray:
        return self.from_radians(_geographic(points))

    def flaws(self, values: np.ndarray) -> Iterator[Flaw]:
        latitude = self.beyond(values, 0.25, 0, "latitude")
        yield latitude._replace(cause=f"{latitude.cause} (are the columns swapped?)")
        yield self.beyond(values, 1, 1, "longitude")

    def with_ranges_of(self, values: np.ndarray) -> Self:
        return replace(self, unsigned=(False, *super().with_ranges_of(values[:, 1:]).unsigned))


def _geographic(points: np.ndarray) -> np.ndarray:
    x, y, z = points.T
    return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])


class Angles(Chart):
    """A point of a torus."""

    angular = True

    @property
    def description(self) -> str:
        return f"angles in {self.units}"

    def decode(self, values: np.ndarray) -> np.ndarray:
        return self.to_radians(values % self.turn) % TURN  # a tiny negative wraps to a full turn

    def encode(self, points: np.ndarray) -> np.ndarray:
        return self.from_radians(points)

    def flaws(self, values: np.ndarray) -> Iterator[Flaw]:
        return (self.beyond(values, 2, column, "angle") for column in range(values.shape[1]))

    def locations(self, points: np.ndarray) -> np.ndarray:
        return super().locations(points) % np.rint(TURN / _RESOLUTION)

    def centre(self, points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = np.arctan2(weights @ np.sin(points), weights @ np.cos(points))
        offsets = (points - means + np.pi) % TURN - np.pi
        return np.degrees(means), np.linalg.norm(offsets, axis=1)


class Cartesian(Chart):
    """Coordinates that are taken as they stand."""

    length_unit = ("", 1.0)

    @property
    def description(self) -> str:
        return "coordinates"

    def decode(self, values: np.ndarray) -> np.ndarray:
        return values

    def flaws(self, values: np.ndarray) -> Iterator[Flaw]:
        for column, sizes in enumerate(np.abs(values).T):
            yield Flaw(sizes > MAX_COORDINATE, column, f"is beyond the limit of {MAX_COORDINATE:g}")

    def locations(self, points: np.ndarray) -> np.ndarray:
        """Ranks, so that a file has the same split in any units and from any origin."""
        return np.column_stack([np.unique(axis, return_inverse=True)[1] for axis in points.T])

    def centre(self, points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.average(points, axis=0, weights=weights)
        return mean, np.linalg.norm(points - mean, axis=1)


class Hyperboloid(Cartesian):
    """A point of hyperbolic space as (x0, x1, ...), with x0² = 1 + x1² + ..."""

    @property
    def description(self) -> str:
        return "hyperboloid coordinates"

    def decode(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack([_height(values[:, 1:]), values[:, 1:]])

    def flaws(self, values: np.ndarray) -> Iterator[Flaw]:
        yield from super().flaws(values)
        wrong = np.abs(values[:, 0] / _height(values[:, 1:]) - 1) > TOLERANCE
        yield Flaw(wrong, None, "is not on the hyperboloid x0² = 1 + x1² + ..., with x0 first")

    def centre(self, points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.average(points, axis=0, weights=weights)
        # The mean's Minkowski length is at least 1, which rounding can hide far out.
        centre = mean / np.sqrt(max(mean[0] ** 2 - mean[1:] @ mean[1:], 1.0))
        cosh = points[:, 0] * centre[0] - points[:, 1:] @ centre[1:]
        return self.encode(centre[None])[0], np.arccosh(np.maximum(cosh, 1.0))


def _height(spatial: np.ndarray) -> np.ndarray:
    return np.sqrt(1 + np.sum(spatial**2, axis=1))


class Poincare(Hyperboloid):
    """A point of hyperbolic space in the unit ball."""

    digits = 17  # far points differ only in how close they come to 1

    @property
    def size(self) -> int:
        return len(self.names) + 1

    @property
    def description(self) -> str:
        return "Poincaré ball coordinates"

    def decode(self, values: np.ndarray) -> np.ndarray:
        squared = np.sum(values**2, axis=1, keepdims=True)
        return np.hstack([1 + squared, 2 * values]) / (1 - squared)

    def encode(self, points: np.ndarray) -> np.ndarray:
        return points[:, 1:] / (1 + _height(points[:, 1:])[:, None])

    def flaws(self, values: np.ndarray) -> Iterator[Flaw]:
        yield Flaw(np.sum(values**2, axis=1) >= 1, None, "is not inside the Poincaré unit ball")
