"""The heat kernel of hyperbolic space: the closed form of H³ times a tabulated correction.

Two points are described by sinh²(distance/2), in which the kernel is smooth.
"""

import functools
import math

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rdsb.geometry.contour import hyperbolic_log_ratio
from rdsb.geometry.numerics import asinh_ratio, flat_log_kernel
from rdsb.geometry.table import Table

# The table's extent. Beyond it the correction, which grows like a logarithm, keeps its last value.
_MAX_DISTANCE = 200.0
_MAX_VARIANCE = 400.0
_DISTANCE_SPAN = math.log1p(_MAX_DISTANCE**2 / 4)


@functools.cache
def _correction(dim: int) -> Table:
    order = (dim - 1) / 2

    def exact(across: np.ndarray, time: np.ndarray) -> np.ndarray:
        radius = np.maximum(2 * np.sqrt(np.expm1(_DISTANCE_SPAN * across)), 1e-9)
        # At zero variance the leading form is exact, so any variance serves as a placeholder.
        variance = np.where(time > 0, np.expm1(time * math.log1p(dim * _MAX_VARIANCE)) / dim, 1.0)
        leading = -order * np.log(np.sinh(radius) / radius) - order**2 * variance / 2
        ratio = hyperbolic_log_ratio(dim, radius, variance)
        return np.where(time > 0, ratio - leading, 0.0)

    return Table(exact, cells=(24, 24))


def log_correction(dim: int, half_sinh_square: Array, variance: ArrayLike) -> Array:
    """Log of the kernel over the flat Gaussian."""
    order = (dim - 1) / 2
    ratio = asinh_ratio(half_sinh_square)
    across = jnp.log1p(half_sinh_square * ratio**2) / _DISTANCE_SPAN
    time = jnp.log1p(dim * variance) / math.log1p(dim * _MAX_VARIANCE)
    table = _correction(dim)(jnp.minimum(across, 1.0), jnp.minimum(time, 1.0))
    spreading = jnp.log(jnp.sqrt(1 + half_sinh_square) / ratio)
    return table - order * spreading - order**2 * variance / 2


def squared_distance(half_sinh_square: Array) -> Array:
    return 4 * half_sinh_square * asinh_ratio(half_sinh_square) ** 2


def log_kernel(dim: int, half_sinh_square: Array, variance: ArrayLike) -> Array:
    gaussian = flat_log_kernel(squared_distance(half_sinh_square), variance, dim)
    return gaussian + log_correction(dim, half_sinh_square, variance)
