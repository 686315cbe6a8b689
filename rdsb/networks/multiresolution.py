"""Learned features on hashed lattices, one lattice for each octave of detail."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

WINDOW = 4  # lattices that are read at any one noise level
CHANNELS = 4
CELL = 1.0  # the finest cell that is read, in noise lengths
GAIN = 4.0


class MultiresolutionFeatures(eqx.Module):
    """Features interpolated on the few lattices whose cells suit the current noise.

    Finer cells would only fit noise, and coarser ones say little that these do not. A lattice
    fades in and out as the window slides past it, so the features are continuous in time.
    """

    table: Array  # [lattices × rows, CHANNELS]
    finest: Array
    octaves: Array
    lattices: int = eqx.field(static=True)

    def __init__(self, finest: float, coarsest: float, rows: int, random: np.random.Generator):
        octaves = np.log2(coarsest / finest)
        self.finest, self.octaves = jnp.asarray(np.array(finest)), jnp.asarray(octaves)
        self.lattices = int(octaves) + 2
        self.table = jnp.asarray(random.normal(0, 1e-3, (self.lattices * rows, CHANNELS)))

    @property
    def size(self) -> int:
        return WINDOW * CHANNELS

    def __call__(self, position: Array, level: Array) -> Array:
        finest, octaves = jax.lax.stop_gradient((self.finest, self.octaves))
        lowest = level * octaves - 1
        # Slot k always holds a lattice whose number is k modulo WINDOW.
        slots = np.arange(WINDOW)
        lattice = slots + WINDOW * jnp.ceil((lowest - slots) / WINDOW)
        depth = lattice - lowest
        fade = jnp.clip(jnp.minimum(depth, WINDOW - depth), 0, 1)
        fade = jnp.where((lattice >= 0) & (lattice < self.lattices), fade, 0)
        cell = CELL * finest * jnp.exp2(lattice)
        number = jnp.clip(lattice, 0, self.lattices - 1).astype(jnp.uint32)
        hashes, weights = _simplex(position[:, None] / cell + 0.37 * lattice)
        rows = np.uint32(len(self.table) // self.lattices)
        values = self.table.at[number * rows + hashes % rows].get(mode="promise_in_bounds")
        return GAIN * ((weights * fade)[..., None] * values).sum(0).ravel()


def _simplex(position: Array) -> tuple[Array, Array]:
    """The hashes and weights [d + 1, lattices] of the simplex around `position` [d, lattices].

    A cube splits into simplices by the order of the fractional coordinates, so a point has d + 1
    neighbours and not 2^d.
    """
    size = len(position)
    corner = jnp.floor(position)
    fractions = list(position - corner)
    primes = np.random.default_rng(0).integers(2**32, size=size, dtype=np.uint32) | 1
    base = sum(
        c.astype(jnp.int32).astype(jnp.uint32) * p for c, p in zip(corner, primes, strict=True)
    )
    ranks = [
        sum(
            (other >= own if j < i else other > own).astype(jnp.int32)
            for j, other in enumerate(fractions)
        )
        for i, own in enumerate(fractions)
    ]
    vertex = np.arange(size + 1)[:, None]
    hashes = base + sum(
        jnp.where(r < vertex, p, np.uint32(0)) for r, p in zip(ranks, primes, strict=True)
    )
    weights = (vertex == 0) + sum(
        f * ((r + 1 == vertex).astype(f.dtype) - (r == vertex))
        for f, r in zip(fractions, ranks, strict=True)
    )
    hashes = (hashes ^ (hashes >> 15)) * np.uint32(0x2C1B3C6D)
    return hashes >> 8, weights
