"""The map between a user's flat coordinates and the centred ones in which a model works."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rdsb.geometry.base import Manifold
from rdsb.geometry.factors import Factors


@dataclass(frozen=True, eq=False)
class Scaling:
    """User's point = origin + units × model's point, always in float64."""

    origin: np.ndarray  # [size]
    units: np.ndarray  # [factors]; 1 on all but lines
    length: float  # the model's unit of distance, in the user's
    factors: Factors

    @classmethod
    def of(
        cls, manifold: Manifold, origin: ArrayLike = 0.0, axes: ArrayLike = 1.0, length: float = 1.0
    ) -> Scaling:
        """`origin` and `axes` have one entry for each line, or one for all."""
        factors = Factors.of(manifold)
        shift, units = np.zeros(manifold.size), np.ones(len(factors.dims))
        shift[factors.is_line[factors.of_coordinate]] = origin
        units[factors.is_line] = length * np.asarray(axes)
        return cls(shift, units, length, factors)

    @property
    def is_identity(self) -> bool:
        return not self.origin.any() and bool((self.units == 1).all())

    @property
    def log_volume(self) -> float:
        """Of a unit cube of the model's, in the user's measure."""
        return float(np.log(self.units).sum())

    @property
    def coordinate_units(self) -> np.ndarray:
        return self.units[self.factors.of_coordinate]

    def inward(self, points: Any) -> Any:
        return points if self.is_identity else (points - self.origin) / self.coordinate_units

    def outward(self, points: Any) -> Any:
        return points if self.is_identity else self.origin + self.coordinate_units * points
