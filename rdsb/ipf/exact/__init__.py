"""The exact bridge of Brownian motion, by Sinkhorn on a grid."""

from rdsb.ipf.exact.drifts import GridDrift, blank_grid_drifts, grid_drifts
from rdsb.ipf.exact.solution import ExactSolution, checked_grid, exact_rows, solve_exact

__all__ = [
    "ExactSolution",
    "GridDrift",
    "blank_grid_drifts",
    "checked_grid",
    "exact_rows",
    "grid_drifts",
    "solve_exact",
]
