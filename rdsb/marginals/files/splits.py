"""Seeded splits into training, validation and test rows."""

from collections.abc import Sequence

import numpy as np


def split_rows(groups: np.ndarray, shares: Sequence[float], seed: int) -> list[np.ndarray]:
    """The row indices of each share. Rows with one number in `groups` stay together.

    The shares are of rows, as nearly as whole groups allow. While groups last, each share above 0
    gets at least one, in order: so training always has points.
    """
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(sizes))
    rows_before = np.concatenate([[0], np.cumsum(sizes[order])])
    served = [part for part, share in enumerate(shares) if share > 0][: len(sizes)]
    part_of = np.empty(len(sizes), int)
    start = 0
    for rank, part in enumerate(served):
        waiting = len(served) - rank - 1
        nearest = np.argmin(np.abs(rows_before - sum(shares[: part + 1]) * len(groups)))
        end = int(np.clip(nearest, start + 1, len(sizes) - waiting)) if waiting else len(sizes)
        part_of[order[start:end]] = part
        start = end
    return [np.flatnonzero(part_of[members] == part) for part in range(len(shares))]
