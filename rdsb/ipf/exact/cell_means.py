"""A marginal as its mean density in each cell of a grid."""

import jax
import numpy as np

from rdsb.geometry.quadrature import Quadrature
from rdsb.marginals.base import Marginal
from rdsb.marginals.kernels import Kernels
from rdsb.marginals.mixture import Mixture

# A trace of uniform mass keeps the potentials finite where a marginal has zeros.
_FLOOR = 1e-10
_MASS_TOLERANCE = 0.01
_SUB_CELLS = 75_000  # evaluations of a density that are worth spending on its kinks
_BATCHES, _DRAWS = 8, 2**19


def log_cell_means(marginal: Marginal, grid: Quadrature) -> np.ndarray | None:
    """[R, C], normalised and finite; None if the grid does not find the marginal's mass."""
    masses = _masses(marginal, grid)
    if not abs(masses.sum() - 1) < _MASS_TOLERANCE:
        return None
    masses += _FLOOR * grid.areas / grid.areas.sum()
    return np.log(masses / masses.sum() / grid.areas)


def _masses(marginal: Marginal, grid: Quadrature) -> np.ndarray:
    if isinstance(marginal, Mixture):
        parts = [_masses(component, grid) for component in marginal.components]
        return np.tensordot(marginal.weights, parts, 1)
    # A sum over a file's points is slow to evaluate, but quick to draw from.
    return _counted(marginal, grid) if isinstance(marginal, Kernels) else _summed(marginal, grid)


def _counted(marginal: Marginal, grid: Quadrature) -> np.ndarray:
    counts = np.zeros(grid.areas.size)
    for batch in range(_BATCHES):
        cells = grid.cell_of(marginal.draw(jax.random.key(batch), _DRAWS))
        counts += np.bincount(cells, minlength=len(counts))
    return counts.reshape(grid.areas.shape) / counts.sum()


def _summed(marginal: Marginal, grid: Quadrature) -> np.ndarray:
    splits = max(2, round((_SUB_CELLS / grid.areas.size) ** 0.5))
    fine = marginal.manifold.quadrature(grid.rows * splits)
    assert fine is not None
    logs = marginal.log_densities(fine.points.reshape(fine.areas.size, -1))
    masses = np.exp(np.asarray(logs, float)).reshape(fine.areas.shape) * fine.areas
    rows, columns = grid.areas.shape
    return masses.reshape(rows, len(masses) // rows, columns, -1).sum((1, 3))
