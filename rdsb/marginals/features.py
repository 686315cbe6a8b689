"""The Euclidean features through which neighbour searches and metrics see a manifold."""

import equinox as eqx
import jax
import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.marginals.chunks import map_rows


def embed_rows(manifold: Manifold, points: np.ndarray) -> np.ndarray:
    """`manifold.embed` of each row, as float64."""
    return map_rows(eqx.Partial(_embed, manifold), np.asarray(points, float)).astype(float)


@eqx.filter_jit
def _embed(manifold: Manifold, points: jax.Array) -> jax.Array:
    return jax.vmap(manifold.embed)(points)
