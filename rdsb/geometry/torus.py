"""The flat torus, whose heat kernel is a sum of Gaussians over windings, axis by axis."""

import itertools
import math
from typing import TYPE_CHECKING

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rdsb.geometry.base import Legs, Manifold
from rdsb.geometry.numerics import TWO_PI, flat_log_kernel, signed_angle, uniform_from_normal

if TYPE_CHECKING:
    from rdsb.geometry.quadrature import Quadrature


def _mixing_variance(like: Array) -> float:
    """The variance from which the circle's kernel, 1 + 2e^(−t/2) cos θ + …, rounds to uniform."""
    return -2 * math.log(jnp.finfo(like.dtype).eps)


def _winding_weights(offset: Array, variance: Array, largest: float) -> dict[int, Array]:
    """The Gaussian at `offset + 2πn` over that at `offset` in [−π, π], for each n that counts.

    `largest` bounds the variance. Successive ratios are geometric, so two exponentials give all.
    """
    turns = round(math.sqrt(largest * _mixing_variance(offset)) / TWO_PI)
    # Rounding can leave the offset just past π, which a tiny variance would blow up.
    offset = offset + jax.lax.stop_gradient(jnp.clip(offset, -math.pi, math.pi) - offset)
    ratios = {side: jnp.exp(-TWO_PI * (math.pi + side * offset) / variance) for side in (1, -1)}
    decay = ratios[1] * ratios[-1]
    weights = {0: jnp.ones_like(offset)}
    for side, ratio in ratios.items():
        for turn in range(turns):
            weights[side * (turn + 1)] = weights[side * turn] * ratio
            ratio = ratio * decay
    return weights


def unwind(offset: Array, variance: Array) -> tuple[Array, Array, Array]:
    """What a centred Gaussian on a line was, given that it wrapped to `offset`, axis by axis.

    Its mean and variance, and the log of its density summed over windings, times √(2π variance).
    """
    offset = signed_angle(offset)
    weights = _winding_weights(offset, variance, _mixing_variance(offset))
    total, first, second = (
        jnp.asarray(sum(turn**power * weight for turn, weight in weights.items()))
        for power in range(3)
    )
    spread = TWO_PI**2 * (second / total - (first / total) ** 2)
    return offset + TWO_PI * first / total, spread, jnp.log(total) - offset**2 / variance / 2


def angle_bridge_step(offset: Array, legs: Legs, noise: Array, selector: Array) -> Array:
    """An exact step from the near end of a bridge on circles, whose far end is `offset` away.

    `noise` and `selector` are standard normal; the latter picks the winding.
    """
    mixed = _mixing_variance(offset)
    legs = legs.capped(mixed)
    weights = _winding_weights(offset, legs.total, 2 * mixed)
    *thresholds, total = itertools.accumulate(weights[turn] for turn in sorted(weights))
    level = total * uniform_from_normal(selector)
    winding = min(weights) + sum(
        # Comparing strictly below winding 0 and loosely above never picks a weight of zero.
        jnp.where(level >= threshold if turn < 0 else level > threshold, 1.0, 0.0)
        for turn, threshold in zip(sorted(weights), thresholds, strict=False)
    )
    return legs.fraction * (offset + TWO_PI * winding) + jnp.sqrt(legs.variance) * noise


class Torus(Manifold):
    """Angles in [0, 2π) on each axis."""

    dim: int = eqx.field(static=True)

    @property
    def circles(self) -> np.ndarray:
        return np.ones(self.dim, bool)

    @property
    def log_volume(self) -> float:
        return self.dim * math.log(TWO_PI)

    @property
    def measure(self) -> str:
        return f"Lebesgue measure on [0, 2π)^{self.dim}, angles in radians"

    def origin(self) -> Array:
        return jnp.zeros(self.dim)

    def point_from_numbers(self, numbers: np.ndarray) -> np.ndarray:
        return numbers % TWO_PI % TWO_PI  # The first remainder can round up to 2π.

    def normalise(self, y: Array) -> Array:
        wrapped = y - TWO_PI * jnp.floor(y / TWO_PI)
        # Rounding can leave the seam just outside the range: put it at 0, keeping the derivative.
        outside = (wrapped < 0) | (wrapped >= TWO_PI)
        return wrapped - jax.lax.stop_gradient(jnp.where(outside, wrapped, 0.0))

    def exp(self, x: Array, v: Array) -> Array:
        return self.normalise(x + v)

    def log(self, x: Array, y: Array) -> Array:
        return signed_angle(y - x)

    def transport(self, x: Array, y: Array, v: Array) -> Array:
        return v

    def embed(self, x: Array) -> Array:
        return jnp.concatenate([jnp.cos(x), jnp.sin(x)])

    def uniform(self, key: Array) -> Array:
        return self.normalise(TWO_PI * jax.random.uniform(key, (self.dim,)))

    def log_exp_jacobian(self, v: Array) -> Array:
        return jnp.zeros((), v.dtype)

    def wrapped_log_density(self, mean: Array, scale: ArrayLike, x: Array) -> Array:
        return self.log_heat_kernel(mean, x, jnp.square(scale))

    def log_heat_kernel(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        offset, variance, weights = self._windings(x, y, variance)
        return jnp.sum(flat_log_kernel(offset**2, variance, 1) + jnp.log(sum(weights.values())))

    def heat_score(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        offset, variance, weights = self._windings(x, y, variance)
        winding = sum(turn * weight for turn, weight in weights.items()) / sum(weights.values())
        return (offset + TWO_PI * winding) / variance

    def draw_bridge(self, key: Array, legs: Legs, sign: Array) -> tuple[Array, Array]:
        noise, selector = jax.random.normal(key, (2, self.dim), legs.near.dtype)
        step = angle_bridge_step(self.log(legs.near, legs.far), legs, sign * noise, selector)
        return self.exp(legs.near, step), jnp.ones((), step.dtype)

    def quadrature(self, rows: int) -> "Quadrature | None":
        from rdsb.geometry.quadrature import torus_quadrature

        return torus_quadrature(self.dim, rows) if self.dim <= 2 else None

    def _windings(
        self, x: Array, y: Array, variance: ArrayLike
    ) -> tuple[Array, Array, dict[int, Array]]:
        offset = self.log(x, y)
        mixed = _mixing_variance(offset)
        variance = jnp.minimum(variance, mixed)
        return offset, variance, _winding_weights(offset, variance, mixed)
