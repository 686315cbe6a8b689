"""Heat flow of positive fields on a grid, from logarithms to logarithms.

Every sum has positive terms only, so tails keep their relative accuracy. They run as matrix
products, with both factors lifted so that they span the whole exponent range of float64.
"""

from collections.abc import Callable
from functools import cached_property, partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import circulant

from rdsb.geometry.base import Manifold
from rdsb.geometry.quadrature import Quadrature

Flow = Callable[[np.ndarray], np.ndarray]

_LIFT = 330.0
_LOWEST_EXPONENT = -700.0
# A log-field that spans no more than this flows with full relative accuracy everywhere.
REACH = 1000.0


class GridHeat:
    """The heat semigroup of a manifold on one of its grids."""

    def __init__(self, manifold: Manifold, grid: Quadrature) -> None:
        self.manifold = manifold
        self.grid = grid

    def flow(self, variance: float) -> Flow:
        """The map from log f to log E f(x + Brownian motion of this variance), on [R, C]."""
        if variance <= 0:
            return lambda field: field
        if self.grid.separable:
            kernels = [self._axis_kernel(cells, variance) for cells in self.grid.areas.shape]
            return partial(_flow_along_axes, kernels)
        kernel = _lift(self._log_kernel(self._ring_distances, variance))
        flow = partial(_flow_round_rings, kernel, np.log(self.grid.areas))
        if variance >= self.grid.spacing**2:
            return flow
        # A kernel narrower than a cell no longer sums to 1 by itself.
        total = flow(np.zeros_like(self.grid.areas))
        return lambda field: flow(field) - total

    def _log_kernel(self, distances: np.ndarray, variance: float) -> np.ndarray:
        line = self.grid.line
        with jax.enable_x64():
            table = np.asarray(_log_kernel_along(self.manifold, line, np.array(variance, float)))
        # What is left once the Gaussian is taken out is nearly linear between the nodes.
        nodes = np.linspace(0, np.pi, len(line))
        rest = np.interp(distances, nodes, table + nodes**2 / (2 * variance))
        return rest - distances**2 / (2 * variance)

    def _axis_kernel(self, cells: int, variance: float) -> np.ndarray:
        shifts = np.arange(cells)
        distances = np.minimum(shifts, cells - shifts) * self.grid.spacing
        log_kernel = self._log_kernel(distances, variance)
        return circulant(_lift(log_kernel - np.logaddexp.reduce(log_kernel)))

    @cached_property
    def _ring_distances(self) -> np.ndarray:
        """[R, R, C/2 + 1]: from each row's first cell to half of each row; the rest mirrors it."""
        points = self.grid.points
        half = points[:, : points.shape[1] // 2 + 1]
        cosines = np.tensordot(points[:, 0], half, (-1, -1))
        return np.arccos(cosines.clip(-1, 1))


@eqx.filter_jit
def _log_kernel_along(manifold: Manifold, line: np.ndarray, variance: np.ndarray) -> jax.Array:
    return jax.vmap(lambda y: manifold.log_heat_kernel(line[0], y, variance))(jnp.asarray(line))


def _lift(logs: np.ndarray) -> np.ndarray:
    """exp(logs + _LIFT), without the subnormal numbers that slow a processor down."""
    lifted = logs + _LIFT
    return np.exp(lifted, out=np.zeros_like(lifted), where=lifted > _LOWEST_EXPONENT)


def _lower(products: np.ndarray) -> np.ndarray:
    """The logarithm of a sum of products of two lifted factors."""
    return np.log(np.maximum(products, np.finfo(float).tiny)) - 2 * _LIFT


def _flow_along_axes(kernels: list[np.ndarray], field: np.ndarray) -> np.ndarray:
    for kernel in kernels:
        top = field.max(0)
        field = (_lower(kernel @ _lift(field - top)) + top).T
    return field


def _flow_round_rings(kernel: np.ndarray, log_areas: np.ndarray, field: np.ndarray) -> np.ndarray:
    top = field.max()
    masses = _lift(field - top + log_areas)
    rows, columns = masses.shape
    half = columns // 2
    # shifted[j, c, m] is the mass c cells along row j from column m.
    shifted = np.lib.stride_tricks.sliding_window_view(np.tile(masses, 2), columns, axis=1)
    folded = shifted[:, : half + 1].copy()
    folded[:, 1:half] += shifted[:, columns - 1 : half : -1]
    return _lower(kernel.reshape(rows, -1) @ folded.reshape(-1, columns)) + top
