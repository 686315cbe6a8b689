"""What a network is, and the noise level that stands in for its time."""

from __future__ import annotations

from typing import Protocol

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array


class Network(Protocol):
    """An Equinox module from a point and a noise level in [0, 1] to a vector of order one."""

    def __call__(self, point: Array, level: Array) -> Array: ...


class Levels(eqx.Module):
    """The noise level of one direction: 1 where it starts and 0 where it arrives.

    It is logarithmic in the variance that remains, down to `floor`, the squared length of the
    finest feature of the law at the far end: each octave of detail gets an equal share.
    """

    total: Array
    floor: Array

    @property
    def span(self) -> Array:
        """The e-folds of variance between the two ends."""
        return jnp.log1p(self.total / self.floor)

    def level(self, remaining: Array) -> Array:
        return jnp.log1p(remaining / self.floor) / self.span

    def remaining(self, level: Array) -> Array:
        return self.floor * jnp.expm1(level * self.span)

    def blur(self, remaining: Array) -> Array:
        """The length over which the drift varies."""
        return jnp.sqrt(remaining + self.floor)
