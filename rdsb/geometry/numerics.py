"""Small functions that stay accurate, and differentiable, where their textbook forms do not.

The trigonometric ones are polynomials: these have no removable singularity to guard, and on a
CPU they vectorise, whereas XLA calls the C library once per element for sin, cos and atan2.
"""

import functools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

TWO_PI = 2 * math.pi
# Stands in for zero under a root or a quotient. Its square is still a normal float32.
TINY = 1e-18


def is_double(x: ArrayLike) -> bool:
    return jnp.result_type(x) == jnp.float64


def dot(u: Array, v: Array) -> Array:
    """Inner product at full precision; a matrix product may round to TF32 on a GPU."""
    return jnp.sum(u * v)


def safe_sqrt(square: Array) -> Array:
    """Square root whose derivatives at zero are zero instead of infinite."""
    zero = square <= TINY**2
    return jnp.where(zero, 0.0, jnp.sqrt(jnp.where(zero, 1.0, square)))


def norm(v: Array) -> Array:
    return safe_sqrt(dot(v, v))


def horner(coefficients: Sequence[float] | Sequence[Array], x: Array) -> Array:
    """The polynomial with these coefficients, constant term first."""
    total = coefficients[-1] * x + coefficients[-2]
    for coefficient in coefficients[-3::-1]:
        total = total * x + coefficient
    return total


def _even_series(x: Array, offset: int, terms: int) -> Array:
    """Σ xⁿ / (2n + offset)!: cosh √x for offset 0, sinh √x / √x for offset 1."""
    return horner([1 / math.factorial(2 * n + offset) for n in range(terms)], x)


def signed_angle(angle: Array) -> Array:
    """The same angle in [−π, π]."""
    return angle - TWO_PI * jnp.round(angle / TWO_PI)


def cos_sinc(square: Array) -> tuple[Array, Array]:
    """cos θ and sin θ / θ as smooth functions of θ²."""
    wraps = square > math.pi**2
    angle = jnp.sqrt(jnp.where(wraps, square, 1.0))
    reduced = signed_angle(angle)
    half_square = jnp.where(wraps, reduced**2, square) / 4
    terms = 11 if is_double(square) else 7
    half_cos, half_sinc = (_even_series(-half_square, offset, terms) for offset in (0, 1))
    return 1 - 2 * half_square * half_sinc**2, half_cos * half_sinc * (reduced / angle)


def cosh_sinhc(square: Array) -> tuple[Array, Array]:
    """cosh r and sinh r / r as smooth functions of r²."""
    small = square < 1
    near, radius = jnp.where(small, square, 0.0), jnp.sqrt(jnp.where(small, 1.0, square))
    terms = 10 if is_double(square) else 6
    growth = jnp.exp(radius) / 2
    return (
        jnp.where(small, _even_series(near, 0, terms), growth + 0.25 / growth),
        jnp.where(small, _even_series(near, 1, terms), (growth - 0.25 / growth) / radius),
    )


@functools.cache
def _arc_coefficients(degree: int) -> list[float]:
    nodes = np.polynomial.chebyshev.chebpts1(degree + 1)
    values = 1 / np.sinc(np.arccos((nodes + 1) / 2) / np.pi)
    return np.linalg.solve(np.vander(nodes, increasing=True), values).tolist()


def arc_over_sine(cosine: Array) -> Array:
    """θ / sin θ as a smooth function of cos θ in [0, 1]."""
    return horner(_arc_coefficients(19 if is_double(cosine) else 9), 2 * cosine - 1)


def flat_log_kernel(square: Array, variance: ArrayLike, dim: int) -> Array:
    """Log density of an isotropic Gaussian at squared distance `square` from its mean."""
    return -0.5 * (square / variance + dim * jnp.log(TWO_PI * variance))


def uniform_from_normal(normal: Array) -> Array:
    """The normal distribution function, which lets one random draw serve for a choice as well."""
    return (1 + jax.lax.erf(normal / math.sqrt(2))) / 2


def asinh_ratio(square: Array) -> Array:
    """asinh(s) / s as a smooth function of s²."""
    small = square < 1 / 16
    terms = 13 if is_double(square) else 6
    series = [math.comb(2 * n, n) / (-4) ** n / (2 * n + 1) for n in range(terms)]
    large = jnp.where(small, 1.0, square)
    direct = jnp.log(jnp.sqrt(large) + jnp.sqrt(1 + large)) / jnp.sqrt(large)
    return jnp.where(small, horner(series, jnp.where(small, square, 0.0)), direct)
