"""Regression on the reference's bridges: the Markov projection of a coupling."""

from __future__ import annotations

from typing import NamedTuple, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from rdsb.ipf.loop import Objective, excess_error
from rdsb.networks.drift import Drift
from rdsb.sde.process import Process
from rdsb.sde.reference import KernelReference

NEAREST = 1e-3  # the lowest noise level that is trained; the target is infinite at 0
LATEST = 0.02  # the share of the variance that the even draws leave to the others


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
    even: float = eqx.field(static=True, default=0.0)  # the share of draws that are even in time

    @classmethod
    def of(cls, process: Process, pairs: Pairs, even: float = 0.0) -> BridgeMatching:
        return cls(cast(KernelReference, process.reference), pairs.stacked(), even)

    def loss(
        self, model: Drift, key: PRNGKeyArray, index: Array, fraction: Array, sign: Array
    ) -> Array:
        start, end = self.pairs[index % len(self.pairs)]
        levels = jax.lax.stop_gradient(model.levels)
        # The more octaves a law's detail spans, the more of the draws its low levels need.
        level = jnp.minimum(fraction / (1 - self.even), 1) ** (1 + levels.span / 30)
        remaining = levels.remaining(NEAREST + (1 - NEAREST) * level)
        if self.even:  # At low noise a path's end is decided early, where few levels lie.
            evenly = levels.total * (1 - (1 - LATEST) * (1 - fraction) / self.even)
            remaining = jnp.where(fraction > 1 - self.even, evenly, remaining)
        elapsed = jnp.maximum(levels.total - remaining, 0)
        point, weight = self.reference.bridge(key, start, end, elapsed, remaining, sign)
        drift, target = model(point, remaining), self.reference.pull(point, end, remaining)
        return weight * excess_error(drift, target) / model.gain(remaining) ** 2
