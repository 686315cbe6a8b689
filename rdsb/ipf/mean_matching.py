"""`mean_matching`: the paper's loop with DSB's regression on the score of a single step."""

from __future__ import annotations

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from rdsb.ipf.loop import excess_error
from rdsb.ipf.reversal import Reversal, ReversalMethod
from rdsb.networks.drift import Drift
from rdsb.sde.clock import Steps
from rdsb.sde.terms import TotalDrift


class MeanMatchingLoss(Reversal):
    """b = −f + ∇log p, where ∇log p is the mean of the score of the step that led to the point."""

    def loss(
        self, model: Drift, key: PRNGKeyArray, index: Array, fraction: Array, sign: Array
    ) -> Array:
        reference, manifold = self.opposite.reference, model.manifold
        start, (elapsed, remaining, variance), _ = self.pick(index, fraction)
        mean = manifold.exp(start, variance * self.opposite(start, remaining))
        point = manifold.exp(mean, sign * jnp.sqrt(variance) * manifold.noise(key, mean))
        score = manifold.log(point, mean) / variance
        target = score - self.opposite(point, remaining) - reference.drift(point)
        return variance * excess_error(model(point, elapsed + variance), target)


class MeanMatching(ReversalMethod):
    def reversal(self, opposite: TotalDrift, paths: Array, steps: Steps) -> Reversal:
        return MeanMatchingLoss(opposite, paths, steps)
