"""The time reversal of a simulated process, which the paper's IPF and score matching share."""

from __future__ import annotations

import abc
from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from rdsb.ipf.loop import Objective
from rdsb.ipf.method import Method
from rdsb.ipf.schedule import Block, Stages
from rdsb.sde.bridge import Bridge
from rdsb.sde.clock import Steps, opposite
from rdsb.sde.terms import TotalDrift


class Reversal(Objective):
    """Paths [count, steps, size] of the opposite direction, less their last node.

    Nodes are drawn evenly, so a loss is weighted by its step's variance: the sum over the steps
    is then the Kullback-Leibler divergence between paths, up to a constant.
    """

    opposite: TotalDrift
    paths: Array
    steps: Steps

    def pick(self, index: Array, fraction: Array) -> tuple[Array, list[Array], Array]:
        """A point of a path, the entries of `steps` there, and a uniform share of its step."""
        node, share = jnp.divmod(fraction * self.paths.shape[1], 1)
        node = node.astype(int)
        entries = [jnp.asarray(values)[node] for values in self.steps]
        return self.paths[index % len(self.paths), node], entries, share


@dataclass(eq=False)
class ReversalMethod(Method):
    """Simulate one direction and fit the other as its reversal; then swap."""

    stages: ClassVar[Stages] = (("backward",), ("forward",))

    @abc.abstractmethod
    def reversal(self, opposite: TotalDrift, paths: Array, steps: Steps) -> Reversal: ...

    def objectives(self, block: Block, bridge: Bridge, key: PRNGKeyArray) -> list[Objective]:
        simulated, count = opposite(*block.directions), self.process.steps
        nodes, solver = np.arange(count + 1), self.process.solver
        chunks = bridge.walk(simulated, key, self.schedule.paths, count, nodes, solver)
        paths = np.concatenate(list(chunks))[:, :-1]
        steps = self.process.clock.steps(count, simulated)
        return [self.reversal(bridge.total_drift(simulated), jnp.asarray(paths), steps)]
