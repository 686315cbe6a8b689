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

    def middle(self, manifold: Manifold) -> np.ndarray:
        """About the Fréchet mean: one step towards it from the most central site."""
        start = self.points[np.argmin(self.offsets())]
        vectors = displacements(manifold, start, self.points)[0]
        return moved(manifold, start, np.average(vectors, 0, self.weights)[None])[0]

    def spread(self) -> float:
        """The root mean square of `offsets`."""
        return math.sqrt(np.average(self.offsets() ** 2, weights=self.weights))

    def take(self, index: np.ndarray) -> Self:
        parts = self.points, self.weights, self.rows, self.embedded
        return type(self)(*(part[index] for part in parts))

    def gaps(self, rank: int = 1, probes: int = SPACING_PROBES) -> np.ndarray:
        """The distances from some sites to their `rank`-th neighbour, or the last that there is."""
        order = np.random.default_rng(0).permutation(len(self))
        embedded = self.embedded[order[:SPACING_SITES]]
        return tree_of(embedded).query(embedded[:probes], k=[min(rank + 1, len(embedded))])[0][:, 0]

    def spacing(self, rank: int = 1) -> float:
        """The median of `gaps`; 0 for a single site."""
        return float(np.median(self.gaps(rank)))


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


def moved(manifold: Manifold, start: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """`exp(start, vector)` for each vector."""
    return map_rows(eqx.Partial(_moved, manifold, start), vectors)


@eqx.filter_jit
def _moved(manifold: Manifold, start: Array, vectors: Array) -> Array:
    return jax.vmap(manifold.exp, (None, 0))(start, vectors)
