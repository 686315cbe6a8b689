"""The IPF schedule, and the blocks of training that it unfolds into."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from rdsb.sde.clock import Direction

WARM_UP = 40  # steps over which a fresh descent's learning rate rises
FEW_STEP = "few_step"


@dataclass(frozen=True)
class Schedule:
    steps: tuple[int, ...]  # of each network, in each iteration
    learning_rates: tuple[float, ...]  # at the start of each iteration
    batch: int
    paths: int
    refresh: int
    cells: int
    ema: float
    optimizer: Literal["adam", "muon"]
    warm_start: bool
    few_steps: int
    few_step_training: int


@dataclass(frozen=True)
class Descent:
    """A run of training steps whose learning rate falls in a straight line."""

    steps: int
    first_rate: float
    last_rate: float
    warms_up: bool

    def rates(self, start: int, stop: int) -> np.ndarray:
        step = np.arange(start, stop)
        rates = self.first_rate + (self.last_rate - self.first_rate) * step / self.steps
        return rates * np.minimum((step + 1) / WARM_UP, 1) if self.warms_up else rates


@dataclass(frozen=True)
class Block:
    """Training on one pool of paths. A run is checkpointed between blocks."""

    iteration: int
    stage: str
    directions: tuple[Direction, ...]  # trained side by side
    descent: Descent
    start: int  # the step of the descent at which the block begins
    steps: int
    ends_iteration: bool


def split(
    iteration: int,
    stage: str,
    directions: tuple[Direction, ...],
    descent: Descent,
    refresh: int,
    ends_iteration: bool,
) -> list[Block]:
    """A descent in blocks of about equal length, none longer than `refresh`."""
    count = max(-(-descent.steps // refresh), 1)
    edges = [descent.steps * i // count for i in range(count + 1)]
    return [
        Block(
            iteration,
            stage,
            directions,
            descent,
            start,
            stop - start,
            ends_iteration and stop == descent.steps,
        )
        for start, stop in pairwise(edges)
    ]
