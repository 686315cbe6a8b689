"""The Schrödinger problem: a reference process, its clock and the laws at its two ends."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from rdsb.geometry.base import Manifold
from rdsb.geometry.scaling import Scaling
from rdsb.marginals.base import Marginal
from rdsb.sde.clock import Clock, Direction
from rdsb.sde.reference import Reference

SolverName = Literal["walk", "midpoint", "learned"]


@dataclass(frozen=True, eq=False)
class Process:
    reference: Reference
    clock: Clock
    data: Marginal
    prior: Marginal
    steps: int
    solver: SolverName
    precision: str
    scaling: Scaling  # from the coordinates of all the above to the user's

    @property
    def manifold(self) -> Manifold:
        return self.reference.manifold

    @property
    def overflow_advice(self) -> str:
        """A sentence for an error about numbers that are not finite, if precision may be why."""
        grows = not (self.scaling.factors.is_compact | self.scaling.factors.is_line).all()
        if grows and self.precision == "float32":
            return 'Far from the origin float32 fails, so first try precision = "float64". '
        return ""

    def origin(self, direction: Direction) -> Marginal:
        return self.data if direction == "forward" else self.prior
