"""Time, measured by the variance ∫g² dt that the reference has spent, and the grids on it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Direction = Literal["forward", "backward"]
DIRECTIONS: tuple[Direction, Direction] = ("forward", "backward")
NARROW = 10  # noise lengths to a marginal's extent, beyond which it counts as narrow


def opposite(direction: Direction) -> Direction:
    return "backward" if direction == "forward" else "forward"


class Steps(NamedTuple):
    """A time grid in the order that one direction walks it.

    Both ends' variances are kept, as float32 cannot get a small one by subtraction.
    """

    elapsed: np.ndarray  # [steps + 1]
    remaining: np.ndarray  # [steps + 1]
    variances: np.ndarray  # [steps]


@dataclass(frozen=True)
class Clock:
    """g² runs in straight lines through `squared`, at knots spread evenly over the horizon."""

    horizon: float
    squared: tuple[float, ...]
    finest: tuple[float, float]  # the length of the finest feature of the data and of the prior
    refined: bool
    extent: tuple[float, float] = (math.inf, math.inf)  # their spreads, if networks zoom in

    @property
    def total(self) -> float:
        return float(self.variance(self.horizon))

    def variance(self, time: ArrayLike) -> np.ndarray:
        """∫₀ᵗ g² ds."""
        span = self.horizon / (len(self.squared) - 1)
        first, slopes = np.array(self.squared[:-1]), np.diff(self.squared) / span
        spent = np.clip(np.asarray(time)[..., None] - span * np.arange(len(first)), 0, span)
        return (first * spent + slopes * spent**2 / 2).sum(-1)

    def floor(self, direction: Direction) -> float:
        """The variance below which the law at a direction's far end has no more detail."""
        return min(self.finest[direction == "forward"] ** 2, self.total)

    def is_featureless(self, direction: Direction) -> bool:
        """Whether the law at a direction's far end has no detail finer than the noise."""
        return self.floor(direction) >= self.total

    def ceiling(self, direction: Direction) -> float:
        """The variance above which the law at a direction's far end is just one blob."""
        square = self.extent[direction == "forward"] ** 2
        is_narrow = self.refined and NARROW**2 * square < self.total
        return max(4 * square, self.floor(direction)) if is_narrow else self.total

    def times(self, steps: int, learned: Direction | None = None) -> np.ndarray:
        """The nodes: even in time, or crowded at each end as far as its detail asks.

        The `learned` steps of a direction need not follow a drift, and may leap.
        """
        if not self.refined:
            return np.linspace(0, self.horizon, steps + 1)
        if learned and steps > 1 and self.ceiling(learned) < self.total:
            remaining = self._leaping(steps, learned)
            spent = remaining[::-1] if learned == "backward" else self.total - remaining
            return self._solve(self.variance, spent)
        first, last = self._position(np.array([0, self.horizon]), steps)
        targets = np.linspace(first, last, steps + 1)
        return self._solve(lambda time: self._position(time, steps), targets)

    def _leaping(self, steps: int, direction: Direction) -> np.ndarray:
        """The variance that remains at each node: a fifth of the steps reach the ceiling."""
        leaps, ceiling = max(steps // 5, 1), self.ceiling(direction)
        floor = max(self.floor(direction), ceiling * np.exp(leaps - steps))
        fine = np.geomspace(ceiling + floor, floor, steps - leaps + 1) - floor
        return np.concatenate([np.linspace(self.total, ceiling, leaps + 1)[:-1], fine])

    def _solve(self, rising: Callable[[np.ndarray], np.ndarray], targets: np.ndarray) -> np.ndarray:
        """The times, from 0 to the horizon, at which a rising function meets its targets."""
        low, high = np.zeros(len(targets)), np.full(len(targets), self.horizon)
        for _ in range(100):
            middle = (low + high) / 2
            before = rising(middle) < targets
            low, high = np.where(before, middle, low), np.where(before, high, middle)
        return np.concatenate([[0], high[1:-1], [self.horizon]])

    def _position(self, time: np.ndarray, steps: int) -> np.ndarray:
        total, spent = self.total, self.variance(time)
        # A few steps cannot reach the finest detail without starving the coarse scales.
        data, prior = (max(self.floor(d), total * np.exp(-steps)) for d in ("backward", "forward"))
        return np.log((spent + data) / (total - spent + prior))

    def steps(self, count: int, direction: Direction, learned: bool = False) -> Steps:
        spent = self.variance(self.times(count, direction if learned else None))
        elapsed = spent if direction == "forward" else spent[-1] - spent[::-1]
        remaining = spent[-1] - spent if direction == "forward" else spent[::-1]
        variances = np.diff(spent)
        return Steps(elapsed, remaining, variances if direction == "forward" else variances[::-1])


def frame_nodes(times: np.ndarray, frames: int) -> np.ndarray:
    """The distinct nodes nearest to even spacing in time."""
    order = np.arange(frames)
    even = np.linspace(0, times[-1], frames)
    nearest = np.rint(np.interp(even, times, np.arange(len(times)))).astype(int)
    return np.minimum(np.maximum.accumulate(nearest - order), len(times) - frames) + order
