"""Held-out points to fit a smoothing on. The test split is never among them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.marginals.files.labels import label_rows
from rdsb.marginals.sites import Sites

ENOUGH_HELD_OUT = 4000
# Small samples get more folds: each is cheap, and its kept part is more like the whole.
SMALL_SAMPLE, SMALL_SAMPLE_FOLDS, FOLDS = 2000, 10, 5

Unit = Literal["row", "location"]


class Rows(NamedTuple):
    points: np.ndarray
    weights: np.ndarray

    def take(self, index: np.ndarray) -> "Rows":
        return Rows(self.points[index], self.weights[index])


class Fold(NamedTuple):
    kept: Sites
    held_out: Sites


def validation_fold(manifold: Manifold, sites: Sites, validation: Rows) -> Fold:
    return Fold(sites, Sites.merge(manifold, *validation).at_most(ENOUGH_HELD_OUT))


def training_folds(
    manifold: Manifold, train: Rows, unit: Unit, wanted: int, seed: int = 0
) -> Iterator[Fold]:
    """Cross-validation folds that hold out `wanted` units, or as many as there are."""
    if wanted <= 0:
        return
    units = np.arange(len(train.points)) if unit == "row" else label_rows(train.points)
    count = units.max() + 1
    if count < 2:
        return
    folds = min(count, SMALL_SAMPLE_FOLDS if count < SMALL_SAMPLE else FOLDS)
    labels = (np.random.default_rng([seed, 1]).permutation(count) % folds)[units]
    for label in range(min(folds, -(-wanted * folds // count))):
        kept = Sites.merge(manifold, *train.take(labels != label))
        yield validation_fold(manifold, kept, train.take(labels == label))
