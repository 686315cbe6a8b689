"""The uniform law of a compact manifold."""

import math

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from rdsb.marginals.base import Marginal, Point, Scalar


class Uniform(Marginal):
    """Riemannian volume, normalised."""

    def sample(self, key: PRNGKeyArray) -> Point:
        return self.manifold.uniform(key)

    def log_density(self, x: Point) -> Scalar:
        return jnp.full((), -self.manifold.log_volume, x.dtype)

    @property
    def finest(self) -> float:
        return math.inf
