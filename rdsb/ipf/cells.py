"""A law's support cut into cells, which stand for its points in Sinkhorn's algorithm."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from rdsb.geometry.base import Manifold
from rdsb.marginals.features import embed_rows

POINTS_PER_CELL = 40
LLOYD_ITERATIONS = 4


class Cells:
    """The Voronoi cells of k-means centres, each named by the point nearest to its mean."""

    def __init__(self, manifold: Manifold, points: np.ndarray, count: int):
        self.manifold = manifold
        features = embed_rows(manifold, points)
        fitted, held_out = np.array_split(features, [len(features) * 3 // 4])
        means = fitted[:count]
        for _ in range(LLOYD_ITERATIONS):
            cell = cKDTree(means).query(fitted)[1]
            sizes = np.bincount(cell, minlength=count)
            sums = np.stack([np.bincount(cell, column, count) for column in fitted.T], axis=1)
            means = sums[sizes > 0] / sizes[sizes > 0, None]
        self._tree = cKDTree(means)
        # Padded to one shape: a law with few distinct points leaves cells empty.
        nearest = np.resize(cKDTree(features).query(means)[1], count)
        self.centres = points[nearest]
        self.sizes = np.bincount(self._tree.query(features)[1], minlength=count)
        gaps = held_out - features[nearest][self._tree.query(held_out)[1]]
        # Per axis, within a cell. A few far outliers, such as a uniform share, say nothing of it.
        squares = np.sort((gaps**2).sum(axis=1))[: len(gaps) - len(gaps) // 200]
        self.scatter = float(squares.mean()) / manifold.dim
        self.variance = float(features.var(axis=0).sum()) / manifold.dim  # per axis, of the law

    def assign(self, points: np.ndarray) -> np.ndarray:
        return self._tree.query(embed_rows(self.manifold, points))[1]
