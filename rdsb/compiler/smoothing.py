"""A file marginal's `smoothing` as a law on its training points."""

import numpy as np

from rdsb.errors import InputError
from rdsb.geometry.base import Manifold
from rdsb.marginals.adaptive import Rule, fit_rule
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.folds import ENOUGH_HELD_OUT, Fold, Rows, Unit, training_folds, validation_fold
from rdsb.marginals.jitter import jittered
from rdsb.marginals.learned import Learned
from rdsb.marginals.points import Empirical, Smoothed
from rdsb.marginals.sites import Sites
from rdsb.marginals.widths import width_limit
from rdsb.spec.files import FileMarginal
from rdsb.spec.smoothing import FittedSmoothing

# In more dimensions, kernels wide enough to fill the gaps blur what a network would have learned.
MOST_SMOOTHED_DIMENSIONS = 3


def build_file_marginal(
    model: FileMarginal, manifold: Manifold, dataset: Dataset, seed: int
) -> tuple[Empirical | Smoothed | Learned, FileMarginal]:
    """The law, and `model` with its smoothing resolved.

    Until `dataset` has the weights of a learned smoothing, the jitter stands in for it.
    """
    rows = Rows(dataset.points, dataset.weights)
    train, validation = rows.take(dataset.train), rows.take(dataset.validation)
    sites = Sites.merge(manifold, *train)
    smoothing = model.smoothing
    if smoothing == "none":
        return Empirical(manifold, sites), model
    if smoothing in ("auto", "learned") and dataset.learned:
        learned = Learned(manifold, sites, dataset.learned)
        return learned, model.model_copy(update={"smoothing": "learned"})
    if smoothing == "learned" or (smoothing == "auto" and manifold.dim > MOST_SMOOTHED_DIMENSIONS):
        smoothing = "jitter"
    elif smoothing == "auto":
        folds = _folds(manifold, sites, train, validation, model.split_by, seed)
        smoothing = _as_model(fit_rule(manifold, sites, folds))

    if smoothing == "jitter":
        law = jittered(manifold, sites)
    elif isinstance(smoothing, FittedSmoothing):
        rule = _as_rule(smoothing)
        _require_narrow(rule.scales[-1], manifold)
        law = rule.apply(manifold, sites)
    else:
        _require_narrow(float(smoothing), manifold)
        law = Smoothed.of_width(manifold, sites, float(smoothing))
    return law, model.model_copy(update={"smoothing": smoothing})


def _folds(
    manifold: Manifold, sites: Sites, train: Rows, validation: Rows, split_by: str | int, seed: int
) -> list[Fold]:
    """The validation split, topped up with folds that are held out in the same way."""
    folds = [validation_fold(manifold, sites, validation)] if len(validation.points) else []
    if folds and split_by not in ("row", "location"):
        # A fold that cut through a group, such as a track, would reward narrow kernels.
        return folds
    unit: Unit = "row" if split_by == "row" else "location"
    wanted = ENOUGH_HELD_OUT - len(validation.points)
    return [*folds, *training_folds(manifold, train, unit, wanted, seed)]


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
    )


def _as_rule(model: FittedSmoothing) -> Rule:
    biases = np.column_stack([model.round_biases, model.elongated_biases])
    return Rule(model.floor, biases, np.column_stack([model.round_slopes, model.elongated_slopes]))
