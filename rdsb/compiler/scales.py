"""The sizes of a problem in the model's coordinates, measured on draws of its marginals."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.geometry.factors import Factors
from rdsb.marginals.base import Marginal
from rdsb.marginals.chunks import map_rows
from rdsb.marginals.features import embed_rows
from rdsb.marginals.sites import Sites, displacements

DRAWS = 4096
LEAST = 1e-12  # of a length


@eqx.filter_jit
def _distances(manifold: Manifold, first: Array, second: Array) -> Array:
    return jax.vmap(manifold.distance)(first, second)


@dataclass(eq=False)
class Scales:
    """`end` is 0 for the data and 1 for the prior."""

    data: Marginal
    prior: Marginal

    @cached_property
    def _draws(self) -> np.ndarray:
        keys = jax.random.split(jax.random.key(0))
        return np.stack([self.data.draw(keys[0], DRAWS), self.prior.draw(keys[1], DRAWS)])

    @cached_property
    def _features(self) -> np.ndarray:
        return embed_rows(self.data.manifold, np.concatenate(self._draws))

    @cached_property
    def _squares(self) -> np.ndarray:
        """The three mean squared distances below."""
        (data, prior), manifold = self._draws, self.data.manifold
        points = np.concatenate([data, prior, data])
        partners = np.concatenate([prior, np.roll(prior, 1, axis=0), np.roll(data, 1, axis=0)])
        distances = map_rows(eqx.Partial(_distances, manifold), points, partners).astype(float)
        return np.maximum((distances**2).reshape(3, DRAWS).mean(axis=1), LEAST**2)

    @property
    def centre(self) -> np.ndarray:
        return self._features.mean(axis=0)

    @property
    def spread(self) -> float:
        """Of one feature, over both marginals."""
        return max(float(np.sqrt(self._features.var(axis=0).mean())), LEAST)

    @property
    def separation(self) -> float:
        """The mean squared distance between independent draws of the two marginals."""
        return float(self._squares[0])

    @property
    def prior_separation(self) -> float:
        """The same between two draws of the prior."""
        return float(self._squares[1])

    @property
    def data_separation(self) -> float:
        return float(self._squares[2])

    def middle(self, end: int) -> np.ndarray:
        ones, features = np.ones(DRAWS), np.split(self._features, 2)[end]
        return Sites(self._draws[end], ones, ones, features).middle(self.data.manifold)

    def variances(self, end: int, about: np.ndarray | None = None) -> np.ndarray:
        """Of a marginal on each factor, per dimension: about a point, or else about itself."""
        manifold, draws = self.data.manifold, self._draws[end]
        others = np.roll(draws, 1, axis=0) if about is None else about
        squares = (displacements(manifold, others, draws)[0].astype(float) ** 2).mean(axis=0)
        factors = Factors.of(manifold)
        variances = np.bincount(factors.of_tangent, squares) / factors.dims
        return np.maximum(variances / (2 if about is None else 1), LEAST**2)
