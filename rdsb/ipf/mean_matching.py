"""`mean_matching`: the paper's loop with DSB's regression on the score of a single step."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from rdsb.ipf.loop import SIGNS
from rdsb.ipf.reversal import Reversal, ReversalMethod
from rdsb.networks.drift import Drift
from rdsb.sde.clock import Steps
from rdsb.sde.terms import TotalDrift


class MeanMatchingLoss(Reversal):
    """b = −f + ∇log p, where ∇log p is the mean of the score of the step that led to the point."""

    def loss(self, model: Drift, key: PRNGKeyArray, index: Array, fraction: Array) -> Array:
        reference, manifold = self.opposite.reference, model.manifold
        start, node, _ = self.pick(index, fraction)
        elapsed, remaining, variance = (jnp.asarray(values)[node] for values in self.steps)
        mean = manifold.exp(start, variance * self.opposite(start, remaining))
        noise = jnp.sqrt(variance) * manifold.noise(key, mean)

        def twin(sign: Array) -> Array:
            point = manifold.exp(mean, sign * noise)
            score = manifold.log(point, mean) / variance
            target = score - self.opposite(point, remaining) - reference.drift(point)
            own = model(point, elapsed + variance)
            return (own * (own - 2 * target)).sum()

        return jax.vmap(twin)(SIGNS).mean() / model.gain(elapsed + variance) ** 2


class MeanMatching(ReversalMethod):
    def reversal(self, opposite: TotalDrift, paths: Array, steps: Steps) -> Reversal:
        return MeanMatchingLoss(opposite, paths, steps)
