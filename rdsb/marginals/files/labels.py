"""Telling equal rows of numbers from different ones, quickly."""

import numpy as np


def label_rows(rows: np.ndarray) -> np.ndarray:
    """For each row, a number from 0 that it shares with equal rows only, whatever their order."""
    # Sorting one 64-bit hash is many times faster than sorting rows, and two of a million rows
    # share a hash about once in 40 million files.
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        hashes ^= (column.astype(float) + 0.0).view(np.uint64)  # adding 0.0 turns −0.0 into 0.0
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= np.uint64(0x9E3779B97F4A7C15)
    return np.unique(hashes, return_inverse=True)[1]
