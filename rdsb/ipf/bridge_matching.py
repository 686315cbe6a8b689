"""Regression on the reference's bridges: the Markov projection of a coupling."""

from __future__ import annotations

from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from rdsb.ipf.loop import SIGNS, Objective
from rdsb.networks.drift import Drift
from rdsb.sde.process import Process
from rdsb.sde.reference import KernelReference

NEAREST = 1e-3  # the lowest noise level that is trained; the target is infinite at 0


class Pairs(NamedTuple):
    """Coupled ends [count, size], in random order, as one direction sees them."""

    starts: np.ndarray
    ends: np.ndarray

    def reversed(self) -> Pairs:
        return Pairs(self.ends, self.starts)

    def stacked(self) -> Array:
        return jnp.asarray(np.stack(self, axis=1))


class BridgeMatching(Objective):
    """Draw a point of the bridge between a pair, and regress on the pull towards the pair's end.

    The target's noise grows without bound near the end, but cancels between antithetic twins.
    """

    reference: KernelReference
    pairs: Array

    @classmethod
    def of(cls, process: Process, pairs: Pairs) -> BridgeMatching:
        return cls(cast(KernelReference, process.reference), pairs.stacked())

    def loss(self, model: Drift, key: PRNGKeyArray, index: Array, fraction: Array) -> Array:
        start, end = self.pairs[index % len(self.pairs)]
        levels = jax.lax.stop_gradient(model.levels)
        remaining = levels.remaining(NEAREST + (1 - NEAREST) * fraction)
        elapsed = jnp.maximum(levels.total - remaining, 0)

        def twin(sign: Array) -> Array:
            point, weight = self.reference.bridge(key, start, end, elapsed, remaining, sign)
            drift = model(point, remaining)
            # The squared error, less the target's own square, which no weights can change.
            return weight * (drift * (drift - 2 * self.reference.pull(point, end, remaining))).sum()

        return jax.vmap(twin)(SIGNS).mean() / model.gain(remaining) ** 2
