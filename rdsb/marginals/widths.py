"""The range of kernel widths that suits a sample."""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.marginals.sites import Sites

# The narrowest kernel as a share of the data's extent, and the least that float32 can follow.
FLOOR, FLOAT32_FLOOR = 3e-4, 3e-5


def narrowest_width(manifold: Manifold, sites: Sites) -> float:
    """3·10⁻⁴ for data all over a compact manifold; otherwise in proportion to their spread."""
    if manifold.compact:
        width = max(FLOOR * min(1.0, 2 * sites.spread()), FLOAT32_FLOOR)
    else:
        resolution = FLOAT32_FLOOR / 10 * np.abs(sites.embedded).max()
        width = max(FLOOR * (sites.spread() or 1.0), resolution)
    return rounded(width)


def width_limit(manifold: Manifold) -> float:
    """The widest kernel whose mass beyond the cut locus, which densities omit, is below 10⁻³."""
    lengths = math.pi * 2.0 ** np.arange(-10, 60, 0.5)
    is_shortest = np.logical_and.accumulate(np.asarray(_are_shortest(manifold, lengths)))
    return float(lengths[is_shortest].max(initial=lengths[0])) / 4


def ladder(narrowest: float, widest: float, ratio: float) -> np.ndarray:
    """Widths that rise by `ratio` from `narrowest`, and do not pass `widest` after the first."""
    count = 1 + int(math.log(max(widest / narrowest, 1.0), ratio))
    return narrowest * ratio ** np.arange(count)


def rounded(width: float) -> float:
    """Three digits, to be read in a spec."""
    return float(f"{width:.3g}")


@eqx.filter_jit
def _are_shortest(manifold: Manifold, lengths: np.ndarray) -> Array:
    origin = manifold.origin()

    def distance(axis: Array, length: Any) -> Array:
        return manifold.distance(origin, manifold.exp(origin, length * axis))

    distances = jax.vmap(jax.vmap(distance, (None, 0)), (0, None))(manifold.basis(origin), lengths)
    return jnp.all(jnp.abs(distances / lengths - 1) < 0.01, axis=0)
