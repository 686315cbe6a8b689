"""How far arrived samples are from a marginal that is known only through its draws."""

import numpy as np

from rdsb.evaluation.counts import Error, total_variation, worst

_LEVELS = 6  # of the k-d tree: 64 cells
_BINS = 16
_MOST_AXES = 64


class EndJudge:
    """The worst total variation over several partitions of feature space into equal masses.

    A k-d tree sees the law's shape in low dimension. Bins along each principal axis, along the
    error of the mean and in the distance to the centre keep their power in high dimension.
    """

    def __init__(self, draws: np.ndarray) -> None:
        self._centre = draws.mean(0)
        self._draws = draws - self._centre
        self._axes = _principal_axes(self._draws)[:_MOST_AXES]
        self._tree = _Tree(self._draws)
        self._bins = [_Bins(values) for values in self._profiles(self._draws)]

    def error(self, features: np.ndarray) -> Error:
        centred = features - self._centre
        profiles = zip(self._bins, self._profiles(centred), strict=True)
        errors = [self._tree.error(centred), *(bins.error(values) for bins, values in profiles)]
        if len(centred) > 1:
            # One half finds the direction and the other is tested, or noise would look like error.
            direction = centred[1::2].mean(0)
            errors.append(_Bins(self._draws @ direction).error(centred[::2] @ direction))
        return worst(errors)

    def _profiles(self, centred: np.ndarray) -> list[np.ndarray]:
        along = self._axes @ centred.T
        return [*along, np.einsum("ij,ij->i", centred, centred)]


class _Bins:
    """Intervals of about equal mass on a line."""

    def __init__(self, draws: np.ndarray) -> None:
        ordered = np.sort(draws)
        self._cuts = _cuts(ordered, _BINS)
        self._draws = len(draws)
        below = np.searchsorted(ordered, self._cuts, side="right")
        self._masses = np.diff(below, prepend=0, append=len(draws)) / len(draws)

    def error(self, values: np.ndarray) -> Error:
        return total_variation(np.searchsorted(self._cuts, values), self._masses, self._draws)


class _Tree:
    """Cells of about equal mass, each split at the median of its own widest direction."""

    def __init__(self, draws: np.ndarray) -> None:
        self._splits: list[tuple[np.ndarray, float]] = []
        groups = [draws]
        for _ in range(_LEVELS):
            groups = [half for group in groups for half in self._split(group)]
        self._draws = len(draws)
        self._masses = np.array([len(group) for group in groups]) / len(draws)

    def _split(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        axes = _principal_axes(group - group.mean(0)) if len(group) else group
        axis = axes[0] if len(axes) else np.zeros(group.shape[1])
        values = group @ axis
        cut = min(_cuts(np.sort(values), 2), default=np.inf)
        self._splits.append((axis, cut))
        return group[values <= cut], group[values > cut]

    def error(self, features: np.ndarray) -> Error:
        axes, cuts = (np.array(column) for column in zip(*self._splits, strict=True))
        node = np.zeros(len(features), int)  # the children of node n are 2n + 1 and 2n + 2
        for _ in range(_LEVELS):
            node = 2 * node + 1 + (np.einsum("ij,ij->i", features, axes[node]) > cuts[node])
        return total_variation(node - len(self._splits), self._masses, self._draws)


def _principal_axes(centred: np.ndarray) -> np.ndarray:
    """Rows, widest first, without the directions in which the points do not spread."""
    spreads, axes = np.linalg.eigh(centred.T @ centred)
    return axes.T[spreads > 1e-10 * spreads[-1]][::-1]


def _cuts(ordered: np.ndarray, parts: int) -> np.ndarray:
    """Quantiles, each moved into the nearest gap so that none runs through a repeated point."""
    if len(ordered) < 2:
        return np.empty(0)
    gaps = np.flatnonzero(np.diff(ordered) > 1e-9 * np.abs(ordered[[0, -1]]).max())
    if not len(gaps):
        return np.empty(0)
    wanted = np.arange(1, parts) * len(ordered) / parts - 1
    nearest = np.unique(gaps[np.rint(np.interp(wanted, gaps, np.arange(len(gaps)))).astype(int)])
    return (ordered[nearest] + ordered[nearest + 1]) / 2
