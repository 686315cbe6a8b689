"""The samples that lie farther from a file's rows than its rows lie from one another."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from rdsb.evaluation.against_file import BLUR
from rdsb.evaluation.axes import Axis
from rdsb.evaluation.counts import MARGIN, MISPLACED, Error, largest_share
from rdsb.evaluation.partitions import nearest_of
from rdsb.evaluation.rows import FEWEST_ROWS, Resampled, locations

IDEAL = 0.01  # the stray share of points that are like new rows
_MOST_SMOOTHED = 0.15  # the stray share that a smoothing may account for, as at sharp edges
_CONSTANT = 0.25  # how far from a constant axis a sample counts as on it
_TREE_FEATURES = 6  # with more, a tree is no quicker than brute force
_MOST_QUERIES = 32_768


class StrayJudge:
    """Distances to the nearest row, in standardised features."""

    def __init__(self, file: Resampled, axes: Sequence[Axis], smoothed: np.ndarray) -> None:
        """`smoothed` holds draws of the file's marginal."""
        size = file.features.shape[1]
        self._most = _MOST_QUERIES if size <= _TREE_FEATURES else min(4096, 2**21 // size + 256)
        firsts, weights = (column[: 2 * self._most] for column in locations(file.features))
        self._sites = np.ascontiguousarray(file.features[firsts])
        self._levels = [_Levels(self._sites, axis.features) for axis in axes]

        rows = locations(file.features, 1 / np.bincount(file.rows)[file.rows])[1].round()
        self.radius = _CONSTANT
        if len(firsts) > 1:
            # A repeated location stands for itself, and reaches only halfway to the next.
            own = np.arange(min(len(firsts), self._most))
            gaps = _distances(self._sites, self._sites[own], own) / np.minimum(rows[own], 2)
            self.radius = _reach(gaps, weights[own])
        if file.held_out is not None and 0 < (apart := file.held_out[firsts]).mean() < 1:
            # Rows of one group, such as a track, are nearer to each other than new rows would be.
            gaps = _distances(self._sites[~apart], self._sites[apart][: self._most])
            self.radius = max(self.radius, _reach(gaps, weights[apart][: self._most]))
        self._far = 1.5 * self.radius + 2 * BLUR
        # A quantile of few locations is itself uncertain.
        self._ideal = largest_share(IDEAL, max(len(firsts), FEWEST_ROWS))
        self._smoothed = float(np.mean(self._to_rows(smoothed) > self.radius))

    def errors(self, features: np.ndarray) -> dict[str, Error]:
        distances = self._to_rows(features)
        usual = float(np.clip(self._smoothed, IDEAL, _MOST_SMOOTHED))
        stray = max(usual + MARGIN, largest_share(max(usual, self._ideal), len(distances)))
        far = max(MISPLACED, largest_share(self._ideal, len(distances)))
        return {
            "stray_share": Error(float(np.mean(distances > self.radius)), IDEAL, stray),
            "far_share": Error(float(np.mean(distances > self._far)), 0.0, far),
        }

    def _to_rows(self, features: np.ndarray) -> np.ndarray:
        points = features[: self._most].copy()
        for levels in self._levels:
            levels.snap(points)
        return _distances(self._sites, points, bound=2 * self._far)


class _Levels:
    """The values of one axis that many locations share, as in a column of whole numbers.

    Any smoothing leaves such a value by more than the locations on it are apart.
    """

    def __init__(self, sites: np.ndarray, features: list[int]) -> None:
        self._features, values = features, sites[:, features]
        firsts, counts = locations(values)
        self._values, self._reach = values[firsts], np.zeros(len(firsts))
        if len(firsts) == 1:
            self._reach[0] = _CONSTANT
        elif len(shared := np.flatnonzero(counts > 1)):
            self._reach[shared] = _distances(self._values, self._values[shared], shared) / 2

    def snap(self, points: np.ndarray) -> None:
        """Put on its level each coordinate that is within half the gap to the next value."""
        if self._reach.any():
            distances, found = KDTree(self._values).query(points[:, self._features])
            near = np.flatnonzero(distances < self._reach[found])
            points[near[:, None], self._features] = self._values[found[near]]


def _distances(
    sites: np.ndarray, points: np.ndarray, own: np.ndarray | None = None, bound: float = np.inf
) -> np.ndarray:
    """To the nearest site other than a point's `own`. Past `bound`, the search may give up."""
    if sites.shape[1] > _TREE_FEATURES:
        return nearest_of(sites, points, own)[1]
    tree = KDTree(sites, balanced_tree=False)
    return tree.query(points, [1 if own is None else 2], distance_upper_bound=bound)[0][:, 0]


def _reach(gaps: np.ndarray, weights: np.ndarray) -> float:
    """The gap that all but the ideal share keep within; no heavy row decides it alone."""
    weights = np.minimum(weights, IDEAL / 2 * weights.sum())
    return float(np.quantile(gaps, 1 - IDEAL, weights=weights, method="inverted_cdf"))
