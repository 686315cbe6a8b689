"""Adaptive smoothing: each site weighs its kernels by what lies around it.

A kernel's share is a softmax, over the site's kernels, of a bias for its scale and shape plus a
linear function of the surroundings at that scale. Every site keeps its own weight.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from rdsb.geometry.base import Manifold
from rdsb.marginals.folds import Fold
from rdsb.marginals.kernels import kernel_terms
from rdsb.marginals.points import BACKGROUND_SHARE, Smoothed, background
from rdsb.marginals.sites import Sites
from rdsb.marginals.surroundings import FEATURES, STRETCH, Surroundings, survey
from rdsb.marginals.widths import ladder, narrowest_width, width_limit

SCALE_RATIO = 2.0
NEIGHBOURS = 32
# Terms below this share of the largest one at their point are left out of the fit.
NEGLIGIBLE_TERM = 1e-4
# Precisions of the normal priors that shrink the fit where held-out points are few.
BIAS_PRECISION, SLOPE_PRECISION = 0.05, 1.0
# Nats that a halving of all widths must gain, since a network has to learn the result.
NARROWNESS_COST = 0.01
OPTIMISER_STEPS = 40


class Rule(NamedTuple):
    """The parameters of the smoothing; the two columns are for round and elongated kernels."""

    floor: float
    biases: np.ndarray  # [scales, 2]
    slopes: np.ndarray  # [FEATURES, 2]

    @property
    def scales(self) -> np.ndarray:
        return self.floor * SCALE_RATIO ** np.arange(len(self.biases))

    def shares(self, surroundings: Surroundings) -> np.ndarray:
        """The weights of each profile's kernels."""
        linear = surroundings.features.reshape(-1, FEATURES) @ self.slopes.astype(np.float32)
        logits = linear.reshape(surroundings.allowed.shape) + self.biases.astype(np.float32).ravel()
        logits = np.where(surroundings.allowed, logits, -np.inf)
        odds = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(min=-25))
        odds *= surroundings.allowed
        return odds / odds.sum(axis=1, keepdims=True)

    def apply(self, manifold: Manifold, sites: Sites) -> Smoothed:
        surroundings = survey(manifold, sites, self.scales)
        shares = self.shares(surroundings).astype(float)
        return Smoothed(manifold, sites, surroundings.shapes, shares)


class Trial:
    """One fold, ready to score rules: its held-out densities are linear in the shares."""

    def __init__(self, manifold: Manifold, fold: Fold, scales: np.ndarray):
        self.surroundings = survey(manifold, fold.kept, scales)
        self.weights = fold.held_out.weights
        shapes, points = self.surroundings.shapes, fold.held_out.points
        profiles, kernels = self.surroundings.allowed.shape

        blocks, log_units = [], []
        for terms in kernel_terms(manifold, fold.kept, shapes, points, NEIGHBOURS):
            row, pair, kernel = np.nonzero(terms.values > NEGLIGIBLE_TERM)
            entries = (
                terms.values[row, pair, kernel],
                (row, terms.profiles[row, pair] * kernels + kernel),
            )
            blocks.append(sparse.csr_array(entries, (len(terms.values), profiles * kernels)))
            log_units.append(terms.log_unit)
        self.terms = sparse.vstack(blocks, format="csr")
        log_background = background(manifold, fold.kept).log_densities(points)
        log_odds = log_background - np.concatenate(log_units) + np.log(BACKGROUND_SHARE)
        self.background = np.exp(log_odds.clip(-30, 30))

        mass = np.bincount(shapes.profiles, fold.kept.weights, profiles) / fold.kept.weights.sum()
        octaves = np.log2(scales[-1] / shapes.across)
        self.costs = (NARROWNESS_COST * self.weights.sum() * np.outer(mass, octaves)).astype("f")

    def loss(self, rule: Rule) -> tuple[float, np.ndarray]:
        """The weighted held-out NLL up to a constant, and its gradient in (biases, slopes)."""
        shares = rule.shares(self.surroundings)
        densities = self.terms @ shares.ravel() + self.background
        value = np.sum(self.costs * shares, dtype=float) - self.weights @ np.log(densities)

        pull = self.terms.T @ (self.weights / densities).astype(np.float32)
        by_log_share = shares * (self.costs - pull.reshape(shares.shape))
        by_logit = by_log_share - shares * by_log_share.sum(axis=1, keepdims=True)
        by_slope = self.surroundings.features.reshape(-1, FEATURES).T @ by_logit.reshape(-1, 2)
        return value, np.concatenate([by_logit.sum(axis=0, dtype=float), by_slope.ravel()])


def fit_rule(manifold: Manifold, sites: Sites, folds: Iterable[Fold]) -> Rule:
    """The rule with the best penalised likelihood on the held-out parts of `folds`."""
    floor = narrowest_width(manifold, sites)
    scales = ladder(floor, min(width_limit(manifold) / STRETCH, sites.spread()), SCALE_RATIO)
    trials = [Trial(manifold, fold, scales) for fold in folds]
    precisions = np.repeat([BIAS_PRECISION, SLOPE_PRECISION], [2 * len(scales), 2 * FEATURES])

    def as_rule(parameters: np.ndarray) -> Rule:
        biases, slopes = np.split(parameters.reshape(-1, 2), [len(scales)])
        return Rule(floor, biases, slopes)

    start = np.zeros(len(precisions))
    if not trials:
        return as_rule(start)
    weights = np.concatenate([trial.weights for trial in trials])
    effective_count = weights.sum() ** 2 / np.sum(weights**2)

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        values, gradients = zip(*(trial.loss(as_rule(parameters)) for trial in trials), strict=True)
        shrinkage = precisions * parameters / effective_count
        value = sum(values) / weights.sum() + shrinkage @ parameters / 2
        return value, sum(gradients) / weights.sum() + shrinkage

    options = {"maxiter": OPTIMISER_STEPS, "maxcor": 30}
    best = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return as_rule(best.x.round(3))
