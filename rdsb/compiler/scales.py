"""The sizes of a problem, measured on draws of its marginals."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, ArrayLike

from rdsb.geometry.base import Manifold
from rdsb.marginals.base import Marginal

DRAWS = 4096


@eqx.filter_jit
def _measure(manifold: Manifold, first: ArrayLike, second: ArrayLike) -> tuple[Array, Array]:
    return jax.vmap(manifold.embed)(first), jax.vmap(manifold.distance)(first, second)


@dataclass(eq=False)
class Scales:
    data: Marginal
    prior: Marginal

    @cached_property
    def _measured(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Both marginals' features; distances from the data to the prior, and within the prior."""
        keys = jax.random.split(jax.random.key(0))
        data, prior = self.data.draw(keys[0], DRAWS), self.prior.draw(keys[1], DRAWS)
        pairs = np.concatenate([data, prior]), np.concatenate([prior, np.roll(prior, 1, axis=0)])
        features, distances = (np.asarray(x, float) for x in _measure(self.data.manifold, *pairs))
        return features, distances[:DRAWS], distances[DRAWS:]

    @property
    def centre(self) -> np.ndarray:
        return self._measured[0].mean(axis=0)

    @property
    def spread(self) -> float:
        """Of one feature, over both marginals."""
        return max(float(np.sqrt(self._measured[0].var(axis=0).mean())), 1e-6)

    @property
    def separation(self) -> float:
        """The mean squared distance between independent draws of the two marginals."""
        return max(float(np.mean(self._measured[1] ** 2)), 1e-12)

    @property
    def prior_separation(self) -> float:
        """The same between two draws of the prior."""
        return max(float(np.mean(self._measured[2] ** 2)), 1e-12)
