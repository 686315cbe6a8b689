"""The distinct points of a sample, and the geometry of pairs of points on the host."""

import math
from dataclasses import dataclass
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.spatial import KDTree

from rdsb.geometry.base import Manifold
from rdsb.marginals.chunks import map_rows
from rdsb.marginals.features import embed_rows
from rdsb.marginals.files.labels import label_rows

# Neighbour distances are measured among at most this many sites, from this many of them.
SPACING_SITES, SPACING_PROBES = 20_000, 500


@dataclass(frozen=True)
class Sites:
    """Distinct points with their total weights, their numbers of rows and their embeddings."""

    points: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    embedded: np.ndarray

    @classmethod
    def merge(
        cls, manifold: Manifold, points: np.ndarray, weights: np.ndarray | None = None
    ) -> Self:
        """Merge equal rows, and drop those without weight."""
        weights = np.ones(len(points)) if weights is None else weights
        points, weights = points[weights > 0].astype(float), weights[weights > 0]
        labels = label_rows(points)
        rows = np.bincount(labels)
        merged = np.empty((len(rows), manifold.size))
        merged[labels] = points
        return cls(merged, np.bincount(labels, weights), rows, embed_rows(manifold, merged))

    @classmethod
    def distinct(cls, manifold: Manifold, points: np.ndarray, weights: np.ndarray) -> Self:
        """Points known to differ, in their own order."""
        return cls(points, weights, np.ones(len(points), int), embed_rows(manifold, points))

    def __len__(self) -> int:
        return len(self.points)

    def at_most(self, count: int) -> Self:
        """A fixed subsample, reweighted so that its weighted sums are unbiased."""
        if len(self) <= count:
            return self
        chance = inclusion_chances(self.weights, count)
        kept = np.random.default_rng(1).random(len(self)) < chance
        return type(self)(
            self.points[kept], (self.weights / chance)[kept], self.rows[kept], self.embedded[kept]
        )

    def offsets(self) -> np.ndarray:
        """The distance of each site from the weighted centre, in the embedding."""
        centre = np.average(self.embedded, axis=0, weights=self.weights)
        return np.linalg.norm(self.embedded - centre, axis=1)

    def spread(self) -> float:
        """The root mean square of `offsets`."""
        return math.sqrt(np.average(self.offsets() ** 2, weights=self.weights))

    def spacing(self) -> float:
        """The median distance from a site to the next one; 0 for a single site."""
        if len(self) < 2:
            return 0.0
        order = np.random.default_rng(0).permutation(len(self))
        embedded = self.embedded[order[:SPACING_SITES]]
        return float(np.median(tree_of(embedded).query(embedded[:SPACING_PROBES], k=[2])[0]))


def tree_of(embedded: np.ndarray) -> KDTree:
    return KDTree(embedded, balanced_tree=False)


def inclusion_chances(weights: np.ndarray, count: float) -> np.ndarray:
    """Chances in proportion to weight, for a subsample of at most about `count`."""
    return np.minimum(1.0, weights * (count / weights.sum()))


def displacements(
    manifold: Manifold, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`log(start, end)` for each pair, and the log volume distortion of `exp` there."""
    flat = (points.reshape(-1, manifold.size) for points in np.broadcast_arrays(starts, ends))
    shape = np.broadcast_shapes(starts.shape, ends.shape)[:-1]
    packed = map_rows(eqx.Partial(_displacements, manifold), *flat)
    packed = packed.reshape(*shape, manifold.tangent_size + 1)
    return packed[..., :-1], packed[..., -1]


@eqx.filter_jit
def _displacements(manifold: Manifold, starts: Array, ends: Array) -> Array:
    vectors = jax.vmap(manifold.log)(starts, ends)
    return jnp.column_stack([vectors, jax.vmap(manifold.log_exp_jacobian)(vectors)])
