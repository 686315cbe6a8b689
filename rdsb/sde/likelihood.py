"""The probability-flow ODE, dX = ½(f − b) ds, which carries a point's density to the prior."""

from __future__ import annotations

from typing import Any

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rdsb import runtime
from rdsb.geometry.base import Manifold
from rdsb.networks.drift import Field

MAX_STEPS = 20_000


class Flow(eqx.Module):
    """The ODE in the time log((elapsed + data floor) / (remaining + prior floor)).

    Its state is the displacement in noise lengths and the change in log volume, so that one
    tolerance means the same at every scale. The reference's drift cancels in f − b.
    """

    manifold: Manifold = eqx.field(static=True)
    forward: Field | None
    backward: Field
    total: Array | np.ndarray
    data_floor: Array | np.ndarray
    prior_floor: Array | np.ndarray

    def span(self) -> tuple[Array, Array]:
        return (
            jnp.log(self.data_floor / (self.total + self.prior_floor)),
            jnp.log((self.total + self.data_floor) / self.prior_floor),
        )

    def padded(self, time: Array) -> tuple[Array, Array]:
        """The elapsed and the remaining variance, each with its floor."""
        whole = jnp.asarray(self.total + self.data_floor + self.prior_floor)
        return whole * jax.nn.sigmoid(time), whole * jax.nn.sigmoid(-time)

    def point(self, time: Array, state: Array, start: Array) -> Array:
        return self.manifold.normalise(start + jnp.sqrt(self.padded(time)[0]) * state[:-1])

    def __call__(self, time: Any, state: Array, start: Array) -> Array:
        before, after = self.padded(time)
        elapsed = jnp.maximum(before - self.data_floor, 0)
        remaining = jnp.maximum(after - self.prior_floor, 0)

        def field(x: Array) -> Array:
            forward = 0 if self.forward is None else self.forward(x, remaining)
            return (forward - self.backward(x, elapsed)) / 2

        point = self.point(time, state, start)
        tangent, divergence = self.manifold.divergence(field, point)
        moved = jnp.sqrt(before) * self.manifold.velocity(point, tangent) - state[:-1] / 2
        return after / (before + after) * jnp.append(moved, before * divergence)


@runtime.hot_jit
def carry_to_prior(
    flow: Flow, points: Array | np.ndarray, tolerance: Array | np.ndarray
) -> tuple[Array, Array]:
    """Where each point arrives, and its log density less the prior's there (NaN on failure)."""
    first, last = flow.span()

    def carry(start: Array) -> tuple[Array, Array]:
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(flow),
            diffrax.Bosh3(),
            first,
            last,
            dt0=None,  # Diffrax checks a given one in a host callback
            y0=jnp.zeros(len(start) + 1, start.dtype),
            args=start,
            stepsize_controller=diffrax.PIDController(rtol=0, atol=tolerance),
            adjoint=diffrax.ForwardMode(),
            max_steps=MAX_STEPS,
            throw=False,
        )
        state = solution.ys[-1]
        solved = solution.result == diffrax.RESULTS.successful
        return flow.point(last, state, start), jnp.where(solved, state[-1], jnp.nan)

    return jax.vmap(carry)(jnp.asarray(points))
