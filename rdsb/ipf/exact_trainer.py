"""`exact`: Sinkhorn on a grid in place of training."""

from __future__ import annotations

from dataclasses import dataclass

from rdsb import runtime
from rdsb.errors import NumericalError
from rdsb.ipf.exact import blank_grid_drifts, grid_drifts, solve_exact
from rdsb.ipf.schedule import Block, Descent
from rdsb.ipf.trainer import DRIFT, OnSteps, Trainer, Tree
from rdsb.sde.bridge import Bridge
from rdsb.sde.clock import DIRECTIONS
from rdsb.sde.process import Process


@dataclass(eq=False)
class ExactTrainer(Trainer):
    process: Process
    rows: int
    tolerance: float

    blocks = (Block(1, DIRECTIONS, Descent(1, 0.0, 0.0, False), 0, 1, ends_iteration=True),)

    def blank_weights(self) -> Tree:
        drifts = blank_grid_drifts(self.process.manifold, self.process.clock.total, self.rows)
        return {DRIFT: dict(zip(DIRECTIONS, drifts, strict=True))}

    def continued(self, weights: Tree) -> Tree:
        return weights

    def advance(self, state: Tree, index: int, on_steps: OnSteps) -> tuple[Tree, dict[str, float]]:
        process = self.process
        with runtime.precision(process.precision):
            solution = solve_exact(
                process.manifold, process.data, process.prior, process.clock.total, self.rows
            )
            if solution is None:
                raise NumericalError(
                    f"a grid of {self.rows} rows misses some of a marginal's mass: raise "
                    'ipf.cells, or use ipf.method = "auto"'
                )
            drifts = grid_drifts(solution)
        on_steps(1)
        return {DRIFT: dict(zip(DIRECTIONS, drifts, strict=True))}, {}

    def weights(self, state: Tree) -> Tree:
        return state

    def bridge(self, weights: Tree) -> Bridge:
        return Bridge(self.process, weights[DRIFT], tolerance=self.tolerance)
