"""The likelihood of a file's held-out points, under a model and under a kernel estimate."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from rdsb.evaluation.counts import FALSE_ALARM, Error
from rdsb.geometry.base import Manifold
from rdsb.marginals.files.dataset import Dataset

LogDensity = Callable[[np.ndarray], np.ndarray]

_MOST_SCORED = 2_000  # points of a split whose likelihood is computed
_FEWEST_NEW = 10  # locations on which two densities can be compared
_NATS_PER_DIMENSION = 0.5  # by which a model may trail the kernel estimate


class Likelihood(NamedTuple):
    metrics: dict[str, Any]
    gap: Error | str  # how far the model trails the kernel estimate, or why that cannot be told


class HeldOutJudge:
    """Scores on the validation and test splits. An empty split gives no figure."""

    def __init__(self, manifold: Manifold, dataset: Dataset, seed: int) -> None:
        self._manifold, self._dataset = manifold, dataset
        splits = {"validation": dataset.validation, "test": dataset.test}
        self._scored = {
            name: subsample(rows, _MOST_SCORED, seed) for name, rows in splits.items() if len(rows)
        }

    def nll(self, log_density: LogDensity) -> dict[str, float]:
        """The weighted mean negative log likelihood of each split, and its standard error."""
        return self._means(self._losses(log_density))

    def likelihood(self, log_density: LogDensity) -> Likelihood:
        """`nll`, beside that of a kernel estimate on the very same points."""
        # SciPy's trees are slow to import, and only files need them.
        from rdsb.evaluation.kernel_estimate import KernelEstimate

        points, weights = self._dataset.points, self._dataset.weights
        train, validation = self._dataset.train, self._dataset.validation
        estimate = KernelEstimate.fit(
            self._manifold, points[train], weights[train], points[validation], weights[validation]
        )
        ours, kernels = self._losses(log_density), self._losses(estimate.log_densities)
        kernel = self._means(kernels)
        metrics = {
            **self._means(ours),
            **{f"kernel_{name}_nll": kernel[f"{name}_nll"] for name in self._scored},
            **{f"{name}_points": len(rows) for name, rows in self._scored.items()},
            "measure": self._manifold.measure,
        }
        if estimate.has_constant_axis:
            return Likelihood(metrics, "a density along a constant column is arbitrary")
        if len(new := self._new_locations()) < _FEWEST_NEW:
            return Likelihood(metrics, f"fewer than {_FEWEST_NEW} validation locations are new")
        gaps = (ours["validation"] - kernels["validation"])[new]
        chance = stdtrit(len(new) - 1, 1 - FALSE_ALARM) * gaps.std(ddof=1) / math.sqrt(len(new))
        limit = _NATS_PER_DIMENSION * self._manifold.dim + chance
        return Likelihood(metrics, Error(float(gaps.mean()), 0.0, float(limit)))

    def _losses(self, log_density: LogDensity) -> dict[str, np.ndarray]:
        return {
            name: -np.asarray(log_density(self._dataset.points[rows]), float)
            for name, rows in self._scored.items()
        }

    def _means(self, losses: dict[str, np.ndarray]) -> dict[str, float]:
        scores = {}
        for name, rows in self._scored.items():
            weights = self._dataset.weights[rows] / self._dataset.weights[rows].sum()
            mean = weights @ losses[name]
            scores[f"{name}_nll"] = float(mean)
            scores[f"{name}_nll_se"] = float(np.linalg.norm(weights * (losses[name] - mean)))
        return scores

    def _new_locations(self) -> np.ndarray:
        """One scored validation point for each location that the training split lacks.

        On a repeat the narrower kernel wins whatever else it does, and a heavy row is one trial.
        """
        labels = self._dataset.convention.locations(self._dataset.points)
        scored, firsts = np.unique(labels[self._scored.get("validation", [])], return_index=True)
        return firsts[~np.isin(scored, labels[self._dataset.train])]


def subsample(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """All of `rows`, or a seeded choice of `most` of them."""
    if len(rows) <= most:
        return rows
    return np.random.default_rng(seed).choice(rows, most, replace=False)
