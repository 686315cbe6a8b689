"""The drifts of a grid solution: gradients of its log-potentials, as splines in space and time."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from rdsb.errors import InputError, NumericalError
from rdsb.geometry.base import Manifold
from rdsb.geometry.quadrature import Chart, Quadrature
from rdsb.ipf.exact.solution import ExactSolution

_RUNG = 1.5  # the ratio of neighbouring variances on the ladder
_LOWEST = 0.25  # the lowest variance on it, in squared cell sides


class GridDrift(eqx.Module):
    """∇ log of a potential carried back by the heat flow: a drift per unit variance.

    The table holds gradients, not potentials, as these have no singularity where the chart has
    one. Its quadratic spline makes the drift differentiable in both arguments.
    """

    table: jax.Array  # [rungs + 2, R + 2, C + 2, tangent_size] spline coefficients
    manifold: Manifold
    chart: Chart = eqx.field(static=True)
    lowest: float = eqx.field(static=True)

    def __call__(self, x: jax.Array, remaining: jax.Array) -> jax.Array:
        cells = np.array(self.table.shape[:3]) - 2
        rung = jnp.log(jnp.maximum(remaining / self.lowest, 1)) / math.log(_RUNG) + 0.5
        position = jnp.append(rung, self.chart(x) * cells[1:].astype(x.dtype))
        corner = jnp.clip(jnp.floor(position), 0, cells.astype(x.dtype) - 1)
        within = jnp.clip(position - corner, -1, 2)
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
    grid = solution.grid
    forward, backward = [], []
    for variance in _ladder(grid, solution.variance):
        flow = solution.heat.flow(variance)
        forward.append(_gradient_spline(grid, flow(solution.end)))
        backward.append(_gradient_spline(grid, flow(solution.start)))
    manifold = solution.heat.manifold
    return _drift(manifold, grid, np.stack(forward)), _drift(manifold, grid, np.stack(backward))


def blank_grid_drifts(
    manifold: Manifold, variance: float, rows: int
) -> tuple[GridDrift, GridDrift]:
    """Zero drifts with the structure of `grid_drifts`, to load weights into."""
    grid = manifold.quadrature(rows)
    if grid is None:
        raise InputError(
            'ipf.method = "exact" needs a grid, which this manifold lacks: use "auto".'
        )
    level = _gradient_spline(grid, np.zeros_like(grid.areas))
    blank = _drift(manifold, grid, np.zeros((len(_ladder(grid, variance)), *level.shape)))
    return blank, blank


def _ladder(grid: Quadrature, variance: float) -> np.ndarray:
    """Rungs from the lowest up to `variance`, with two more at each end for the spline."""
    lowest = _LOWEST * grid.spacing**2
    top = max(0, math.ceil(math.log(variance / lowest, _RUNG)))
    return lowest * _RUNG ** np.arange(-2, top + 3)


def _drift(manifold: Manifold, grid: Quadrature, levels: np.ndarray) -> GridDrift:
    table = levels[1:-1] - np.diff(levels, 2, axis=0) / 8  # undoes the spline's own blur
    return GridDrift(jnp.asarray(table), manifold, grid.chart, _LOWEST * grid.spacing**2)


def _gradient_spline(grid: Quadrature, potential: np.ndarray) -> np.ndarray:
    around = grid.surround(potential)
    slopes = np.stack([around[2:, 1:-1] - around[:-2, 1:-1], around[1:-1, 2:] - around[1:-1, :-2]])
    return grid.surround((slopes[..., None] / 2 * grid.index_gradients).sum(0))
