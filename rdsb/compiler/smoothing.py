"""A file marginal's `smoothing` as a law on its rows."""

import numpy as np

from rdsb.compiler.files import FileSample
from rdsb.compiler.learning import WHOLE
from rdsb.errors import InputError
from rdsb.geometry.base import Manifold
from rdsb.marginals.adaptive import Rule, fit_rule
from rdsb.marginals.bandwidths import DETAIL_RANK, least_width, peak_width
from rdsb.marginals.base import Marginal
from rdsb.marginals.folds import ENOUGH_HELD_OUT, Fold, Unit, training_folds, validation_fold
from rdsb.marginals.jitter import jittered
from rdsb.marginals.kernels import Kernels
from rdsb.marginals.learned import Learned
from rdsb.marginals.points import Empirical, Peaked, Smoothed, background
from rdsb.marginals.sites import Sites
from rdsb.marginals.widths import width_limit
from rdsb.spec.smoothing import FittedSmoothing


def fit_kernels(sample: FileSample, seed: int, precision: str) -> FittedSmoothing:
    """Adaptive kernels, fitted without the test split."""
    space, sites = sample.space, sample.sites(sample.dataset.train)
    least = least_width(space, sites, precision)
    return _as_model(fit_rule(space, sites, _folds(sample, sites, seed), least, sample.background))


def build_file_marginal(sample: FileSample, split_only: bool = False) -> Marginal:
    """The law of the rows that the table names, or of the training split."""
    split_only |= sample.table.train_on == "split"
    index = sample.dataset.train if split_only else sample.learned_rows
    if sample.table.smoothing == "none":
        return Empirical(sample.manifold, Sites.merge(sample.manifold, *sample.rows.take(index)))
    sites = sample.sites(index)
    law = _smoothed(sample, sites, "" if split_only else WHOLE)
    if not (heavy := index[sample.is_heavy[index]]).size:
        return law
    peaks, width = Sites.merge(sample.space, *sample.rows.take(heavy)), sample.table.smoothing
    if not isinstance(width, float):
        width = peak_width(sample.space, sites, DETAIL_RANK)
    share = peaks.weights.sum() / sample.rows.weights[index].sum()
    return Peaked(law, Kernels.of_width(sample.space, peaks, width), share)


def _smoothed(sample: FileSample, sites: Sites, prefix: str) -> Marginal:
    """Until the dataset has the weights of a learned smoothing, the jitter stands in for it."""
    space, smoothing, learned = sample.space, sample.table.smoothing, sample.dataset.learned
    wide = background(space, sites, sample.background)
    if isinstance(smoothing, FittedSmoothing):
        rule = _as_rule(smoothing)
        _require_narrow(rule.scales[-1], space)
        return Smoothed(rule.apply(space, sites), wide)
    if not isinstance(smoothing, str):
        _require_narrow(smoothing, space)
        return Smoothed(Kernels.of_width(space, sites, smoothing), wide)
    if smoothing == "learned" and learned:
        arrays = {n.removeprefix(prefix): x for n, x in learned.items() if n.startswith(prefix)}
        return Learned(jittered(space, sites), wide, arrays)
    return Smoothed(jittered(space, sites), wide)


def _folds(sample: FileSample, sites: Sites, seed: int) -> list[Fold]:
    """The validation split, topped up with folds that are held out in the same way."""
    space, dataset, split_by = sample.space, sample.dataset, sample.table.split_by
    validation = sample.light(dataset.validation)
    folds = [validation_fold(space, sites, validation)] if len(validation.points) else []
    if folds and split_by not in ("row", "location"):
        # A fold that cut through a group, such as a track, would reward narrow kernels.
        return folds
    unit: Unit = "row" if split_by == "row" else "location"
    wanted = ENOUGH_HELD_OUT - len(validation.points)
    return [*folds, *training_folds(space, sample.light(dataset.train), unit, wanted, seed)]


def _require_narrow(width: float, manifold: Manifold) -> None:
    if width > (limit := width_limit(manifold)):
        raise InputError(
            f"marginals: smoothing: a kernel of width {width:g} wraps around the manifold; keep it "
            f'below {limit:.2f} (angles are in radians here), or set smoothing = "auto"'
        )


def _as_model(rule: Rule) -> FittedSmoothing:
    return FittedSmoothing(
        floor=rule.floor,
        round_biases=rule.biases[:, 0].tolist(),
        elongated_biases=rule.biases[:, 1].tolist(),
        round_slopes=rule.slopes[:, 0].tolist(),
        elongated_slopes=rule.slopes[:, 1].tolist(),
        added_variance=rule.added_variance or None,
    )


def _as_rule(model: FittedSmoothing) -> Rule:
    biases = np.column_stack([model.round_biases, model.elongated_biases])
    slopes = np.column_stack([model.round_slopes, model.elongated_slopes])
    return Rule(model.floor, biases, slopes, model.added_variance or 0.0)
