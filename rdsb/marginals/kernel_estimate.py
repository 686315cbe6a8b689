"""The plain kernel density estimate that a learned density is compared with."""

import math
from typing import Self

import numpy as np
from scipy.special import softmax

from rdsb.geometry.base import Manifold
from rdsb.marginals.folds import ENOUGH_HELD_OUT, Fold, Rows, training_folds, validation_fold
from rdsb.marginals.kernels import NEIGHBOURS, Shapes, kernel_terms
from rdsb.marginals.points import BACKGROUND_SHARE, Smoothed, background
from rdsb.marginals.sites import Sites
from rdsb.marginals.widths import ladder, narrowest_width, width_limit

EM_STEPS = 200


class KernelEstimate(Smoothed):
    """One mixture of round kernels for all points, its weights fitted on held-out points."""

    def __init__(self, manifold: Manifold, sites: Sites, widths: np.ndarray, shares: np.ndarray):
        """`shares` has one entry for each width, and a last one for the background."""
        rest = float(np.clip(shares[-1], BACKGROUND_SHARE, 1 - BACKGROUND_SHARE))
        shapes = Shapes.round(manifold, sites, widths)
        super().__init__(manifold, sites, shapes, shares[None, :-1] / shares[:-1].sum(), rest)

    @classmethod
    def fit(
        cls,
        manifold: Manifold,
        train: np.ndarray,
        train_weights: np.ndarray,
        validation: np.ndarray,
        validation_weights: np.ndarray,
    ) -> Self:
        """Fit on the validation points, or without any on folds of the training locations."""
        sites = Sites.merge(manifold, train, train_weights)
        widest = min(width_limit(manifold), sites.spread())
        widths = ladder(narrowest_width(manifold, sites), widest, math.sqrt(2))
        if len(validation):
            folds = [validation_fold(manifold, sites, Rows(validation, validation_weights))]
        else:
            rows = Rows(train, train_weights)
            folds = list(training_folds(manifold, rows, "location", ENOUGH_HELD_OUT))

        shares = np.append(np.full(len(widths), 1 / len(widths)), 0.0)
        if folds:
            log_densities = np.vstack([_log_components(manifold, fold, widths) for fold in folds])
            weights = np.concatenate([fold.held_out.weights for fold in folds])
            shares = maximise_likelihood(log_densities, weights)
        return cls(manifold, sites, widths, shares)


def _log_components(manifold: Manifold, fold: Fold, widths: np.ndarray) -> np.ndarray:
    """The log density at each held-out point for each width, and last for the background."""
    shapes, points = Shapes.round(manifold, fold.kept, widths), fold.held_out.points
    blocks = kernel_terms(manifold, fold.kept, shapes, points, NEIGHBOURS)
    kernels = np.vstack([np.log(b.values.sum(axis=1)) + b.log_unit[:, None] for b in blocks])
    return np.column_stack([kernels, background(manifold, fold.kept).log_densities(points)])


def maximise_likelihood(log_densities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Mixture weights by expectation-maximisation; none quite reaches zero."""
    densities = softmax(log_densities, axis=1)
    shares = np.full(densities.shape[1], 1 / densities.shape[1])
    for _ in range(EM_STEPS):
        shares = shares * ((weights / (densities @ shares)) @ densities) / weights.sum() + 1e-9
    return shares
