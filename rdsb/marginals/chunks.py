"""Batches of one fixed length, so that a program is compiled once whatever the count."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Array

CHUNK = 16384


def map_rows(program: Callable[..., Array], *arrays: np.ndarray, chunk: int = CHUNK) -> np.ndarray:
    """Apply a compiled, batched `program` to the rows of `arrays`, a chunk at a time."""
    count = len(arrays[0])
    results = [
        np.asarray(program(*(_padded(array[start : start + chunk], chunk) for array in arrays)))
        for start in range(0, max(count, 1), chunk)
    ]
    return np.concatenate(results)[:count]


def _padded(rows: np.ndarray, chunk: int) -> np.ndarray:
    return np.resize(rows, (chunk, *rows.shape[1:])) if len(rows) < chunk else rows
