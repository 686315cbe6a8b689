"""One compiled Diffrax solve for a batch of paths."""

from __future__ import annotations

from typing import Any

import diffrax
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from rdsb import runtime
from rdsb.geometry.base import Manifold
from rdsb.networks.drift import Field
from rdsb.networks.transition import Transition
from rdsb.sde.clock import Steps
from rdsb.sde.midpoint import GeodesicMidpoint
from rdsb.sde.process import SolverName
from rdsb.sde.solver import UnitSteps
from rdsb.sde.terms import DriftTerm, NoiseTerm, TransitionTerm
from rdsb.sde.walk import GeodesicWalk


@runtime.hot_jit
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
    """The paths [count, nodes, size] from `start`, at the grid's `nodes`, which rise from 0."""
    start, key = jnp.asarray(start), jax.random.fold_in(key, chunk)
    terms: diffrax.AbstractTerm
    if isinstance(model, Transition):
        terms = TransitionTerm(model, steps, key, len(start))
    else:
        noise = NoiseTerm(manifold, steps, key, len(start))
        terms = diffrax.MultiTerm(DriftTerm(model, steps), noise)
    stepper = GeodesicMidpoint(manifold) if solver == "midpoint" else GeodesicWalk(manifold)

    # One solve from each frame to the next: Diffrax checks times to save at in a host callback.
    def advance(carry: tuple[Array, Any], span: tuple[Array, Array]) -> tuple[Any, Array]:
        solution = diffrax.diffeqsolve(
            terms,
            stepper,
            *span,
            dt0=None,
            y0=carry[0],
            solver_state=carry[1],
            saveat=diffrax.SaveAt(t1=True, solver_state=True),
            stepsize_controller=UnitSteps(),
            adjoint=diffrax.ForwardMode(),
            max_steps=len(steps.variances),
            throw=False,
        )
        return (solution.ys[0], solution.solver_state), solution.ys[0]

    times = jnp.asarray(nodes, start.dtype)
    first = start, stepper.init(terms, times[0], times[-1], start, None)
    _, frames = jax.lax.scan(advance, first, (times[:-1], times[1:]))
    return jnp.concatenate([start[:, None], jnp.swapaxes(frames, 0, 1)], axis=1)
