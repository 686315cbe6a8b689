"""Rotations of space: the sphere S³ of radius 2 with antipodes identified."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rdsb.geometry.base import Legs, Manifold
from rdsb.geometry.numerics import arc_over_sine, cos_sinc, dot, uniform_from_normal
from rdsb.geometry.sphere import Sphere

# On the unit sphere of quaternions, lengths are half, variances a quarter and volumes an eighth.
_COVER = Sphere(3)
_LOG_VOLUME_RATIO = math.log(8)


def _ambient(q: Array, v: Array) -> Array:
    """The quaternion product q · (0, v)."""
    return jnp.concatenate([-dot(q[1:], v)[None], q[0] * v + jnp.cross(q[1:], v)])


def _body(q: Array, u: Array) -> Array:
    """The vector part of the quaternion product q* · u."""
    return q[0] * u[1:] - u[0] * q[1:] - jnp.cross(q[1:], u[1:])


def _lifts(q: Array) -> Array:
    return jnp.stack([q, -q])


class SO3(Manifold):
    """Unit quaternions (w, x, y, z), with q and −q one point and distance the rotation angle.

    Tangents are rotation vectors in the body frame.
    """

    dim: int = eqx.field(static=True, default=3, init=False)

    @property
    def size(self) -> int:
        return 4

    @property
    def tangent_size(self) -> int:
        return 3

    @property
    def log_volume(self) -> float:
        return math.log(8 * math.pi**2)

    @property
    def measure(self) -> str:
        return "Haar measure on SO(3), of total mass 8π²"

    def origin(self) -> Array:
        return jnp.array([1.0, 0.0, 0.0, 0.0])

    def point_from_numbers(self, numbers: np.ndarray) -> np.ndarray:
        return _COVER.point_from_numbers(numbers)

    def normalise(self, y: Array) -> Array:
        return _COVER.normalise(y)

    def exp(self, x: Array, v: Array) -> Array:
        cos, sinc = cos_sinc(dot(v, v) / 4)
        return self.normalise(cos * x + sinc * self.velocity(x, v))

    def log(self, x: Array, y: Array) -> Array:
        cosine, axis = self._relative(x, y)
        return 2 * arc_over_sine(cosine) * axis

    def transport(self, x: Array, y: Array, v: Array) -> Array:
        # In the body frame, a parallel vector turns back by half of the rotation.
        cosine, axis = self._relative(x, y)
        turned = jnp.cross(axis, v)
        return v - turned + jnp.cross(axis, turned) / (1 + cosine)

    def velocity(self, x: Array, v: Array) -> Array:
        return _ambient(x, v) / 2

    def ricci(self, x: Array, v: Array) -> Array:
        return v / 2

    def embed(self, x: Array) -> Array:
        """The rotation matrix, row by row, over √2."""
        axes = jnp.eye(3, dtype=x.dtype)
        turned = jnp.cross(x[1:], axes)
        images = axes + 2 * (x[0] * turned + jnp.cross(x[1:], turned))
        return images.T.ravel() / math.sqrt(2)

    def uniform(self, key: Array) -> Array:
        return _COVER.uniform(key)

    def log_exp_jacobian(self, v: Array) -> Array:
        return _COVER.log_exp_jacobian(v / 2)

    def wrapped_log_density(self, mean: Array, scale: ArrayLike, x: Array) -> Array:
        terms = jax.vmap(lambda lift: _COVER.wrapped_log_density(mean, scale / 2, lift))(_lifts(x))
        return jax.nn.logsumexp(terms) - _LOG_VOLUME_RATIO

    def log_heat_kernel(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        return jax.nn.logsumexp(self._lift_kernels(x, y, variance)) - _LOG_VOLUME_RATIO

    def heat_score(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        shares = jax.nn.softmax(self._lift_kernels(x, y, variance))
        scores = jax.vmap(lambda lift: _COVER.heat_score(x, lift, variance / 4))(_lifts(y))
        return _body(x, jnp.sum(shares[:, None] * scores, axis=0)) / 2

    def draw_bridge(self, key: Array, legs: Legs, sign: Array) -> tuple[Array, Array]:
        draws = jax.random.normal(key, (4,), legs.near.dtype)
        share = jax.nn.softmax(self._lift_kernels(legs.near, legs.far, legs.total))[0]
        keep = (uniform_from_normal(draws[3]) < share) | (share == 1)
        far = jnp.where(keep, legs.far, -legs.far)
        lifted = Legs(legs.near, far, legs.near_variance / 4, legs.far_variance / 4)
        return _COVER.bridge_from_noise(lifted, _ambient(legs.near, sign * draws[:3]))

    def _lift_kernels(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        return jax.vmap(lambda lift: _COVER.log_heat_kernel(x, lift, variance / 4))(_lifts(y))

    def _relative(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The scalar and vector parts of x* · y, for the sign of y that is nearer to x."""
        cosine = dot(x, y)
        sign = jnp.where(cosine < 0, -1.0, 1.0)
        return sign * cosine, _body(x, sign * y - x)
