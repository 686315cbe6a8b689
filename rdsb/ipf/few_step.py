"""Steps trained for a coarse grid, by maximum likelihood on the bridges between pairs.

The Schrödinger bridge is Markov, so right laws for the steps give the right law for the path,
however long the steps are.

On finely detailed data a few Gaussians cannot be right, and each step spills some mass that the
later ones would take for true outliers. So a share of the training points lags one node behind,
which teaches a step to gather in what the one before it spilled.
"""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from rdsb.ipf.bridge_matching import BridgeMatching
from rdsb.ipf.loop import Objective
from rdsb.networks.transition import Transition
from rdsb.sde.clock import Clock, Direction, Steps
from rdsb.sde.reference import KernelReference

LAGGING = 0.28  # the largest share of a step's points that lag
DETAILED = 100, 1000  # noise lengths per finest length, between which the lagging sets in


def _lagging(steps: Steps, ceiling: float, floor: float) -> np.ndarray:
    """Lagging also draws a smooth law together, so it is kept for fine detail and late steps."""
    share = np.interp(np.log(ceiling / floor) / 2, np.log(DETAILED), (0, LAGGING))
    depths = np.log(ceiling / np.clip(steps.remaining[:-1], floor, ceiling))
    lagging = share * (depths + 0.5) / (depths[-1] + 0.5)
    lagging[1:][steps.remaining[:-2] > 1.01 * ceiling] = 0  # Nothing lags behind a leap.
    return lagging


class StepLikelihood(Objective):
    reference: KernelReference
    pairs: Array
    steps: Steps
    edges: np.ndarray  # [steps + 1], from 0 to 1: each step's share of the draws lies between two
    lagging: np.ndarray  # [steps]

    @classmethod
    def of(
        cls, pool: BridgeMatching, clock: Clock, count: int, direction: Direction
    ) -> StepLikelihood:
        steps, floor = clock.steps(count, direction, learned=True), clock.floor(direction)
        edges = np.linspace(0, 1, count + 1)
        if clock.is_featureless(direction):  # Short steps are then all but plain noise.
            edges = 0.1 * edges + 0.9 * steps.elapsed / clock.total
        lagging = _lagging(steps, clock.ceiling(direction), floor)
        return cls(pool.reference, pool.pairs, steps, edges, lagging)

    def loss(
        self, model: Transition, key: PRNGKeyArray, index: Array, fraction: Array, sign: Array
    ) -> Array:
        manifold, bridge = self.reference.manifold, self.reference.bridge
        start, end = self.pairs[index % len(self.pairs)]
        elapsed, remaining, variances = map(jnp.asarray, self.steps)
        edges, lagging = jnp.asarray(self.edges), jnp.asarray(self.lagging)
        node = (edges[1:-1] <= fraction).sum()
        share = (fraction - edges[node]) / (edges[node + 1] - edges[node])
        drawn = jnp.maximum(node - (share < lagging[node]), 0)
        first_key, second_key = jax.random.split(key)
        point, weight = bridge(
            first_key, start, end, elapsed[drawn], remaining[drawn], jnp.ones(())
        )
        anchor, law = model(point, remaining[node], variances[node])
        spent = variances[node] + jnp.where(drawn < node, variances[drawn], 0)
        following, step_weight = bridge(second_key, point, end, spent, remaining[node + 1], sign)
        return -weight * step_weight * law.log_density(manifold.log(anchor, following), manifold)
