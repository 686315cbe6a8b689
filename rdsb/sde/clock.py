"""Time, measured by the variance ∫g² dt that the reference has spent, and the grids on it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Direction = Literal["forward", "backward"]
DIRECTIONS: tuple[Direction, Direction] = ("forward", "backward")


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

    def times(self, steps: int) -> np.ndarray:
        """The nodes: even in time, or crowded at each end as far as its detail asks."""
        if not self.refined:
            return np.linspace(0, self.horizon, steps + 1)
        first, last = self._position(np.array([0, self.horizon]), steps)
        targets = np.linspace(first, last, steps + 1)
        low, high = np.zeros(steps + 1), np.full(steps + 1, self.horizon)
        for _ in range(60):
            middle = (low + high) / 2
            before = self._position(middle, steps) < targets
            low, high = np.where(before, middle, low), np.where(before, high, middle)
        return np.concatenate([[0], high[1:-1], [self.horizon]])

    def _position(self, time: np.ndarray, steps: int) -> np.ndarray:
        total, spent = self.total, self.variance(time)
        # A few steps cannot reach the finest detail without starving the coarse scales.
        data, prior = (max(self.floor(d), total * np.exp(-steps)) for d in ("backward", "forward"))
        return np.log((spent + data) / (total - spent + prior))

    def steps(self, count: int, direction: Direction) -> Steps:
        spent = self.variance(self.times(count))
        elapsed = spent if direction == "forward" else spent[-1] - spent[::-1]
        remaining = spent[-1] - spent if direction == "forward" else spent[::-1]
        return Steps(elapsed, remaining, np.diff(elapsed))


def frame_nodes(times: np.ndarray, frames: int) -> np.ndarray:
    """The distinct nodes nearest to even spacing in time."""
    order = np.arange(frames)
    even = np.linspace(0, times[-1], frames)
    nearest = np.rint(np.interp(even, times, np.arange(len(times)))).astype(int)
    return np.minimum(np.maximum.accumulate(nearest - order), len(times) - frames) + order
