"""A learned step of a coarse time grid: a mixture of Gaussians in the tangent space."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from rdsb.networks.drift import Scaled


class StepLaw(NamedTuple):
    """One row for each component, whose covariance is scale² I + stretch stretchᵀ."""

    logits: Array
    log_scales: Array
    means: Array
    stretches: Array

    def log_density(self, step: Array, dim: int) -> Array:
        """Up to a constant, at a tangent vector of a manifold of dimension `dim`."""
        inverse_scales = jnp.exp(-self.log_scales)[:, None]
        gap, stretch = (step - self.means) * inverse_scales, self.stretches * inverse_scales
        growth = 1 + (stretch**2).sum(-1)
        squared = (gap**2).sum(-1) - (gap * stretch).sum(-1) ** 2 / growth
        components = -0.5 * (squared + jnp.log(growth)) - dim * self.log_scales
        return jax.nn.logsumexp(components + self.logits) - jax.nn.logsumexp(self.logits)

    def draw(self, normals: Array) -> Array:
        """A step, not yet projected, from tangent_size + 2 standard normal numbers."""
        shares = jnp.cumsum(jax.nn.softmax(self.logits))[:-1]
        pick = (shares < jax.scipy.special.ndtr(normals[0])).sum()
        steps = (
            self.means
            + self.stretches * normals[1]
            + jnp.exp(self.log_scales)[:, None] * normals[2:]
        )
        return jnp.where((jnp.arange(len(steps)) == pick)[:, None], steps, 0).sum(0)


class Transition(Scaled):
    """The law of the step from a node of the grid that it was trained for."""

    @staticmethod
    def outputs(tangent_size: int, components: int) -> int:
        return components * (2 + 2 * tangent_size)

    def __call__(self, point: Array, remaining: Array, variance: Array) -> StepLaw:
        size = self.manifold.tangent_size
        output = self.output(point, remaining).reshape(-1, 2 + 2 * size)
        project = jax.vmap(self.manifold.project, (None, 0))
        length = jnp.sqrt(variance)
        return StepLaw(
            logits=output[:, -1],
            log_scales=jnp.log(length) + 4 * jnp.tanh(output[:, -2] / 4) - 0.2,
            means=variance * self.gain(remaining) * project(point, output[:, :size]),
            stretches=length * project(point, output[:, size : 2 * size]),
        )
