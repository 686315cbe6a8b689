"""The IPF schedule, and the blocks of training that it unfolds into."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from rdsb.sde.clock import Direction

WARM_UP = 40  # steps over which a fresh descent's learning rate rises
EXTRA_STEPS, EXTRA_RATE = 0.4, 0.3  # of an extra iteration, as shares of the planned descent's
Stages = tuple[tuple[Direction, ...], ...]  # the groups of drifts that are trained in turn


@dataclass(frozen=True)
class Descent:
    """A run of training steps whose learning rate falls in a straight line."""

    steps: int
    first_rate: float
    last_rate: float
    warms_up: bool

    def rates(self, start: int, stop: int) -> np.ndarray:
        step = np.arange(start, stop)
        rates = self.first_rate + (self.last_rate - self.first_rate) * step / max(self.steps, 1)
        return rates * np.minimum((step + 1) / WARM_UP, 1) if self.warms_up else rates


@dataclass(frozen=True)
class Block:
    """Training on one pool of paths. A run is checkpointed between blocks."""

    iteration: int
    directions: tuple[Direction, ...]  # trained side by side
    descent: Descent
    start: int  # the step of the descent at which the block begins
    steps: int
    ends_iteration: bool

    @property
    def stage(self) -> str:
        return self.directions[0] if len(self.directions) == 1 else "both directions"

    def rates(self) -> np.ndarray:
        return self.descent.rates(self.start, self.start + self.steps)


@dataclass(frozen=True)
class Schedule:
    steps: tuple[int, ...]  # of each drift, in each iteration
    learning_rates: tuple[float, ...]  # at the start of each iteration
    batch: int
    paths: int
    refresh: int
    cells: int
    ema: float
    weight_decay: float
    optimizer: Literal["adam", "muon"]
    warm_start: bool
    few_steps: int
    few_step_training: int
    even_times: float = 0.0  # the share of draws that are spread evenly in time
    extra_iterations: int = 0  # at most; each is a descent of its own

    def blocks(self, stages: Stages) -> tuple[Block, ...]:
        # Where drifts take turns, each turn has a new target and must settle on it. Otherwise
        # the iterations are one long descent.
        restarts = len(stages) > 1 or not self.warm_start
        rates, blocks = (*self.learning_rates, 0.0), []
        descents = [
            Descent(steps, rates[i], 0.0 if restarts else rates[i + 1], restarts or i == 0)
            for i, steps in enumerate(self.steps)
        ]
        extra = Descent(math.ceil(EXTRA_STEPS * sum(self.steps)), EXTRA_RATE * rates[0], 0.0, True)
        for i, descent in enumerate(descents + [extra] * self.extra_iterations):
            steps = descent.steps
            count = -(-steps // self.refresh)
            spans = list(pairwise(steps * k // count for k in range(count + 1)))
            blocks += [
                Block(
                    i + 1,
                    stage,
                    descent,
                    start,
                    stop - start,
                    stage == stages[-1] and stop == steps,
                )
                for stage in stages
                for start, stop in spans
            ]
        return tuple(blocks)

    def taken(self, block: Block) -> int:
        """The steps that a drift has taken when a block begins."""
        return sum(self.steps[: block.iteration - 1]) + block.start

    def few_step_rates(self, block: Block) -> np.ndarray:
        """The learned steps take one descent, spread evenly over the planned iterations."""
        planned = sum(self.steps)
        if self.few_step_training and block.iteration > len(self.steps):
            return block.rates()
        descent = Descent(self.few_step_training, self.learning_rates[0], 0.0, True)
        edges = self.taken(block), self.taken(block) + block.steps
        return descent.rates(*(edge * descent.steps // planned for edge in edges))
