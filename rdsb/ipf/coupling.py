"""The entropic coupling of the two marginals, solved between cells and drawn between points.

Sinkhorn on a batch costs the square of the pairs that it yields. On cells, one solve serves
millions of fresh points: both marginals are exact, and only the coupling is blurred by a cell.
"""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, cast

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from rdsb import runtime
from rdsb.errors import NumericalError
from rdsb.ipf.bridge_matching import Pairs
from rdsb.ipf.cells import POINTS_PER_CELL, Cells
from rdsb.ipf.scaling import refit, solve_plan
from rdsb.marginals.base import Marginal
from rdsb.sde.process import Process
from rdsb.sde.reference import KernelReference, Reference

# Of a pool's mass. Where clusters barely exchange any, their sampling noise cannot be scaled away.
MOST_MISPLACED = 0.01


def log_kernels(
    reference: Reference, starts: np.ndarray, ends: np.ndarray, variance: float
) -> np.ndarray:
    """From each start to each end, in float64."""
    logs = _log_kernel(cast(KernelReference, reference), starts, ends, np.array(variance))
    return np.asarray(logs, float)


@eqx.filter_jit
def _log_kernel(reference: KernelReference, starts: Any, ends: Any, variance: Any) -> Array:
    row = jax.vmap(reference.log_kernel, (None, 0, None))
    return jax.lax.map(lambda start: row(start, ends, variance), starts, batch_size=16)


class CellCoupling:
    def __init__(self, process: Process, count: int, key: PRNGKeyArray):
        self.process, self.marginals = process, (process.data, process.prior)

        def cut(marginal: Marginal, key: PRNGKeyArray) -> Cells:
            return Cells(process.manifold, marginal.draw(key, POINTS_PER_CELL * count), count)

        keys = jax.random.split(key)
        self.cells = runtime.in_parallel(*map(partial(partial, cut), self.marginals, keys))

    @property
    def blur(self) -> float:
        """The share of the coupling that the scatter within cells would lose between Gaussians.

        In high dimension it is large however many cells there are, and the coupling is biased.
        """
        data, prior = self.cells
        total, product = self.process.clock.total, data.variance * prior.variance
        covariance = 2 * product / (np.sqrt(4 * product + total**2) + total)
        scatter = data.scatter * prior.variance + prior.scatter * data.variance
        return float(scatter / (covariance * total + 1e-300))

    @cached_property
    def plan(self) -> np.ndarray:
        data, prior = self.cells
        # Scatter within the cells loosens the coupling, so the kernel is tightened by as much.
        variance = self.process.clock.total * max(1 - self.blur, 0.5)
        log_kernel = log_kernels(self.process.reference, data.centres, prior.centres, variance)
        # A cell that this sample missed may hold a point of the next.
        rows, columns = ((c.sizes + 0.5) / (c.sizes + 0.5).sum() for c in self.cells)
        plan, converged = solve_plan(log_kernel, rows, columns)
        if not converged:
            raise _not_converged(self.process.clock.total)
        return plan

    def draw(self, key: PRNGKeyArray, count: int) -> Pairs:
        """Fresh pairs from the data to the prior. Nearly every point drawn is used once."""
        *keys, host_key = jax.random.split(key, 3)
        random = np.random.default_rng(np.asarray(jax.random.key_data(host_key)))
        tasks = map(partial(partial, _sorted_draws, count), self.marginals, self.cells, keys)
        (starts, rows), (ends, columns) = runtime.in_parallel(*tasks)
        plan, misplaced = refit(self.plan, rows / count, columns / count)
        if misplaced > MOST_MISPLACED + 2 / np.sqrt(count):
            raise _not_converged(self.process.clock.total)
        cumulative = np.cumsum(plan)
        places = (np.arange(count) + random.uniform(1e-3, 1 - 1e-3)) * (cumulative[-1] / count)
        entries = random.permutation(np.searchsorted(cumulative, places))
        row, column = np.divmod(entries, len(columns))
        return Pairs(starts[_members(row, rows)], ends[_members(column, columns)])


def _not_converged(variance: float) -> NumericalError:
    return NumericalError(
        f"Sinkhorn's algorithm did not converge at total variance {variance:.3g}: raise "
        "time.volatility"
    )


def _sorted_draws(
    count: int, marginal: Marginal, cells: Cells, key: PRNGKeyArray
) -> tuple[np.ndarray, np.ndarray]:
    """Draws in the order of their cells, and how many each cell holds."""
    points = marginal.draw(key, count)
    cell = cells.assign(points).astype(np.uint16)
    return points[np.argsort(cell, kind="stable")], np.bincount(cell, minlength=len(cells.sizes))


def _members(wanted: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each wanted cell, a place among the sorted draws: the cell's members take turns."""
    order = np.argsort(wanted.astype(np.uint16), kind="stable")
    cell = wanted[order]
    places = np.empty_like(order)
    places[order] = (np.cumsum(sizes) - sizes)[cell] + np.arange(len(cell)) % sizes[cell]
    return places
