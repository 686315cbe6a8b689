"""Flat space."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rdsb.geometry.base import Legs, Manifold
from rdsb.geometry.numerics import dot, flat_log_kernel


class Euclidean(Manifold):
    """Rⁿ with its usual metric."""

    dim: int = eqx.field(static=True)

    @property
    def measure(self) -> str:
        return f"Lebesgue measure on R^{self.dim}"

    def origin(self) -> Array:
        return jnp.zeros(self.dim)

    def point_from_numbers(self, numbers: np.ndarray) -> np.ndarray:
        return numbers

    def normalise(self, y: Array) -> Array:
        return y

    def exp(self, x: Array, v: Array) -> Array:
        return x + v

    def log(self, x: Array, y: Array) -> Array:
        return y - x

    def transport(self, x: Array, y: Array, v: Array) -> Array:
        return v

    def log_exp_jacobian(self, v: Array) -> Array:
        return jnp.zeros((), v.dtype)

    def log_heat_kernel(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        return flat_log_kernel(dot(y - x, y - x), variance, self.dim)

    def heat_score(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        return (y - x) / variance

    def draw_bridge(self, key: Array, legs: Legs, sign: Array) -> tuple[Array, Array]:
        noise = sign * jnp.sqrt(legs.variance) * self.noise(key, legs.near)
        point = legs.near + (legs.fraction * (legs.far - legs.near) + noise)
        return point, jnp.ones((), point.dtype)
