"""Choosing a grid for a problem, solving on it, and reading the solution."""

import math
from dataclasses import dataclass

import jax
import numpy as np

from rdsb.errors import InputError
from rdsb.geometry.base import Manifold
from rdsb.geometry.quadrature import Quadrature
from rdsb.ipf.exact.cell_means import log_cell_means
from rdsb.ipf.exact.heat import GridHeat
from rdsb.ipf.exact.sinkhorn import fit_potentials
from rdsb.marginals.base import Marginal
from rdsb.marginals.features import embed_rows

_PROBE_ROWS = 2
# The cells' side as a share of the problem's shortest length: as wished, and at the worst.
_JUDGING_SIDES, _SAMPLING_SIDES = (0.6, 1.0), (0.3, 0.4)
# Cells hold a marginal's true masses, so they may be wider than its finest feature.
_FEATURES_PER_LENGTH = 2.7


@dataclass(frozen=True, eq=False)
class ExactSolution:
    """The coupling exp(start(x)) · heat kernel(x, y) · exp(end(y)), and the bridge through it."""

    heat: GridHeat
    variance: float
    start: np.ndarray  # [R, C]
    end: np.ndarray
    converged: bool

    @property
    def grid(self) -> Quadrature:
        return self.heat.grid

    def density(self, spent: float) -> np.ndarray:
        """The mean density in each cell [R, C], once `spent` of the variance has passed."""
        left = self.variance - spent
        density = np.exp(self.heat.flow(spent)(self.start) + self.heat.flow(left)(self.end))
        return density / (density * self.grid.areas).sum()

    def cost(self) -> float:
        """The mean squared chord, in the manifold's `embed`, between the two ends of a path."""
        with jax.enable_x64():
            points = self.grid.points
            features = embed_rows(self.heat.manifold, points.reshape(-1, points.shape[-1]))
            features = features.reshape(*points.shape[:-1], -1)
        features = np.moveaxis(features, -1, 0)
        features = features - features.min() + 1  # positive, as only logarithms can flow
        flow = self.heat.flow(self.variance)
        ahead = flow(self.end)
        data_mass = self.grid.areas * np.exp(self.start + ahead)

        def at_end(values: np.ndarray) -> np.ndarray:
            return np.exp(flow(self.end + np.log(values)) - ahead)

        squares = (features**2).sum(0)
        products = sum(feature * at_end(feature) for feature in features)
        return float((data_mass * (squares + at_end(squares) - 2 * products)).sum())


def solve_exact(
    manifold: Manifold, data: Marginal, prior: Marginal, variance: float, rows: int | None = None
) -> ExactSolution | None:
    """The bridge from `data` to `prior` under Brownian motion of total `variance`.

    Without `rows`, the grid is the cheapest that can judge samples, and the result is None unless
    it can be trusted. With `rows`, it is None only if the grid misses a marginal's mass,
    and the caller must read `converged`.
    """
    chosen = rows or _rows(manifold, data, prior, variance, _JUDGING_SIDES)
    if chosen is None:
        return None
    grid = checked_grid(manifold, chosen)
    log_data, log_prior = (log_cell_means(marginal, grid) for marginal in (data, prior))
    if log_data is None or log_prior is None:
        return None
    heat = GridHeat(manifold, grid)
    solution = ExactSolution(heat, variance, *fit_potentials(heat, log_data, log_prior, variance))
    return solution if rows or solution.converged else None


def exact_rows(manifold: Manifold, data: Marginal, prior: Marginal, variance: float) -> int | None:
    """The rows of a grid whose drifts are fit to sample with; None if none is affordable."""
    return _rows(manifold, data, prior, variance, _SAMPLING_SIDES)


def checked_grid(manifold: Manifold, rows: int) -> Quadrature:
    """The manifold's grid of `rows` rows, refused before it is built if it is too large."""
    probe = manifold.quadrature(_PROBE_ROWS)
    if probe is None:
        raise InputError(
            'ipf.method = "exact" needs a grid, which only S², T¹ and T² have: use "auto"'
        )
    most = probe.row_range[1]
    grid = manifold.quadrature(rows) if rows <= most else None
    if grid is None:
        raise InputError(
            f'ipf.cells = {rows} counts the rows of the grid when ipf.method = "exact": '
            f'use at most {most}, or "auto"'
        )
    return grid


def _rows(
    manifold: Manifold, data: Marginal, prior: Marginal, variance: float, sides: tuple[float, float]
) -> int | None:
    probe = manifold.quadrature(_PROBE_ROWS)
    if probe is None or not (data.has_density and prior.has_density):
        return None
    # The bridge is read at each quarter of its variance, so that kernel must be resolved too.
    shortest = min(_FEATURES_PER_LENGTH * min(data.finest, prior.finest), math.sqrt(variance / 4))
    lengths = probe.spacing * _PROBE_ROWS / shortest
    fewest, most = probe.row_range
    wished, worst = sides
    if lengths / worst > most:
        return None
    whole_blocks = probe.blocks[0] if probe.blocks[0] > 1 else probe.blocks[1]
    return min(most, max(fewest, whole_blocks * math.ceil(lengths / wished / whole_blocks)))
