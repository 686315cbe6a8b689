"""A learned step of a coarse time grid: a mixture of Gaussians in the tangent space."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.geometry.torus import unwind
from rdsb.networks.drift import Scaled


class StepLaw(NamedTuple):
    """One row for each component, whose covariance is scale² diag(shares) + stretch stretchᵀ."""

    logits: Array
    log_scales: Array
    means: Array
    stretches: Array
    shares: Array | float = 1.0

    def log_density(self, step: Array, manifold: Manifold) -> Array:
        """Up to a constant, at a tangent vector.

        On circles it counts every winding, by Jensen's bound, which is exact without a stretch.
        """
        variances = jnp.exp(2 * self.log_scales)[:, None] * self.shares
        gap = step - self.means
        plain = gap, jnp.zeros_like(gap), -(gap**2) / variances / 2
        gap, spread, exponents = plain
        if manifold.circles.any():
            pairs = zip(unwind(gap, variances), plain, strict=True)
            gap, spread, exponents = (jnp.where(manifold.circles, *pair) for pair in pairs)
        pull = self.stretches / variances
        growth = 1 + (pull * self.stretches).sum(-1)
        along = ((gap * pull).sum(-1) ** 2 + (spread * pull**2).sum(-1)) / growth
        volumes = jnp.log(growth) / 2 + manifold.dim * self.log_scales
        components = exponents.sum(-1) + along / 2 - volumes
        return jax.nn.logsumexp(components + self.logits) - jax.nn.logsumexp(self.logits)

    def draw(self, normals: Array) -> Array:
        """A step, not yet projected, from tangent_size + 2 standard normal numbers."""
        shares = jnp.cumsum(jax.nn.softmax(self.logits))[:-1]
        pick = (shares < jax.scipy.special.ndtr(normals[0])).sum()
        steps = (
            self.means
            + self.stretches * normals[1]
            + jnp.exp(self.log_scales)[:, None] * jnp.sqrt(self.shares) * normals[2:]
        )
        return jnp.where((jnp.arange(len(steps)) == pick)[:, None], steps, 0).sum(0)


class Transition(Scaled):
    """The law of the step from a node of the grid that it was trained for."""

    @staticmethod
    def outputs(tangent_size: int, components: int) -> int:
        return components * (2 + 2 * tangent_size)

    def __call__(self, point: Array, remaining: Array, variance: Array) -> tuple[Array, StepLaw]:
        """The point in whose tangent space the step is taken, and its law there."""
        size = self.manifold.tangent_size
        output = self.output(point, remaining).reshape(-1, 2 + 2 * size)
        project = jax.vmap(self.manifold.project, (None, 0))
        anchor, shares = point, jnp.ones(1)
        if self.zoom is not None:
            anchor, shares = self.zoom.step(point, remaining, variance)
        length, gain = jnp.sqrt(variance), self.gain(remaining) * jnp.sqrt(shares)
        return anchor, StepLaw(
            logits=output[:, -1],
            log_scales=jnp.log(length) + 4 * jnp.tanh(output[:, -2] / 4) - 0.2,
            means=variance * gain * project(anchor, output[:, :size]),
            stretches=length * jnp.sqrt(shares) * project(anchor, output[:, size : 2 * size]),
            shares=shares,
        )
