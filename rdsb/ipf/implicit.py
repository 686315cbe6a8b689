"""`implicit`: the paper's IPF, with the loss E[½‖f + b‖² + div b]."""

from __future__ import annotations

from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from rdsb.geometry.numerics import dot
from rdsb.ipf.reversal import Reversal, ReversalMethod
from rdsb.networks.drift import Drift
from rdsb.sde.clock import Steps
from rdsb.sde.terms import TotalDrift


class ImplicitLoss(Reversal):
    hutchinson: bool = eqx.field(static=True)

    def loss(
        self, model: Drift, key: PRNGKeyArray, index: Array, fraction: Array, sign: Array
    ) -> Array:
        reference, manifold = self.opposite.reference, model.manifold
        start, (elapsed, remaining, variances), share = self.pick(index, fraction)
        # A part of a step, so that the likelihood ODE finds the drift trained between nodes too.
        part = (1 - share) * variances
        noise_key, probe_key = jax.random.split(key)
        carried = part * self.opposite(start, remaining)
        noise = jnp.sqrt(part) * manifold.noise(noise_key, start)
        point = manifold.exp(start, carried + sign * noise)
        probe = manifold.noise(probe_key, point) if self.hutchinson else None
        own, divergence = manifold.divergence(lambda x: model(x, elapsed + part), point, probe)
        others = reference.drift(point) + self.opposite(point, jnp.maximum(remaining - part, 0))
        return variances * (dot(own, own / 2 + others) + divergence)


@dataclass(eq=False)
class Implicit(ReversalMethod):
    hutchinson: bool = False

    def reversal(self, opposite: TotalDrift, paths: Array, steps: Steps) -> Reversal:
        return ImplicitLoss(opposite, paths, steps, self.hutchinson)
