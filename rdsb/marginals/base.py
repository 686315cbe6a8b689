"""The interface of a law on a manifold."""

import abc
import math

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rdsb.geometry.base import Manifold
from rdsb.marginals.chunks import CHUNK, map_rows

Point = Float[Array, " size"]
Scalar = Float[Array, ""]


class Marginal(eqx.Module):
    """A law on a manifold. A subclass defines `sample`, and `log_density` if it has one.

    Parameters are held as NumPy float64 arrays, so that one law serves either precision and
    laws that differ only in their values share compiled programs.
    """

    manifold: Manifold

    @abc.abstractmethod
    def sample(self, key: PRNGKeyArray) -> Point:
        """One point."""

    def log_density(self, x: Point) -> Scalar:
        """The normalised log density at one point, against the manifold's measure."""
        raise NotImplementedError(f"{type(self).__name__} has no density")

    @property
    def has_density(self) -> bool:
        return type(self).log_density is not Marginal.log_density

    @property
    def finest(self) -> float:
        """The length of the finest feature that a drift must resolve; by default, from draws."""
        from rdsb.marginals.sites import Sites
        from rdsb.marginals.widths import narrowest_width

        sites = Sites.merge(self.manifold, self.draw(jax.random.key(0), 1000))
        per_axis = sites.spread() / math.sqrt(self.manifold.dim)
        return max(min(sites.spacing(), per_axis), narrowest_width(self.manifold, sites))

    def draw(self, key: PRNGKeyArray, count: int) -> np.ndarray:
        """`count` independent points. With one key, a smaller count gives the first of them."""
        law = on_device(self)
        starts = range(0, max(count, 1), CHUNK)
        chunks = [_draw_chunk(law, key, np.asarray(start, np.uint32)) for start in starts]
        return np.concatenate(jax.device_get(chunks))[:count]

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        """`log_density` of each row, in bounded memory."""
        return map_rows(eqx.Partial(_log_densities, on_device(self)), points)


def on_device(law: Marginal) -> Marginal:
    """`law` with its arrays transferred once, rather than for every chunk."""
    return jax.tree.map(lambda leaf: jax.device_put(leaf) if eqx.is_array(leaf) else leaf, law)


@eqx.filter_jit
def _draw_chunk(law: Marginal, key: PRNGKeyArray, start: Array) -> Float[Array, "chunk size"]:
    return jax.vmap(law.sample)(jax.random.split(jax.random.fold_in(key, start), CHUNK))


@eqx.filter_jit
def _log_densities(law: Marginal, points: Float[Array, "chunk size"]) -> Float[Array, " chunk"]:
    return jax.vmap(law.log_density)(points)
