"""What a file's held-out points say of a model: their likelihood, and which samples are stray."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.marginals.features import embed_rows
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.kernel_estimate import KernelEstimate

LogDensity = Callable[[np.ndarray], np.ndarray]

_MOST_SCORED = 2_000  # points of a split whose likelihood is computed
_MOST_QUERIES = 32_768  # points whose nearest training point is found


class HeldOutJudge:
    """Scores on the validation and test splits. An empty split gives no figure."""

    def __init__(self, manifold: Manifold, dataset: Dataset, seed: int) -> None:
        self._manifold, self._dataset = manifold, dataset
        splits = {"validation": dataset.validation, "test": dataset.test}
        self._scored = {
            name: subsample(rows, _MOST_SCORED, seed) for name, rows in splits.items() if len(rows)
        }
        self._held_out = subsample(np.concatenate(list(splits.values())), _MOST_QUERIES, seed)

    def nll(self, log_density: LogDensity) -> dict[str, float]:
        """The weighted mean negative log likelihood of each split, and its standard error."""
        scores = {}
        for name, rows in self._scored.items():
            weights = self._dataset.weights[rows] / self._dataset.weights[rows].sum()
            losses = -np.asarray(log_density(self._dataset.points[rows]), float)
            mean = weights @ losses
            scores[f"{name}_nll"] = float(mean)
            scores[f"{name}_nll_se"] = float(np.linalg.norm(weights * (losses - mean)))
        return scores

    def likelihood(self, log_density: LogDensity) -> dict[str, Any]:
        """`nll`, beside that of a kernel estimate on the very same points."""
        kernel = self.nll(self._kernel_estimate().log_densities)
        return {
            **self.nll(log_density),
            **{f"kernel_{name}_nll": kernel[f"{name}_nll"] for name in self._scored},
            **{f"{name}_points": len(rows) for name, rows in self._scored.items()},
            "measure": self._manifold.measure,
        }

    def stray_share(self, features: np.ndarray) -> float:
        """The share of samples farther from the training points than 99% of held-out points."""
        # The bound only cuts the search short.
        bound = 2 * self._stray_distance + 1e-6
        distances, _ = self._tree.query(features[:_MOST_QUERIES], distance_upper_bound=bound)
        return float(np.mean(distances > self._stray_distance))

    def _kernel_estimate(self) -> KernelEstimate:
        dataset = self._dataset
        points, weights = dataset.points, dataset.weights
        train, validation = dataset.train, dataset.validation
        return KernelEstimate.fit(
            self._manifold, points[train], weights[train], points[validation], weights[validation]
        )

    def _features(self, rows: np.ndarray) -> np.ndarray:
        return embed_rows(self._manifold, self._dataset.points[rows])

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._features(self._dataset.train), balanced_tree=False)

    @cached_property
    def _stray_distance(self) -> float:
        distances, _ = self._tree.query(self._features(self._held_out))
        weights = self._dataset.weights[self._held_out]
        return float(np.quantile(distances, 0.99, weights=weights, method="inverted_cdf"))


def subsample(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """All of `rows`, or a seeded choice of `most` of them."""
    if len(rows) <= most:
        return rows
    return np.random.default_rng(seed).choice(rows, most, replace=False)
