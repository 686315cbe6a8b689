"""A network as a vector field on the manifold."""

from __future__ import annotations

from typing import Protocol

import equinox as eqx
import jax
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.geometry.scaling import Scaling
from rdsb.networks.base import Levels, Network
from rdsb.networks.zoom import Zoom


class Field(Protocol):
    """A drift per unit variance, at one point, given the variance left before the far end."""

    def __call__(self, point: Array, remaining: Array, /) -> Array: ...


class Scaled(eqx.Module):
    """A network with the scales that keep its outputs of order one."""

    manifold: Manifold = eqx.field(static=True)
    network: Network
    levels: Levels
    speed: Array  # the distance between the marginals, per unit variance
    zoom: Zoom | None = None

    def gain(self, remaining: Array) -> Array:
        """The usual size of the drift."""
        return jax.lax.stop_gradient(1 / self.levels.blur(remaining) + self.speed)

    def output(self, point: Array, remaining: Array) -> Array:
        return self.network(point, jax.lax.stop_gradient(self.levels.level(remaining)))


class Drift(Scaled):
    """What a direction adds to the drift of the reference process."""

    def __call__(self, point: Array, remaining: Array) -> Array:
        drift = self.gain(remaining) * self.manifold.project(point, self.output(point, remaining))
        return drift if self.zoom is None else drift + self.zoom.pull(point, remaining)


class UserDrift(eqx.Module):
    """A drift of the model's coordinates, for points, variances and tangents in the user's."""

    drift: Field
    scaling: Scaling = eqx.field(static=True)

    def __call__(self, point: Array, remaining: Array) -> Array:
        scaling, square = self.scaling, self.scaling.length**2
        drift = self.drift(scaling.inward(point), remaining / square)
        return drift * (scaling.units[scaling.factors.of_tangent] / square)
