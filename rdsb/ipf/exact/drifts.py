"""The drifts of a grid solution: gradients of its log-potentials, as splines in space and time."""

import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit, logit

from rdsb.errors import NumericalError
from rdsb.geometry.base import Manifold
from rdsb.geometry.quadrature import Chart, Quadrature
from rdsb.ipf.exact.solution import ExactSolution, checked_grid

_RUNG = 0.35  # the step of the ladder, in log odds
_LOWEST = 0.25  # the lowest variance on it, in squared cell sides


class _Ladder(NamedTuple):
    """Remaining variances r, evenly spaced in log(r / (ceiling − r)).

    They crowd at the far end, where the drift sharpens, and at the near end, where the ridges
    that part the paths sweep through them at speed.
    """

    lowest: float
    highest: float
    ceiling: float

    @classmethod
    def up_to(cls, variance: float, grid: Quadrature) -> "_Ladder":
        crossing = variance * grid.spacing / math.pi  # the fastest paths cross a cell in this
        return cls(min(_LOWEST * grid.spacing**2, variance), variance, variance + crossing)

    def variances(self) -> np.ndarray:
        """The rungs, with two more at each end for the spline."""
        first, last = logit(np.array([self.lowest, self.highest]) / self.ceiling)
        rungs = np.arange(-2, math.ceil((last - first) / _RUNG) + 3)
        return self.ceiling * expit(first + _RUNG * rungs)

    def rung(self, remaining: jax.Array) -> jax.Array:
        remaining = jnp.clip(remaining, self.lowest, self.highest)
        first = float(logit(self.lowest / self.ceiling))
        return (jnp.log(remaining / (self.ceiling - remaining)) - first) / _RUNG


class GridDrift(eqx.Module):
    """∇ log of a potential carried back by the heat flow: a drift per unit variance.

    The table holds gradients, not potentials, as these have no singularity where the chart has
    one. Its quadratic spline makes the drift differentiable in both arguments.
    """

    table: jax.Array  # [rungs + 2, R + 2, C + 2, tangent_size] spline coefficients
    manifold: Manifold
    chart: Chart = eqx.field(static=True)
    ladder: _Ladder = eqx.field(static=True)

    def __call__(self, x: jax.Array, remaining: jax.Array) -> jax.Array:
        cells = np.array(self.table.shape[:3]) - 2
        rung = self.ladder.rung(remaining) + 0.5
        position = jnp.append(rung, self.chart(x) * cells[1:].astype(x.dtype))
        corner = jnp.clip(jnp.floor(position), 0, cells.astype(x.dtype) - 1)
        within = position - corner
        time, row, column = jnp.stack(
            [(1 - within) ** 2 / 2, 0.5 + within * (1 - within), within**2 / 2], -1
        )
        weights = time[:, None, None] * row[None, :, None] * column[None, None, :]
        start = jnp.append(corner, 0).astype(int)
        patch = jax.lax.dynamic_slice(self.table, start, (3, 3, 3, self.table.shape[-1]))
        return self.manifold.project(x, (weights[..., None] * patch).sum((0, 1, 2)))


def grid_drifts(solution: ExactSolution) -> tuple[GridDrift, GridDrift]:
    """The forward and the backward drift, each a function of (x, variance left to its far end)."""
    if not solution.converged:
        raise NumericalError(
            "Sinkhorn on the grid did not converge: the variance is too small for marginals this "
            "far apart. Raise time.volatility, or choose another ipf.method."
        )
    manifold, grid = solution.heat.manifold, solution.grid
    ladder = _Ladder.up_to(solution.variance, grid)
    forward, backward = [], []
    for variance in ladder.variances():
        flow = solution.heat.flow(variance)
        forward.append(_gradient_spline(grid, flow(solution.end)))
        backward.append(_gradient_spline(grid, flow(solution.start)))
    return (
        GridDrift(_time_spline(forward), manifold, grid.chart, ladder),
        GridDrift(_time_spline(backward), manifold, grid.chart, ladder),
    )


def blank_grid_drifts(
    manifold: Manifold, variance: float, rows: int
) -> tuple[GridDrift, GridDrift]:
    """Zero drifts with the structure of `grid_drifts`, to load weights into."""
    grid = checked_grid(manifold, rows)
    ladder = _Ladder.up_to(variance, grid)
    levels = [_gradient_spline(grid, np.zeros_like(grid.areas))] * len(ladder.variances())
    blank = GridDrift(_time_spline(levels), manifold, grid.chart, ladder)
    return blank, blank


def _time_spline(levels: list[np.ndarray]) -> jax.Array:
    """Coefficients, sharpened by as much as the spline will blur them."""
    values = np.stack(levels)
    return jnp.asarray(values[1:-1] - np.diff(values, 2, axis=0) / 8)


def _gradient_spline(grid: Quadrature, potential: np.ndarray) -> np.ndarray:
    around = grid.surround(potential)
    slopes = np.stack([around[2:, 1:-1] - around[:-2, 1:-1], around[1:-1, 2:] - around[1:-1, :-2]])
    return grid.surround((slopes[..., None] / 2 * grid.index_gradients).sum(0))
