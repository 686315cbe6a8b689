"""Errors of sampled paths against the grid solution of the bridge."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from rdsb.evaluation.counts import total_variation, worst
from rdsb.ipf.exact import ExactSolution
from rdsb.marginals.features import embed_rows


class ExactJudge:
    """Compares marginals on the grid's coarse cells, and the coupling by its transport cost."""

    def __init__(self, solution: ExactSolution) -> None:
        self.solution = solution
        self.density = cache(solution.density)

    def errors(self, spent: np.ndarray, directions: Sequence[np.ndarray]) -> dict[str, float]:
        """The worst errors of some sets of paths [N, F, size], seen at the variances `spent`."""
        grid = self.solution.grid
        marginal = worst(
            [
                total_variation(grid.block_of(paths[:, frame].astype(float)), masses)
                for frame, masses in enumerate(map(self._block_masses, spent))
                for paths in directions
            ]
        )
        costs = [self._squared_chords(paths) / self._cost for paths in directions]
        return {
            "marginal_error": marginal.value,
            "noise_floor": marginal.noise_floor,
            "cost_error": max(float(abs(cost.mean() - 1)) for cost in costs),
            "cost_noise_floor": max(float(np.sqrt(2 / np.pi * c.var() / len(c))) for c in costs),
        }

    @cached_property
    def _cost(self) -> float:
        return self.solution.cost()

    def _block_masses(self, spent: float) -> np.ndarray:
        grid = self.solution.grid
        masses = self.density(float(spent)) * grid.areas
        return np.bincount(grid.block_of(grid.points).ravel(), masses.ravel())

    def _squared_chords(self, paths: np.ndarray) -> np.ndarray:
        first, last = (embed_rows(self.solution.heat.manifold, paths[:, end]) for end in (0, -1))
        return ((last - first) ** 2).sum(-1)
