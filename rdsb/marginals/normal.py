"""The normal law, wrapped onto any manifold."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.product import Product
from rdsb.geometry.torus import Torus
from rdsb.marginals.base import Point, Scalar, Transformed, Words
from rdsb.marginals.tables import standard_normal


class WrappedNormal(Transformed):
    """The law of exp(mean, scale · noise)."""

    mean: np.ndarray
    scale: np.ndarray

    def __init__(self, manifold: Manifold, mean: np.ndarray, scale: float | np.ndarray):
        """`scale` is one number, or one for each axis of a tangent, equal on a curved factor."""
        self.manifold = manifold
        self.mean = np.asarray(mean, float)
        self.scale = np.broadcast_to(scale, manifold.tangent_size).astype(float)

    @property
    def word_count(self) -> int:
        return self.manifold.tangent_size

    def from_words(self, words: Words) -> Point:
        mean = jnp.asarray(self.mean)
        noise = self.manifold.project(mean, standard_normal(words))
        return self.manifold.exp(mean, jnp.asarray(self.scale) * noise)

    def log_density(self, x: Point) -> Scalar:
        return _log_density(self.manifold, jnp.asarray(self.mean), jnp.asarray(self.scale), x)

    @property
    def finest(self) -> float:
        return float(np.min(self.scale))


def _log_density(manifold: Manifold, mean: Point, scale: Array, x: Point) -> Scalar:
    if isinstance(manifold, Product):
        terms = [_log_density(m, mean[p], scale[t], x[p]) for m, p, t in manifold.parts]
        return jnp.stack(terms).sum()
    if type(manifold) is Euclidean:
        return jax.scipy.stats.norm.logpdf(x, mean, scale).sum()
    return manifold.wrapped_log_density(mean, scale if type(manifold) is Torus else scale[0], x)
