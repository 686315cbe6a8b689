"""Normal laws: wrapped onto any manifold, or in flat space with a scale for each axis."""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.marginals.base import Point, Scalar, Transformed, Words
from rdsb.marginals.tables import standard_normal


class WrappedNormal(Transformed):
    """The law of exp(mean, scale · noise)."""

    mean: np.ndarray
    scale: np.ndarray

    def __init__(self, manifold: Manifold, mean: np.ndarray, scale: float):
        self.manifold = manifold
        self.mean = np.asarray(mean, float)
        self.scale = np.asarray(scale, float)

    @property
    def word_count(self) -> int:
        return self.manifold.tangent_size

    def from_words(self, words: Words) -> Point:
        mean = jnp.asarray(self.mean)
        noise = self.manifold.project(mean, standard_normal(words))
        return self.manifold.exp(mean, jnp.asarray(self.scale) * noise)

    def log_density(self, x: Point) -> Scalar:
        return self.manifold.wrapped_log_density(jnp.asarray(self.mean), jnp.asarray(self.scale), x)

    @property
    def finest(self) -> float:
        return float(np.min(self.scale))


class Normal(WrappedNormal):
    """Independent normal coordinates in flat space; `scale` is one number, or one for each axis."""

    def __init__(self, manifold: Manifold, mean: np.ndarray, scale: float | Sequence[float]):
        self.manifold = manifold
        self.mean = np.asarray(mean, float)
        self.scale = np.broadcast_to(scale, self.mean.shape).astype(float)

    def log_density(self, x: Point) -> Scalar:
        scale = jnp.asarray(self.scale)
        standard = (x - jnp.asarray(self.mean)) / scale
        return -jnp.sum(standard**2 / 2 + jnp.log(scale) + math.log(2 * math.pi) / 2)
