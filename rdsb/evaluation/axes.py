"""The parts of a manifold that have a unit of their own, and features that are free of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.geometry.factors import Factors

_MEASURED = 16_384  # points on which spreads are measured
_TAIL = 0.01  # the share at each end of a feature that is drawn in first
_ROUNDING = 64 * np.finfo(float).eps


class Axis(NamedTuple):
    """A flat axis, an angle of a torus or a whole curved factor."""

    features: list[int]  # its place in `embed`
    dim: int


def axes_of(manifold: Manifold) -> list[Axis]:
    factors = Factors.of(manifold)
    return [
        Axis(np.flatnonzero(factors.of_feature == factor).tolist(), int(dim))
        for factor, dim in enumerate(factors.dims)
    ]


class Standardiser:
    """Centres features, and divides those of each axis by the reference's spread along it.

    The features of a curved factor share one spread, so that the direction normal to regional
    data stays as thin as it is. A constant axis keeps its unit.
    """

    def __init__(self, reference: np.ndarray, axes: Sequence[Axis]) -> None:
        """`reference` holds the features of equally weighted points, in random order."""
        self.axes, columns = axes, np.ascontiguousarray(reference[:_MEASURED].T)
        ends = np.quantile(columns, [_TAIL, 1 - _TAIL], axis=1, keepdims=True)
        bulk = columns.clip(*ends)
        self._centre = np.median(columns, axis=1)
        self.spreads = np.ones(len(columns))  # of the axis that each feature belongs to
        self.varies = np.zeros(len(columns), bool)
        self._turns = []
        for features, dim in axes:
            rounding = _ROUNDING * np.abs(bulk[features]).max()
            # The tails count only where all else is one value.
            for source in (bulk, reference.T):
                values = source[features] - self._centre[features, None]
                if (spread := np.sqrt(values.var(axis=1).sum() / dim)) > rounding:
                    self._centre[features] += values.mean(axis=1)
                    self.spreads[features], self.varies[features] = spread, True
                    if len(features) > 1:  # onto its principal axes, wherever the data lie
                        self._turns.append((features, np.linalg.eigh(np.cov(values))[1]))
                    break

    def __call__(self, features: np.ndarray) -> np.ndarray:
        standard = np.subtract(features, self._centre, order="F")
        standard /= self.spreads
        for columns, turn in self._turns:
            standard[:, columns] = standard[:, columns] @ turn
        return standard
