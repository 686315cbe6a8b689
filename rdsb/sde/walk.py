"""The geodesic random walk, of weak order 1. In flat space it is Euler-Maruyama."""

from __future__ import annotations

from typing import Any, ClassVar

import diffrax
from jaxtyping import Array

from rdsb.sde.solver import ManifoldSolver


class GeodesicWalk(ManifoldSolver):
    """x ← exp_x(h·drift + √h·ξ), or the exponential of whatever else the terms add up to."""

    term_structure: ClassVar = diffrax.AbstractTerm

    def order(self, terms: Any) -> int:
        return 1

    def init(self, terms: Any, t0: Any, t1: Any, y0: Array, args: Any) -> None:
        return None

    def step(
        self, terms: Any, t0: Any, t1: Any, y0: Array, args: Any, solver_state: Any, made_jump: Any
    ) -> Any:
        y1 = self.move(y0, terms.vf_prod(t0, y0, args, terms.contr(t0, t1)))
        return y1, None, {"y0": y0, "y1": y1}, None, diffrax.RESULTS.successful
