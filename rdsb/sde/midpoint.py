"""A splitting solver of weak order 2 that evaluates the drift once a step."""

from __future__ import annotations

from typing import Any, ClassVar

import diffrax
import jax
import jax.numpy as jnp
from jaxtyping import Array

from rdsb.sde.solver import ManifoldSolver


class GeodesicMidpoint(ManifoldSolver):
    """Half the noise, the drift by the geodesic midpoint rule, then the other half.

    The last step's drift, carried as the solver's state, predicts the midpoint.
    """

    term_structure: ClassVar = diffrax.MultiTerm[tuple[diffrax.AbstractTerm, diffrax.AbstractTerm]]

    def order(self, terms: Any) -> int:
        return 2

    def init(self, terms: Any, t0: Any, t1: Any, y0: Array, args: Any) -> Array:
        return jnp.zeros((len(y0), self.manifold.tangent_size), y0.dtype)

    def step(
        self, terms: Any, t0: Any, t1: Any, y0: Array, args: Any, solver_state: Any, made_jump: Any
    ) -> Any:
        drift, noise = terms.terms
        middle, variance = (t0 + t1) / 2, drift.contr(t0, t1)
        transport = jax.vmap(self.manifold.transport)

        def diffuse(points: Array, start: Any, stop: Any) -> Array:
            # A geodesic step spreads too fast where the curvature is positive.
            step = noise.vf_prod(start, points, args, noise.contr(start, stop))
            excess = variance / 24 * jax.vmap(self.manifold.ricci)(points, step)
            return self.move(points, step - excess)

        shaken = diffuse(y0, t0, middle)
        guess = variance / 2 * jax.vmap(self.manifold.project)(shaken, solver_state)
        midpoint = self.move(shaken, guess)
        velocity = drift.vf(middle, midpoint, args)
        carried = self.move(midpoint, variance * velocity - transport(shaken, midpoint, guess))
        y1 = diffuse(carried, middle, t1)
        return y1, None, {"y0": y0, "y1": y1}, velocity, diffrax.RESULTS.successful
