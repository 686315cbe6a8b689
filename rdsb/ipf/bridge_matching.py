"""Regression on the reference's bridges: the Markov projection of a coupling."""

from __future__ import annotations

from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from rdsb.ipf.loop import Objective, excess_error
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
    """Draw a point of the bridge between a pair, and regress on the pull towards the pair's end."""

    reference: KernelReference
    pairs: Array

    @classmethod
    def of(cls, process: Process, pairs: Pairs) -> BridgeMatching:
        return cls(cast(KernelReference, process.reference), pairs.stacked())

    def loss(
        self, model: Drift, key: PRNGKeyArray, index: Array, fraction: Array, sign: Array
    ) -> Array:
        start, end = self.pairs[index % len(self.pairs)]
        levels = jax.lax.stop_gradient(model.levels)
        # The more octaves a law's detail spans, the more of the draws its low levels need.
        level = fraction ** (1 + levels.span / 30)
        remaining = levels.remaining(NEAREST + (1 - NEAREST) * level)
        elapsed = jnp.maximum(levels.total - remaining, 0)
        point, weight = self.reference.bridge(key, start, end, elapsed, remaining, sign)
        drift, target = model(point, remaining), self.reference.pull(point, end, remaining)
        return weight * excess_error(drift, target) / model.gain(remaining) ** 2
