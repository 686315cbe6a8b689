"""The unit sphere of any dimension."""

import math
from typing import TYPE_CHECKING

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rdsb.geometry import sphere_bridge, sphere_kernel
from rdsb.geometry.base import Legs, Manifold
from rdsb.geometry.numerics import TINY, TWO_PI, arc_over_sine, cos_sinc, dot, flat_log_kernel, norm
from rdsb.geometry.torus import angle_bridge_step

if TYPE_CHECKING:
    from rdsb.geometry.quadrature import Quadrature

# Geodesics of up to this many turns count in a wrapped normal: enough for scales up to about 8.
_TURNS = 8


class Sphere(Manifold):
    """Unit vectors in R^(dim + 1). Tangents are vectors of that space, orthogonal to the point."""

    dim: int = eqx.field(static=True)

    @property
    def size(self) -> int:
        return self.dim + 1

    @property
    def log_volume(self) -> float:
        return math.log(2) + self.size / 2 * math.log(math.pi) - math.lgamma(self.size / 2)

    @property
    def measure(self) -> str:
        return f"surface measure of the unit sphere S^{self.dim}"

    def origin(self) -> Array:
        return jnp.asarray(np.eye(self.size)[-1])

    def point_from_numbers(self, numbers: np.ndarray) -> np.ndarray:
        if not numbers.any():
            raise ValueError("the zero vector has no direction: make one number non-zero")
        return numbers / math.hypot(*numbers)

    def normalise(self, y: Array) -> Array:
        return y * jax.lax.rsqrt(dot(y, y))

    def project(self, x: Array, v: Array) -> Array:
        return v - dot(x, v) * x

    def basis(self, x: Array) -> Array:
        # The Householder reflection that swaps x with the farther pole.
        mirror = x + jnp.where(x[-1] < 0, -1.0, 1.0) * self.origin().astype(x.dtype)
        axes = jnp.eye(self.dim, self.size, dtype=x.dtype)
        return axes - jnp.outer(x[:-1], mirror) / (1 + jnp.abs(x[-1]))

    def exp(self, x: Array, v: Array) -> Array:
        cos, sinc = cos_sinc(dot(v, v))
        return self.normalise(cos * x + sinc * v)

    def log(self, x: Array, y: Array) -> Array:
        half_cos = norm(x + y) / 2
        near = half_cos > 0.5
        stretch = arc_over_sine(half_cos)
        short = self._towards(x, y) * stretch / jnp.where(near, half_cos, 1.0)
        return jnp.where(near, short, self.heading(x, y) * norm(y - x) * stretch)

    def heading(self, x: Array, y: Array) -> Array:
        """The unit tangent at `x` that points to `y`; a fixed one if every direction does."""
        towards = self._towards(x, y)
        defined = dot(towards, towards) > (jnp.finfo(x.dtype).eps / 4) ** 2
        return self.normalise(self.project(x, jnp.where(defined, towards, self.basis(x)[0])))

    def distance(self, x: Array, y: Array) -> Array:
        return norm(y - x) * arc_over_sine(norm(x + y) / 2)

    def transport(self, x: Array, y: Array, v: Array) -> Array:
        # A reflection in the geodesic's midpoint, which past a right angle is better
        # found from the heading, as x + y vanishes at the antipode.
        heading = self.heading(x, y)
        middle = jnp.where(dot(x, y) > 0, x + y, norm(x + y) * x + norm(y - x) * heading)
        return v - 2 * dot(middle, v) / dot(middle, middle) * middle

    def velocity(self, x: Array, v: Array) -> Array:
        return v

    def ricci(self, x: Array, v: Array) -> Array:
        return (self.dim - 1) * v

    def uniform(self, key: Array) -> Array:
        return self.normalise(jax.random.normal(key, (self.size,)))

    def log_exp_jacobian(self, v: Array) -> Array:
        return (self.dim - 1) * jnp.log(jnp.maximum(jnp.abs(cos_sinc(dot(v, v))[1]), TINY))

    def wrapped_log_density(self, mean: Array, scale: ArrayLike, x: Array) -> Array:
        """The density is infinite at both poles; there it is cut off at the rounding error."""
        chord, half_cos = norm(x - mean), norm(x + mean) / 2
        eps, variance = jnp.finfo(x.dtype).eps, jnp.square(scale)
        stretch = arc_over_sine(half_cos)

        def along(square: Array, length_over_sine: Array) -> Array:
            gaussian = flat_log_kernel(square, variance, self.dim)
            return gaussian + (self.dim - 1) * jnp.log(length_over_sine)

        square = dot(x - mean, x - mean) * stretch**2
        shortest = along(square, stretch / jnp.maximum(half_cos, eps / 2))
        turns = np.delete(np.arange(-_TURNS, _TURNS + 1), _TURNS)
        lengths = jnp.abs(chord * stretch + jnp.asarray(TWO_PI * turns, x.dtype))
        longer = along(lengths**2, lengths / jnp.maximum(chord * half_cos, eps))
        return jax.nn.logsumexp(jnp.append(longer, shortest))

    def log_heat_kernel(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        return sphere_kernel.log_kernel(self.dim, dot(y - x, y - x), norm(x + y) / 2, variance)

    def heat_score(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        slope = sphere_kernel.log_kernel_slope(self.dim, norm(x + y) / 2, variance)
        return slope * self._towards(x, y)

    def draw_bridge(self, key: Array, legs: Legs, sign: Array) -> tuple[Array, Array]:
        if self.dim > 1:
            return self.bridge_from_noise(legs, sign * self.noise(key, legs.near))
        noise, selector = jax.random.normal(key, (2,), legs.near.dtype)
        step = angle_bridge_step(self.distance(legs.near, legs.far), legs, sign * noise, selector)
        point = self.exp(legs.near, step * self.heading(legs.near, legs.far))
        return point, jnp.ones_like(step)

    def bridge_from_noise(self, legs: Legs, noise: Array) -> tuple[Array, Array]:
        """The bridge point and weight that a standard normal tangent at the near end gives."""
        return sphere_bridge.draw(self.dim, legs, self.heading(legs.near, legs.far), noise)

    def quadrature(self, rows: int) -> "Quadrature | None":
        from rdsb.geometry.quadrature import sphere_quadrature

        return sphere_quadrature(rows) if self.dim == 2 else None

    def _towards(self, x: Array, y: Array) -> Array:
        """The tangent part of `y`, taken from whichever of y ∓ x is small and so exact."""
        return self.project(x, y - jnp.where(dot(x, y) > 0, x, -x))
