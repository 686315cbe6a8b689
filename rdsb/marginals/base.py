"""The interface of a law on a manifold."""

import abc
import math
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt32

from rdsb.geometry.base import Manifold
from rdsb.marginals.chunks import CHUNK, map_rows

Point = Float[Array, " size"]
Scalar = Float[Array, ""]
Words = UInt32[Array, " words"]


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

    @property
    def sample_size(self) -> float:
        """How many distinct points the law was estimated from; infinite for an exact one."""
        return math.inf

    @property
    def copied_share(self) -> float:
        """The share of the mass that lies about single points, which a network could memorise."""
        return 0.0

    def describe(self) -> str:
        """One line for a run's report."""
        return type(self).__name__

    def draw(self, key: PRNGKeyArray, count: int) -> np.ndarray:
        """`count` independent points. With one key, a smaller count gives the first of them."""
        return self.generate(np.random.default_rng(np.asarray(jax.random.key_data(key))), count)

    def generate(self, generator: np.random.Generator, count: int) -> np.ndarray:
        """`draw`, on the host's random bits: JAX's own take longer to compile and to run."""
        law, shape = on_device(self), (self._points_at_once, self.word_count)
        chunks = [
            _from_words(law, generator.integers(2**32, size=shape, dtype=np.uint32))
            for _ in range(0, max(count, 1), self._points_at_once)
        ]
        return np.concatenate(jax.device_get(chunks))[:count]

    @property
    def _points_at_once(self) -> int:
        """How many points one compiled call draws or scores."""
        return CHUNK

    @property
    def word_count(self) -> int:
        """How many random words `from_words` takes."""
        return 2

    def from_words(self, words: Words) -> Point:
        """One point from uniform 32-bit words; by default they are a key for `sample`."""
        return self.sample(jax.random.wrap_key_data(words, impl="threefry2x32"))

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        """`log_density` of each row, in bounded memory."""
        return map_rows(
            eqx.Partial(_log_densities, on_device(self)), points, chunk=self._points_at_once
        )


class Transformed(Marginal):
    """A law whose point is a function of a fixed number of random words."""

    @abc.abstractmethod
    def from_words(self, words: Words) -> Point: ...

    def sample(self, key: PRNGKeyArray) -> Point:
        return self.from_words(jax.random.bits(key, (self.word_count,), np.uint32))


def on_device(law: Marginal) -> Marginal:
    """`law` with its arrays transferred once, rather than for every chunk."""
    return jax.tree.map(lambda leaf: jax.device_put(leaf) if eqx.is_array(leaf) else leaf, law)


@eqx.filter_jit
def _from_words(law: Marginal, words: Any) -> Float[Array, "chunk size"]:
    return jax.vmap(law.from_words)(words)


@eqx.filter_jit
def _log_densities(law: Marginal, points: Float[Array, "chunk size"]) -> Float[Array, " chunk"]:
    return jax.vmap(law.log_density)(points)
