"""Which files get a learned smoothing, and learning it."""

from __future__ import annotations

from dataclasses import replace

from rdsb import runtime
from rdsb.compiler.manifolds import build_manifold
from rdsb.errors import InputError
from rdsb.geometry.base import Manifold
from rdsb.ipf.maximum_likelihood import fit_laws
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.folds import Fold, Rows, training_folds, validation_fold
from rdsb.marginals.learned import as_arrays
from rdsb.marginals.sites import Sites
from rdsb.spec.models import Spec

# Where "auto" learns. Below, kernels do as well; with more rows, the drift generalises by itself.
DIMENSIONS, ROWS = range(4, 17), range(200, 50_001)
LEAST_VALIDATION = 20  # rows; with fewer, a fold of the training split is held out instead


def sides_to_learn(spec: Spec, datasets: dict[str, Dataset]) -> list[str]:
    def learns(smoothing: object, dataset: Dataset) -> bool:
        suits = len(spec.manifold.angles or ()) in DIMENSIONS and len(dataset.train) in ROWS
        return smoothing == "learned" or (smoothing == "auto" and suits)

    return [
        side
        for side, dataset in datasets.items()
        if not dataset.learned and learns(getattr(spec.marginals, side).smoothing, dataset)
    ]


def with_learned_smoothing(spec: Spec, dataset: Dataset) -> Dataset:
    with runtime.precision(spec.precision):
        manifold = build_manifold(spec.manifold)
        fold = _fold(manifold, dataset, spec.seed)
        laws = fit_laws(manifold, fold, spec.seed)
        return replace(dataset, learned=as_arrays(laws, fold))


def _fold(manifold: Manifold, dataset: Dataset, seed: int) -> Fold:
    rows = Rows(dataset.points, dataset.weights)
    train = rows.take(dataset.train)
    if len(dataset.validation) >= LEAST_VALIDATION:
        sites = Sites.merge(manifold, *train)
        return validation_fold(manifold, sites, rows.take(dataset.validation))
    for fold in training_folds(manifold, train, "location", 1, seed):
        return fold
    raise InputError(
        f"{dataset.file}: its training rows are all one point, from which no density can be "
        'learned; set smoothing = "jitter"'
    )
