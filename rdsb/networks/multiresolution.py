"""Learned features on hashed lattices, one lattice for each octave of detail."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

WINDOW = 4  # lattices that are read at any one noise level
CHANNELS = 4
CELL = 2.0  # the finest cell that is read, in noise lengths
COARSEST_ROWS = 256
GAIN = 4.0  # lets the features learn faster than the layers


class MultiresolutionFeatures(eqx.Module):
    """Features interpolated on the few lattices whose cells suit the current noise.

    Finer cells would only fit noise, and coarser ones say little that these do not. A lattice
    fades in and out as the window slides past it, so the features are continuous in time.
    """

    table: Array  # [rows of all lattices, CHANNELS]
    finest: Array
    octaves: Array
    one: Array  # dividing by it stops XLA from recomputing hashes and weights for every channel
    rows: tuple[int, ...] = eqx.field(static=True)  # of each lattice, from the finest

    def __init__(
        self,
        finest: float,
        coarsest: float,
        dim: int,
        most_rows: int,
        random: np.random.Generator,
        widest: float = np.inf,
    ):
        """The noise runs from `coarsest` to `finest`; above `widest` it needs no lattice."""
        octaves = np.log2(coarsest / finest)
        self.finest, self.octaves, self.one = map(jnp.asarray, np.array([finest, octaves, 1]))
        lattices = range(int(min(octaves, np.log2(2 * widest / finest))) + 1)
        self.rows = tuple(
            min(most_rows, COARSEST_ROWS * 2 ** (dim * k)) for k in reversed(lattices)
        )
        self.table = jnp.asarray(random.normal(0, 1e-3, (sum(self.rows), CHANNELS)))

    @property
    def size(self) -> int:
        return WINDOW * CHANNELS

    def __call__(self, position: Array, level: Array) -> Array:
        finest, octaves, one = jax.lax.stop_gradient((self.finest, self.octaves, self.one))
        # One flat axis for every vertex of every lattice in the window, which a CPU vectorises.
        vertex, slot = np.divmod(np.arange((len(position) + 1) * WINDOW), WINDOW)
        # A slot always holds a lattice whose number equals its own, modulo WINDOW.
        lowest = level * octaves - 1
        lattice = slot + WINDOW * jnp.ceil((lowest - slot) / WINDOW)
        depth = lattice - lowest
        fade = jnp.clip(jnp.minimum(depth, WINDOW - depth), 0, 1)
        # A lattice that does not exist gets no rows and no weight.
        rows = sum(jnp.where(lattice == k, n, 0) for k, n in enumerate(self.rows))
        first = sum(jnp.where(lattice > k, n, 0) for k, n in enumerate(self.rows[:-1]))
        fade = jnp.where(rows > 0, fade, 0)
        per_cell = jnp.exp2(-lattice) / (CELL * finest)
        hashes, weights = _simplex([x * per_cell + 0.37 * lattice for x in position], vertex)
        row = first + (hashes * jnp.maximum(rows - 1, 0) / one).astype(jnp.int32)
        values = self.table.at[row].get(mode="promise_in_bounds", wrap_negative_indices=False)
        shares = (GAIN * weights * fade / one).astype(values.dtype)
        parts = (shares[:, None] * values).reshape(-1, self.size)
        return parts.sum(axis=0)


def _simplex(coordinates: list[Array], vertex: np.ndarray) -> tuple[Array, Array]:
    """The hash in [0, 1) and the weight of the given vertex of the simplex around a point.

    A cube splits into simplices by the order of the fractional coordinates, so a point has d + 1
    neighbours and not 2^d. Vertex k is a step further along the k axes of largest fraction.
    """
    corners = [jnp.floor(x) for x in coordinates]
    fractions = [x - corner for x, corner in zip(coordinates, corners, strict=True)]
    odd = np.random.default_rng(0).integers(2**32, size=len(corners), dtype=np.uint32) | 1
    hashes, weights = jnp.uint32(0), jnp.asarray(vertex == 0, fractions[0].dtype)
    for i, own in enumerate(fractions):
        ahead = [other >= own for other in fractions[:i]] + [
            other > own for other in fractions[i + 1 :]
        ]
        rank = sum(x.astype(jnp.int32) for x in ahead)
        hashes += (corners[i].astype(jnp.int32) + (rank < vertex)).astype(jnp.uint32) * odd[i]
        weights += jnp.where(rank + 1 == vertex, own, 0) - jnp.where(rank == vertex, own, 0)
    hashes = (hashes ^ (hashes >> 15)) * np.uint32(0x2C1B3C6D)
    return (hashes >> 8).astype(jnp.int32).astype(weights.dtype) / 2**24, weights
