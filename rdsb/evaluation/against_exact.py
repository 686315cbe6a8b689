"""Errors of sampled paths against the grid solution of the bridge."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from rdsb.evaluation.counts import Error, Masses, Tally, total_variations, worst
from rdsb.ipf.exact import ExactSolution
from rdsb.marginals.features import embed_rows

_HEAVIEST = 1 / 32  # a block with more of the mass is split


class ExactJudge:
    """Compares marginals on blocks of the grid's cells, and the coupling by its transport cost."""

    def __init__(self, solution: ExactSolution) -> None:
        self.solution = solution
        self.density = cache(solution.density)
        self._blocks = cache(self._split_blocks)

    def errors(self, spent: np.ndarray, directions: Sequence[np.ndarray]) -> dict[str, Error]:
        """The worst errors of some sets of paths [N, F, size].

        They are seen at the variances `spent`: [F], or a row for each set.
        """
        rows = np.broadcast_to(spent, (len(directions), spent.shape[-1]))
        tallies = [
            self._tally(paths[:, frame], float(variance))
            for paths, row in zip(directions, rows, strict=True)
            for frame, variance in enumerate(row)
        ]
        costs = [self._squared_chords(paths) / self._cost for paths in directions]
        floor = max(np.sqrt(2 / np.pi * cost.var() / len(cost)) for cost in costs)
        # Squared chords are skewed, so a few of them understate their own variance.
        chance = 4 * floor + 8 / len(costs[0])
        return {
            "marginal_error": worst(total_variations(tallies)),
            "cost_error": Error.above(max(abs(cost.mean() - 1) for cost in costs), floor, chance),
        }

    @cached_property
    def _cost(self) -> float:
        return self.solution.cost()

    def _tally(self, points: np.ndarray, spent: float) -> Tally:
        blocks, masses = self._blocks(spent)
        found = blocks[self.solution.grid.cell_of(points.astype(float))]
        return np.bincount(found, minlength=len(masses)), Masses(masses, masses)

    def _split_blocks(self, spent: float) -> tuple[np.ndarray, np.ndarray]:
        """The block of each cell and the mass of each block, halved where the mass is crowded."""
        grid = self.solution.grid
        masses = (self.density(spent) * grid.areas).ravel()
        blocks, splits = grid.block_of(grid.points).ravel(), 2
        while splits * grid.blocks[1] < 2 * grid.areas.shape[1]:
            heavy = np.bincount(blocks, masses)[blocks] > _HEAVIEST
            finer = blocks.max() + 1 + grid.block_of(grid.points, splits).ravel()
            blocks = np.unique(np.where(heavy, finer, blocks), return_inverse=True)[1]
            splits *= 2
        return blocks, np.bincount(blocks, masses)

    def _squared_chords(self, paths: np.ndarray) -> np.ndarray:
        first, last = (embed_rows(self.solution.heat.manifold, paths[:, end]) for end in (0, -1))
        return ((last - first) ** 2).sum(-1)
