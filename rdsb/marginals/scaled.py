"""A law of the model's coordinates, as seen from the user's."""

from __future__ import annotations

import equinox as eqx
import numpy as np
from jaxtyping import PRNGKeyArray

from rdsb.geometry.scaling import Scaling
from rdsb.marginals.base import Marginal, Point, Scalar


class InUserUnits(Marginal):
    """Its arrays are float64 in either precision: a far origin would round a float32 away."""

    law: Marginal
    scaling: Scaling = eqx.field(static=True)

    @classmethod
    def of(cls, law: Marginal, scaling: Scaling) -> Marginal:
        return law if scaling.is_identity else cls(law.manifold, law, scaling)

    def sample(self, key: PRNGKeyArray) -> Point:
        return self.scaling.outward(self.law.sample(key))

    def log_density(self, x: Point) -> Scalar:
        return self.law.log_density(self.scaling.inward(x)) - self.scaling.log_volume

    def generate(self, generator: np.random.Generator, count: int) -> np.ndarray:
        return self.scaling.outward(self.law.generate(generator, count))

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        return self.law.log_densities(self.scaling.inward(points)) - self.scaling.log_volume

    def describe(self) -> str:
        return self.law.describe()

    @property
    def has_density(self) -> bool:
        return self.law.has_density

    @property
    def finest(self) -> float:
        return self.law.finest * float(self.scaling.units.min())
