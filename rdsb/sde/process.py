"""The Schrödinger problem: a reference process, its clock and the laws at its two ends."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from rdsb.geometry.base import Manifold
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

    @property
    def manifold(self) -> Manifold:
        return self.reference.manifold

    def origin(self, direction: Direction) -> Marginal:
        return self.data if direction == "forward" else self.prior
