"""What a network is, and the noise level that stands in for its time."""

from __future__ import annotations

from typing import Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike


class Network(Protocol):
    """An Equinox module from a point and a noise level in [0, 1] to a vector of order one."""

    def __call__(self, point: Array, level: Array) -> Array: ...


class Levels(eqx.Module):
    """The noise level of one direction: 1 where it starts and 0 where it arrives.

    It is logarithmic in the variance that remains, down to `floor`, the squared length of the
    finest feature of the law at the far end: each octave of detail gets an equal share.
    """

    total: ArrayLike
    floor: ArrayLike

    def _constants(self) -> tuple[Array, Array]:
        floor, total = jax.lax.stop_gradient((self.floor, self.total))
        return jnp.asarray(floor), jnp.log1p(total / floor)

    def level(self, remaining: Array) -> Array:
        floor, span = self._constants()
        return jnp.log1p(remaining / floor) / span

    def remaining(self, level: Array) -> Array:
        floor, span = self._constants()
        return floor * jnp.expm1(level * span)

    def blur(self, remaining: Array) -> Array:
        """The length over which the drift varies."""
        return jnp.sqrt(remaining + self._constants()[0])
