"""Learning the density that smooths a file."""

from __future__ import annotations

from dataclasses import replace

from rdsb.compiler.files import FileSample
from rdsb.errors import InputError
from rdsb.ipf.maximum_likelihood import fit_laws
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.folds import Fold, training_folds, validation_fold
from rdsb.marginals.learned import as_arrays, jitter_share

LEAST_VALIDATION = 20  # rows; with fewer, a fold of the training split is held out instead
WHOLE = "all/"  # starts the names of the arrays that were fitted to all rows


def with_learned_smoothing(sample: FileSample, seed: int) -> Dataset:
    fold = _fold(sample, seed)
    whole = None if sample.table.train_on == "split" else sample.sites(sample.learned_rows)
    laws, *refitted = fit_laws(sample.space, fold, seed, whole)
    arrays = as_arrays(laws, jitter_share(sample.space, laws, fold))
    for again in refitted:
        arrays |= {WHOLE + name: x for name, x in as_arrays(again, arrays["jitter_share"]).items()}
    return replace(sample.dataset, learned=arrays)


def _fold(sample: FileSample, seed: int) -> Fold:
    space, dataset = sample.space, sample.dataset
    if len((validation := sample.light(dataset.validation)).points) >= LEAST_VALIDATION:
        return validation_fold(space, sample.sites(dataset.train), validation)
    for fold in training_folds(space, sample.light(dataset.train), "location", 1, seed):
        return fold
    raise InputError(
        f"{dataset.file}: its training rows are all one point, from which no density can be "
        'learned; set smoothing = "jitter"'
    )
