"""Steps trained for a coarse grid, by maximum likelihood on the bridges between pairs.

The Schrödinger bridge is Markov, so right laws for the steps give the right law for the path,
however long the steps are.
"""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from rdsb.ipf.loop import SIGNS, Objective
from rdsb.networks.transition import Transition
from rdsb.sde.clock import Steps
from rdsb.sde.reference import KernelReference


class StepLikelihood(Objective):
    reference: KernelReference
    pairs: Array
    steps: Steps

    def loss(self, model: Transition, key: PRNGKeyArray, index: Array, fraction: Array) -> Array:
        manifold, bridge = self.reference.manifold, self.reference.bridge
        start, end = self.pairs[index % len(self.pairs)]
        elapsed, remaining, variances = map(jnp.asarray, self.steps)
        node = (fraction * len(variances)).astype(int)
        first_key, second_key = jax.random.split(key)
        point, weight = bridge(first_key, start, end, elapsed[node], remaining[node], jnp.ones(()))
        law = model(point, remaining[node], variances[node])

        def twin(sign: Array) -> Array:
            following, step_weight = bridge(
                second_key, point, end, variances[node], remaining[node + 1], sign
            )
            return -step_weight * law.log_density(manifold.log(point, following), manifold.dim)

        return weight * jax.vmap(twin)(SIGNS).mean()
