"""The sphere's heat kernel: its small-variance form times a tabulated smooth correction.

Two points are described by their squared chord and by cos(distance/2). The first keeps its digits
when they are close and the second when they are opposite, and neither needs an inverse cosine.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rdsb.geometry.contour import sphere_log_ratio
from rdsb.geometry.numerics import TWO_PI, arc_over_sine, flat_log_kernel
from rdsb.geometry.table import Table


def mixing_variance(dim: int) -> float:
    """The variance from which the kernel is within 1e-7 of uniform."""
    return 2 * (16.2 + float(np.log(dim + 1))) / dim


def _layer_rate(dim: int) -> float:
    """Geodesics focus in a layer about the antipode; its width in cos(distance/2), per variance."""
    return (dim + 2) / TWO_PI


@functools.cache
def _correction(dim: int) -> Table:
    def exact(across: np.ndarray, root_time: np.ndarray) -> np.ndarray:
        variance = np.maximum(mixing_variance(dim) * root_time**2, 1e-8)
        layer = _layer_rate(dim) * variance
        half_cos = across * layer / (1 - across + layer)
        radius = 2 * np.arccos(np.minimum(half_cos, 1.0))
        focusing = -np.log(np.sinc(radius / TWO_PI) * (half_cos + layer))
        return sphere_log_ratio(dim, radius, variance) - (dim - 1) / 2 * focusing

    return Table(exact, cells=(24, 32))


def log_correction(dim: int, half_cos: Array, variance: Array) -> Array:
    """Log of the kernel over the flat Gaussian, for variances up to `mixing_variance`."""
    layer = _layer_rate(dim) * variance
    inverse = 1 / (half_cos + layer)
    across = 1 - layer * (1 - half_cos) * inverse
    table = _correction(dim)(across, jnp.sqrt(variance / mixing_variance(dim)))
    return (dim - 1) / 2 * jnp.log(arc_over_sine(half_cos) * inverse) + table


def log_kernel(dim: int, chord_square: Array, half_cos: Array, variance: ArrayLike) -> Array:
    variance = jnp.minimum(variance, mixing_variance(dim))
    square = chord_square * arc_over_sine(half_cos) ** 2
    return flat_log_kernel(square, variance, dim) + log_correction(dim, half_cos, variance)


def log_kernel_slope(dim: int, half_cos: Array, variance: ArrayLike) -> Array:
    """The derivative of `log_kernel` in cos(distance)."""
    capped = jnp.minimum(variance, mixing_variance(dim))
    # At the antipode this is 0/0 with a level limit, so it is read from just inside the layer.
    half_cos = jnp.maximum(half_cos, 0.01 * jnp.minimum(_layer_rate(dim) * capped, 1.0))
    _, slope = jax.jvp(
        lambda c: log_correction(dim, c, capped), (half_cos,), (jnp.ones_like(half_cos),)
    )
    return (arc_over_sine(half_cos) / capped + slope / 4) / half_cos
