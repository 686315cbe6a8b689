"""Diffrax terms for a batch of points on a manifold. Their products are tangent vectors.

The solve's time counts the nodes of the grid, so it is exact in float32 however crowded they are.
"""

from __future__ import annotations

from typing import Any

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from rdsb.geometry.base import Manifold
from rdsb.networks.drift import Field
from rdsb.networks.transition import StepLaw, Transition
from rdsb.sde.clock import Steps
from rdsb.sde.reference import Reference


class TotalDrift(eqx.Module):
    """The reference's drift plus what a direction has learned, if anything."""

    reference: Reference
    learned: Field | None

    def __call__(self, point: Array, remaining: Array) -> Array:
        drift = self.reference.drift(point)
        return drift if self.learned is None else drift + self.learned(point, remaining)


def _variance(steps: Steps, t0: Any, t1: Any) -> Array:
    """The variance of a stretch of time within one step."""
    return (t1 - t0) * jnp.asarray(steps.variances)[jnp.asarray(t0, int)]


def _normals(key: PRNGKeyArray, t0: Any, shape: tuple[int, ...]) -> Array:
    """Noise keyed by the half step, which is far faster than a Brownian tree."""
    return jax.random.normal(jax.random.fold_in(key, jnp.asarray(2 * t0, int)), shape)


class DriftTerm(diffrax.AbstractTerm):
    drift: Field
    steps: Steps

    def vf(self, t: Any, y: Array, args: Any) -> Array:
        node = jnp.floor(t)
        remaining = jnp.asarray(self.steps.remaining)[node.astype(int)]
        return jax.vmap(self.drift, (0, None))(y, remaining - _variance(self.steps, node, t))

    def contr(self, t0: Any, t1: Any, **kwargs: Any) -> Array:
        return _variance(self.steps, t0, t1)

    def prod(self, vf: Array, control: Array) -> Array:
        return vf * control


class NoiseTerm(diffrax.AbstractTerm):
    """Standard noise in the tangent space; its vector field is the points that name that space."""

    manifold: Manifold = eqx.field(static=True)
    steps: Steps
    key: PRNGKeyArray
    count: int = eqx.field(static=True)

    def vf(self, t: Any, y: Array, args: Any) -> Array:
        return y

    def contr(self, t0: Any, t1: Any, **kwargs: Any) -> Array:
        normals = _normals(self.key, t0, (self.count, self.manifold.tangent_size))
        return jnp.sqrt(_variance(self.steps, t0, t1)) * normals

    def prod(self, vf: Array, control: Array) -> Array:
        return jax.vmap(self.manifold.project)(vf, control)


class TransitionTerm(diffrax.AbstractTerm):
    """A learned step, which stands for both drift and noise."""

    transition: Transition
    steps: Steps
    key: PRNGKeyArray
    count: int = eqx.field(static=True)

    def vf(self, t: Any, y: Array, args: Any) -> tuple[Array, Array, StepLaw]:
        remaining = jnp.asarray(self.steps.remaining)[jnp.asarray(t, int)]
        variance = _variance(self.steps, t, t + 1)
        return y, *jax.vmap(self.transition, (0, None, None))(y, remaining, variance)

    def contr(self, t0: Any, t1: Any, **kwargs: Any) -> Array:
        return _normals(self.key, t0, (self.count, self.transition.manifold.tangent_size + 2))

    def prod(self, vf: tuple[Array, Array, StepLaw], control: Array) -> Array:
        (points, anchors, laws), manifold = vf, self.transition.manifold
        steps = jax.vmap(manifold.project)(anchors, jax.vmap(StepLaw.draw)(laws, control))
        if self.transition.zoom is None:
            return steps
        return jax.vmap(manifold.log)(points, jax.vmap(manifold.exp)(anchors, steps))
