"""The sizes of a problem, measured on draws of its marginals."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.marginals.base import Marginal
from rdsb.marginals.chunks import map_rows
from rdsb.marginals.features import embed_rows

DRAWS = 4096


@eqx.filter_jit
def _distances(manifold: Manifold, first: Array, second: Array) -> Array:
    return jax.vmap(manifold.distance)(first, second)


@dataclass(eq=False)
class Scales:
    data: Marginal
    prior: Marginal

    @cached_property
    def _measured(self) -> tuple[np.ndarray, np.ndarray]:
        """The features of both marginals, and the three mean squared distances below."""
        keys = jax.random.split(jax.random.key(0))
        data, prior = self.data.draw(keys[0], DRAWS), self.prior.draw(keys[1], DRAWS)
        manifold, points = self.data.manifold, np.concatenate([data, prior, data])
        partners = np.concatenate([prior, np.roll(prior, 1, axis=0), np.roll(data, 1, axis=0)])
        distances = map_rows(eqx.Partial(_distances, manifold), points, partners).astype(float)
        squares = np.maximum((distances**2).reshape(3, DRAWS).mean(axis=1), 1e-12)
        return embed_rows(manifold, points[: 2 * DRAWS]), squares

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
        return float(self._measured[1][0])

    @property
    def prior_separation(self) -> float:
        """The same between two draws of the prior."""
        return float(self._measured[1][1])

    @property
    def data_separation(self) -> float:
        return float(self._measured[1][2])
