"""Whether the training split of a file looks different from the whole of it."""

from __future__ import annotations

import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.geometry.factors import Factors
from rdsb.marginals.features import embed_rows
from rdsb.marginals.files.labels import label_rows
from rdsb.marginals.folds import Rows
from rdsb.marginals.sites import inclusion_chances

# What counts as visible: shares of the whole mass, and a share of a spread.
AT_A_LOCATION, ACROSS_A_CUT, OF_A_SPREAD = 0.005, 0.015, 0.04
MOST_ROWS, MOST_FEATURES = 50_000, 32


def visible_change(manifold: Manifold, rows: Rows, train: np.ndarray) -> str | None:
    """What keeping only the rows `train` does to the distribution, or None if nothing shows."""
    chances = inclusion_chances(rows.weights, MOST_ROWS)
    if len(chances) <= MOST_ROWS:
        chances[:] = 1
    seen = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
    whole = rows.weights[seen] / chances[seen]
    kept = whole * np.isin(seen, train)
    if not kept.any():
        return "leaves out nearly all of the weight"
    moved = kept / kept.sum() - whole / whole.sum()

    if (most := np.abs(np.bincount(label_rows(rows.points[seen]), moved)).max()) > AT_A_LOCATION:
        return f"changes one location's share of the mass by {most:.1%}"
    features = embed_rows(manifold, rows.points[seen])
    if (most := max(_across(axis, moved) for axis in features.T[:MOST_FEATURES])) > ACROSS_A_CUT:
        return f"moves {most:.1%} of the mass along an axis"
    before, after = (Factors.of(manifold).variances(features, w) for w in (whole, kept))
    ratios = np.sqrt(after[before > 0] / before[before > 0])
    if (most := np.abs(ratios - 1).max(initial=0)) > OF_A_SPREAD:
        return f"changes a spread by {most:.0%}"
    return None


def _across(values: np.ndarray, moved: np.ndarray) -> float:
    """The Kolmogorov-Smirnov distance."""
    ranks = np.unique(values, return_inverse=True)[1]
    return float(np.abs(np.bincount(ranks, moved).cumsum()).max())
