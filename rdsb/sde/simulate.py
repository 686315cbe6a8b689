"""One compiled Diffrax solve for a batch of paths."""

from __future__ import annotations

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from rdsb.geometry.base import Manifold
from rdsb.networks.drift import Field
from rdsb.networks.transition import Transition
from rdsb.sde.clock import Steps
from rdsb.sde.midpoint import GeodesicMidpoint
from rdsb.sde.process import SolverName
from rdsb.sde.solver import UnitSteps
from rdsb.sde.terms import DriftTerm, NoiseTerm, TransitionTerm
from rdsb.sde.walk import GeodesicWalk


@eqx.filter_jit
def simulate(
    manifold: Manifold,
    model: Field | Transition,
    solver: SolverName,
    steps: Steps,
    nodes: ArrayLike,
    start: ArrayLike,
    key: PRNGKeyArray,
    chunk: ArrayLike = 0,
) -> Array:
    """The paths [count, nodes, size] from `start`, at the given rising nodes of the grid."""
    start, key = jnp.asarray(start), jax.random.fold_in(key, chunk)
    terms: diffrax.AbstractTerm
    if isinstance(model, Transition):
        terms = TransitionTerm(model, steps, key, len(start))
    else:
        noise = NoiseTerm(manifold, steps, key, len(start))
        terms = diffrax.MultiTerm(DriftTerm(model, steps), noise)
    solution = diffrax.diffeqsolve(
        terms,
        GeodesicMidpoint(manifold) if solver == "midpoint" else GeodesicWalk(manifold),
        t0=0.0,
        t1=float(len(steps.variances)),
        dt0=None,
        y0=start,
        saveat=diffrax.SaveAt(ts=jnp.asarray(nodes, start.dtype)),
        stepsize_controller=UnitSteps(),
        adjoint=diffrax.ForwardMode(),
        max_steps=len(steps.variances),
        throw=False,
    )
    return jnp.swapaxes(solution.ys, 0, 1)
