"""What a training method is: the order in which it fits the drifts, and what it fits them to."""

from __future__ import annotations

import abc
from dataclasses import dataclass
from typing import ClassVar

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from rdsb.ipf.bridge_matching import BridgeMatching, Pairs
from rdsb.ipf.loop import Objective
from rdsb.ipf.schedule import Block, Schedule, Stages
from rdsb.sde.bridge import Bridge
from rdsb.sde.clock import DIRECTIONS, Direction, opposite
from rdsb.sde.process import Process

PAIR_STEPS = 40  # enough for a second-order solver when only a path's ends are kept


@dataclass(eq=False)
class Method(abc.ABC):
    process: Process
    schedule: Schedule
    key: PRNGKeyArray

    # A direction that is in no stage keeps the reference's drift.
    stages: ClassVar[Stages] = (DIRECTIONS,)

    @abc.abstractmethod
    def objectives(self, block: Block, bridge: Bridge, key: PRNGKeyArray) -> list[Objective]:
        """One for each of the block's directions, on a fresh pool."""

    def has_settled(self, bridge: Bridge, key: PRNGKeyArray) -> bool:
        """Whether extra iterations would gain nothing."""
        return True


class PairMethod(Method):
    """A method that regresses each drift on the reference's bridges between pairs of ends."""

    def objectives(self, block: Block, bridge: Bridge, key: PRNGKeyArray) -> list[Objective]:
        pools, even = self.pairs(block, bridge, key), self.schedule.even_times
        return [BridgeMatching.of(self.process, pairs, even) for pairs in pools]

    def pairs(self, block: Block, bridge: Bridge, key: PRNGKeyArray) -> list[Pairs]:
        """The ends of paths for each of the block's directions, simulated the opposite way.

        The end that a direction must arrive at is then a true draw of its marginal.
        """
        pools = []
        for direction in block.directions:
            own_key = jax.random.fold_in(key, DIRECTIONS.index(direction))
            paths = path_ends(bridge, opposite(direction), own_key, self.schedule.paths)
            pools.append(Pairs(paths[:, 1], paths[:, 0]))
        return pools


def path_ends(
    bridge: Bridge,
    direction: Direction,
    key: PRNGKeyArray,
    count: int,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """[count, 2, size], in the order that they are walked and in the model's coordinates."""
    solver = bridge.process.solver
    steps = min(bridge.steps, PAIR_STEPS) if solver == "midpoint" else bridge.steps
    chunks = bridge.walk(direction, key, count, steps, np.array([0, steps]), solver, start)
    return np.concatenate(list(chunks))
