"""Tables that draw from a discrete or one-dimensional law in constant time."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

CELLS = 2**14


def unit_interval(word: UInt32[Array, "*shape"]) -> Float[Array, "*shape"]:
    """A uniform number strictly between 0 and 1, in float32 too."""
    return ((word >> 9).astype(float) + 0.5) / 2**23


def standard_normal(words: UInt32[Array, "*shape"]) -> Float[Array, "*shape"]:
    return math.sqrt(2) * jax.lax.erf_inv(2 * unit_interval(words) - 1)


class AliasTable(eqx.Module):
    """Walker's alias method: a uniform slot keeps its own index or gives up to its alias."""

    keep: np.ndarray
    alias: np.ndarray

    def __init__(self, weights: np.ndarray):
        load = weights * (len(weights) / weights.sum())
        is_heavy = load >= min(1.0, load.max())
        light, heavy = np.flatnonzero(~is_heavy), np.flatnonzero(is_heavy)
        # Heavy slots fill the light ones in turn; one that gives too much is filled by the next.
        needed = np.concatenate([[0.0], np.cumsum(1 - load[light])])
        spare = np.cumsum(load[heavy] - 1)
        keep, alias = load.copy(), np.empty(len(load), np.int32)
        alias[light] = heavy[np.searchsorted(spare, needed[:-1], "right").clip(max=len(heavy) - 1)]
        keep[heavy] = 1 + spare - needed[np.searchsorted(needed, spare).clip(max=len(light))]
        alias[heavy] = np.append(heavy[1:], heavy[-1])
        self.keep = (keep * 2.0**32).clip(0, 2**32 - 1).astype(np.uint32)
        self.alias = alias

    def pick(self, words: UInt32[Array, "2"]) -> Int[Array, ""]:
        slot = (words[0] % len(self.keep)).astype(jnp.int32)
        return jnp.where(
            words[1] < jnp.asarray(self.keep)[slot], slot, jnp.asarray(self.alias)[slot]
        )


def cell_centres(upper: float) -> np.ndarray:
    """The middles of the cells that tabulate a density on [0, upper]."""
    return (np.arange(CELLS) + 0.5) * (upper / CELLS)


def within_cell(cell: Int[Array, ""], word: UInt32[Array, ""]) -> Float[Array, ""]:
    """A uniform position in a cell, as a share of the tabulated interval."""
    return (cell.astype(float) + unit_interval(word)) / CELLS
