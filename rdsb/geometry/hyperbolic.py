"""Hyperbolic space of curvature −1.

The Minkowski product of two points at distance 8 from the origin loses every digit of a float32.
So all is computed from the difference of their Poincaré-ball images p and from 1 − |p|², both of
which follow from hyperboloid coordinates without cancellation.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rdsb.geometry import hyperbolic_bridge, hyperbolic_kernel
from rdsb.geometry.base import Legs, Manifold
from rdsb.geometry.numerics import TINY, asinh_ratio, cosh_sinhc, dot, norm


def _ball(x: Array) -> tuple[Array, Array]:
    """The Poincaré-ball image p of a point, and its margin 1 − |p|²."""
    return x[1:] / (1 + x[0]), 2 / (1 + x[0])


def _difference(x: Array, y: Array) -> tuple[Array, Array]:
    """The difference of the ball images, and sinh²(distance/2)."""
    (p, x_margin), (q, y_margin) = _ball(x), _ball(y)
    step = y[1:] - x[1:]
    rise = dot(step, (x[1:] + y[1:]) / (x[0] + y[0]))
    difference = (2 * step - (p + q) * rise) / (2 + x[0] + y[0])
    return difference, dot(difference / x_margin, difference / y_margin)


def _lift(spatial: Array) -> Array:
    return jnp.concatenate([jnp.sqrt(1 + dot(spatial, spatial))[None], spatial])


class Hyperbolic(Manifold):
    """The hyperboloid x₀² − x₁² − … = 1, with x₀ > 0 first.

    Tangents are components in the orthonormal frame carried along geodesics from the origin,
    which points along the axes of the Poincaré ball.
    """

    dim: int = eqx.field(static=True)

    @property
    def size(self) -> int:
        return self.dim + 1

    @property
    def tangent_size(self) -> int:
        return self.dim

    @property
    def spec_size(self) -> int:
        return self.dim

    @property
    def measure(self) -> str:
        return f"Riemannian volume of H^{self.dim}, curvature −1"

    def origin(self) -> Array:
        return jnp.asarray(np.eye(self.size)[0])

    def point_from_numbers(self, numbers: np.ndarray) -> np.ndarray:
        square = numbers @ numbers
        if square >= 1:
            raise ValueError(
                f"Poincaré-ball coordinates have a length below 1, not {np.sqrt(square):g}: "
                "a point at distance r from the origin has length tanh(r/2)"
            )
        return np.append(1 + square, 2 * numbers) / (1 - square)

    def normalise(self, y: Array) -> Array:
        """The point with the same spatial coordinates."""
        return _lift(y[1:])

    def exp(self, x: Array, v: Array) -> Array:
        # Möbius addition of tanh(|v|/2) v/|v|, whose margin is 1 / cosh²(|v|/2).
        cosh, sinhc = cosh_sinhc(dot(v, v) / 4)
        total = cosh * _ball(x)[0] + sinhc * v / 2
        return _lift(2 * cosh * total + dot(total, total) * x[1:])

    def log(self, x: Array, y: Array) -> Array:
        difference, separation = _difference(x, y)
        heading = difference / _ball(y)[1] - separation * _ball(x)[0]
        return 2 * asinh_ratio(separation) * jax.lax.rsqrt(1 + separation) * heading

    def transport(self, x: Array, y: Array, v: Array) -> Array:
        # The frame turns by the area of the triangle that x and y make with the origin.
        (p, x_margin), y_margin = _ball(x), _ball(y)[1]
        difference = _difference(x, y)[0]
        square = dot(difference, difference)

        def turn(u: Array) -> Array:
            return difference * dot(p, u) - p * dot(difference, u)

        change = 2 * turn(turn(v)) - (x_margin + y_margin + square) * turn(v)
        return v + change / (x_margin * y_margin + square)

    def velocity(self, x: Array, v: Array) -> Array:
        rise = dot(x[1:], v)
        return jnp.concatenate([rise[None], v + rise * _ball(x)[0]])

    def ricci(self, x: Array, v: Array) -> Array:
        return (1 - self.dim) * v

    def embed(self, x: Array) -> Array:
        """The logarithm at the origin."""
        return asinh_ratio(dot(x[1:], x[1:])) * x[1:]

    def log_exp_jacobian(self, v: Array) -> Array:
        return (self.dim - 1) * jnp.log(cosh_sinhc(dot(v, v))[1])

    def log_heat_kernel(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        return hyperbolic_kernel.log_kernel(self.dim, _difference(x, y)[1], variance)

    def heat_score(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        separation = _difference(x, y)[1]
        # The derivative of sinh²(distance/2) along distance²/2.
        rate = jnp.sqrt(1 + separation) / (2 * asinh_ratio(separation))
        _, slope = jax.jvp(
            lambda s: hyperbolic_kernel.log_correction(self.dim, s, variance),
            (separation,),
            (rate,),
        )
        return (1 / variance - slope) * self.log(x, y)

    def draw_bridge(self, key: Array, legs: Legs, sign: Array) -> tuple[Array, Array]:
        draws = jax.random.normal(key, (self.dim + 1,), legs.near.dtype)
        geodesic = self.log(legs.near, legs.far)
        ends = hyperbolic_bridge.distances_from_centre(self.dim, norm(geodesic), legs)
        first_axis = self.basis(legs.near)[0]
        heading = jnp.where(ends[1] > 0, geodesic / jnp.maximum(norm(geodesic), TINY), first_axis)
        centre = self.exp(legs.near, ends[0] * heading)
        heading = self.transport(legs.near, centre, heading)
        noise, selector = sign * draws[1:], draws[0]
        step, weight = hyperbolic_bridge.draw(self.dim, legs, ends, heading, noise, selector)
        return self.exp(centre, step), weight
