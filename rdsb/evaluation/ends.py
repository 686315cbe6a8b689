"""How far arrived samples are from a marginal that is known only through its draws."""

from collections.abc import Iterator

import numpy as np

from rdsb.evaluation.counts import Error, Masses, Tally, misplaced, total_variations, worst
from rdsb.evaluation.moments import MomentJudge
from rdsb.evaluation.partitions import Tree, Voronoi, count_between, principal_axes, quantile_cuts

_BINS = 16
_MOST_AXES = 64
_BOUND = 8.0  # spreads at which features are cut off, or a heavy tail would set the directions
# Fine cells: how many, how many samples each should expect, and their least width in spreads.
_MOST_CELLS, _SAMPLES_A_CELL, _LEAST_WIDTH = 256, 32, 0.05


class EndJudge:
    """Compares standardised features on several partitions into about equal masses.

    A k-d tree sees the law's shape in low dimension. Bins along each feature, each principal axis,
    the error of the mean and the distance to the centre keep their power in high dimension.
    Finer bins and Voronoi cells find what is lost or out of place.
    """

    def __init__(self, guide: np.ndarray, draws: np.ndarray, samples: int) -> None:
        """`guide` places the cells and `draws` weighs them: one set would favour its own noise."""
        guide, self._draws = guide.clip(-_BOUND, _BOUND), draws.clip(-_BOUND, _BOUND)
        axes = principal_axes(guide - guide.mean(0))[:_MOST_AXES]
        self._axes = axes if len(axes) else np.zeros((1, guide.shape[1]))
        self._centre = self._draws.mean(0)
        cells = int(np.clip(samples // _SAMPLES_A_CELL, 4, _MOST_CELLS))
        along = guide @ self._axes.T
        self._tree, self._voronoi = Tree(along), Voronoi(along, cells, _LEAST_WIDTH)
        self._cuts = [
            (quantile_cuts(ordered, _BINS), quantile_cuts(ordered, cells, _LEAST_WIDTH))
            for ordered in self._profiles(guide, along)
        ]
        self._coarse, self._fine = (
            [Masses.counted(counts) for counts in kind] for kind in self._count(self._draws, True)
        )
        self._moments = MomentJudge(draws, len(draws))

    def errors(self, features: np.ndarray, thorough: bool = True) -> dict[str, Error]:
        features = features.clip(-_BOUND, _BOUND)
        coarse, fine = self._count(features, thorough)
        tallies = [*zip(coarse, self._coarse, strict=True), self._along_the_mean(features)]
        errors = {"error": worst(total_variations(tallies))}
        if thorough:
            errors |= misplaced(list(zip(fine, self._fine, strict=True)))
            errors["covariance_error"] = self._moments.error(features)
        return errors

    def _count(
        self, features: np.ndarray, thorough: bool
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        along = features @ self._axes.T
        coarse, fine = [self._tree.count(along)], [self._voronoi.count(along)] if thorough else []
        for ordered, cuts in zip(self._profiles(features, along), self._cuts, strict=True):
            coarse.append(count_between(ordered, cuts[0]))
            fine.append(count_between(ordered, cuts[1]))
        return coarse, fine

    def _profiles(self, features: np.ndarray, along: np.ndarray) -> Iterator[np.ndarray]:
        radii = np.sqrt(np.einsum("ij,ij->i", features, features))
        return map(np.sort, (*features.T, *along.T, radii))

    def _along_the_mean(self, features: np.ndarray) -> Tally:
        # One half finds the direction and the other is tested, or noise would look like error.
        direction = features[1::2].mean(0) - self._centre
        draws, tested = np.sort(self._draws @ direction), np.sort((features @ direction)[::2])
        cuts = quantile_cuts(draws, _BINS)
        return count_between(tested, cuts), Masses.counted(count_between(draws, cuts))
