"""A smooth function on the unit square, stored as bicubic patches."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rdsb.geometry.numerics import horner

# Chebyshev-Lobatto nodes: they include both ends, so neighbouring patches meet.
_NODES = np.array([0.0, 0.25, 0.75, 1.0])


class Table:
    """Interpolates `function(a, b)`, which is called once, in NumPy, on a column and a row."""

    def __init__(
        self, function: Callable[[np.ndarray, np.ndarray], np.ndarray], cells: tuple[int, int]
    ) -> None:
        a, b = (np.append((np.arange(n)[:, None] + _NODES[:-1]) / n, 1.0) for n in cells)
        values = function(a[:, None], b[None, :])
        patches = np.lib.stride_tricks.sliding_window_view(values, (4, 4))[::3, ::3]
        to_powers = np.linalg.inv(np.vander(_NODES, increasing=True))
        self.cells = cells
        self.coefficients = (to_powers @ patches @ to_powers.T).reshape(-1, 16)

    def __call__(self, a: Array, b: Array) -> Array:
        (row, u), (column, v) = _locate(a, self.cells[0]), _locate(b, self.cells[1])
        coefficients = jnp.asarray(self.coefficients, u.dtype)
        index = (row * self.cells[1] + column).astype(jnp.int32)
        patch = coefficients.at[index].get(mode="clip", wrap_negative_indices=False)
        return horner([horner([patch[4 * i + j] for j in range(4)], v) for i in range(4)], u)


def _locate(coordinate: Array, cells: int) -> tuple[Array, Array]:
    """The cell that holds a coordinate, and the position within it."""
    scaled = coordinate * cells
    cell = jnp.clip(jnp.floor(jax.lax.stop_gradient(scaled)), 0, cells - 1)
    return cell, scaled - cell
