"""How far arrived samples are from a file's raw rows, beyond what a fair smoothing explains."""

import numpy as np

from rdsb.evaluation.counts import Error, Masses, misplaced, total_variations
from rdsb.evaluation.moments import MomentJudge
from rdsb.evaluation.partitions import Voronoi, count_between, quantile_cuts

# The widest kernel that counts as fair, in spreads: it adds 9% to an axis's variance.
BLUR = 0.3
_LEAST_WIDTH = 0.5  # of a cell, in spreads; finer detail is left to the stray share
_MOST_BINS, _MOST_CELLS, _ROWS_A_CELL = 256, 64, 16


class FileJudge:
    """Compares standardised features axis by axis, on Voronoi cells and by their moments.

    A cell may hold anything between the masses of the raw rows and of blurred ones, so that a
    repeated point beside a cut raises no alarm.
    """

    def __init__(self, rows: np.ndarray, draws: int, random: np.random.Generator) -> None:
        """`rows` are equally weighted, and as noisy as `draws` independent points."""
        self._voronoi = Voronoi(rows, min(_MOST_CELLS, draws // _ROWS_A_CELL), _LEAST_WIDTH)
        self._cuts = [_cuts(np.sort(values)) for values in rows.T]
        noise = random.standard_normal(rows.shape[::-1]).T
        blurred = [self._count(rows + width * noise) for width in (0, BLUR / 3, BLUR)]
        self._masses = [
            Masses(np.min(counts, 0) / len(rows), np.max(counts, 0) / len(rows), draws)
            for counts in zip(*blurred, strict=True)
        ]
        self._moments = MomentJudge(rows, draws)

    def errors(self, features: np.ndarray) -> dict[str, Error]:
        tallies = list(zip(self._count(features), self._masses, strict=True))
        return {
            # Few cells have a low floor, which the many of another partition must not hide.
            "error": max(total_variations(tallies), key=lambda error: error.value / error.limit),
            **misplaced(tallies),
            "covariance_error": self._moments.error(features),
        }

    def _count(self, features: np.ndarray) -> list[np.ndarray]:
        bins = map(count_between, map(np.sort, features.T), self._cuts)
        return [self._voronoi.count(features), *bins]


def _cuts(ordered: np.ndarray) -> np.ndarray:
    """With a cell beyond each end of the rows."""
    inner = quantile_cuts(ordered, _MOST_BINS, _LEAST_WIDTH)
    return np.array([ordered[0] - _LEAST_WIDTH, *inner, ordered[-1] + _LEAST_WIDTH])
