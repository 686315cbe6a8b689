"""A view that closes in on a marginal as the noise falls, for one far narrower than the noise.

While the noise is wider than the marginal, the marginal looks like a normal law, for which the
drift and the steps are known. The network learns only the rest, at the scale that matters then.
"""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.geometry.factors import Factors

REACH = 8.0  # widths, at which the view of a narrow factor saturates


class Zoom(eqx.Module):
    manifold: Manifold = eqx.field(static=True)
    centre: Array
    variances: Array  # [factors], per dimension: the marginal's if narrow, else that of all paths
    is_narrow: Array  # [factors]

    def view(self, point: Array, blur: Array) -> Array:
        """Coordinates of order one where paths are, when noise of length `blur` remains."""
        manifold, factors = self.manifold, Factors.of(self.manifold)
        centre, variances, is_narrow = jax.lax.stop_gradient(self._arrays)
        # The logarithm is true to distances far out, but on a compact factor it is not smooth.
        offset, owners = manifold.embed(point) - manifold.embed(centre), factors.of_feature
        if not factors.is_compact.all():
            near, far = factors.is_compact[owners], ~factors.is_compact[factors.of_tangent]
            offset = jnp.concatenate([offset[near], manifold.log(centre, point)[far]])
            owners = jnp.concatenate([owners[near], factors.of_tangent[far]])  # type: ignore[assignment]
        seen = offset * jax.lax.rsqrt(variances + is_narrow * blur**2)[owners]
        return seen * jax.lax.rsqrt(1 + is_narrow[owners] * (seen / REACH) ** 2)

    def pull(self, point: Array, remaining: Array) -> Array:
        """The drift towards a normal law on the narrow factors."""
        manifold, factors = self.manifold, Factors.of(self.manifold)
        centre, variances, is_narrow = jax.lax.stop_gradient(self._arrays)

        def nearness(x: Array) -> Array:
            return -jnp.sum((manifold.embed(x) - manifold.embed(centre)) ** 2) / 2

        towards = manifold.gradient(nearness, point)
        if not factors.is_compact.all():
            on_compact = factors.is_compact[factors.of_tangent]
            towards = jnp.where(on_compact, towards, manifold.log(point, centre))
        return (is_narrow / (remaining + variances))[factors.of_tangent] * towards

    def step(self, point: Array, remaining: Array, variance: Array) -> tuple[Array, Array]:
        """Where that drift leads in a step, and the share of its noise left on each axis."""
        centre, variances, is_narrow = jax.lax.stop_gradient(self._arrays)
        left = (jnp.maximum(remaining - variance, 0) + variances) / (remaining + variances)
        shares = jnp.where(is_narrow, left, 1)[Factors.of(self.manifold).of_tangent]
        return self.manifold.exp(centre, shares * self.manifold.log(centre, point)), shares

    @property
    def _arrays(self) -> tuple[Array, Array, Array]:
        return self.centre, self.variances, self.is_narrow
