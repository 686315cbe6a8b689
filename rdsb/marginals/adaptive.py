"""Adaptive smoothing: each site weighs its kernels by what lies around it.

A kernel's share is a softmax, over the site's kernels, of a bias for its scale and shape plus a
linear function of the surroundings at that scale. Every site keeps its own weight.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from rdsb.geometry.base import Manifold
from rdsb.marginals.bandwidths import contracted, factor_variances, variance_budget
from rdsb.marginals.folds import Fold
from rdsb.marginals.kernels import Kernels, kernel_terms
from rdsb.marginals.points import BACKGROUND_SHARE, background
from rdsb.marginals.sites import Sites
from rdsb.marginals.surroundings import FEATURES, STRETCH, Surroundings, survey
from rdsb.marginals.widths import ladder, narrowest_width, rounded, width_limit

SCALE_RATIO, MOST_SCALES = 2.0, 30
NEIGHBOURS = 32
# Terms below this share of the largest one at their point are left out of the fit.
NEGLIGIBLE_TERM = 1e-4
# Precisions of the normal priors that shrink the fit where held-out points are few.
BIAS_PRECISION, SLOPE_PRECISION = 0.05, 1.0
# Nats that a halving of all widths must gain, since a network has to learn the result.
NARROWNESS_COST = 0.01
OPTIMISER_STEPS = 40
WIDEST = 16  # widths of the background, which already reaches the most isolated points
# Nats that the whole budget of added variance costs, tried in turn until the fit keeps to it.
VARIANCE_PRICES = 0, *(0.01 * 2.5 ** np.arange(10))


class Rule(NamedTuple):
    """The parameters of the smoothing; the two columns are for round and elongated kernels."""

    floor: float
    biases: np.ndarray  # [scales, 2]
    slopes: np.ndarray  # [FEATURES, 2]
    added_variance: float = 0.0  # that the kernels add along an axis, and that is made up for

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

    def apply(self, manifold: Manifold, sites: Sites) -> Kernels:
        if self.added_variance:
            sites = contracted(manifold, sites, self.added_variance)
        surroundings = survey(manifold, sites, self.scales)
        shares = self.shares(surroundings).astype(float)
        return Kernels(manifold, sites, surroundings.shapes, shares)


class Trial:
    """One fold, ready to score rules: its held-out densities are linear in the shares."""

    def __init__(
        self, manifold: Manifold, fold: Fold, scales: np.ndarray, wide: float | None = None
    ):
        """`wide` is the width of the background."""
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
        log_background = background(manifold, fold.kept, wide).log_densities(points)
        log_odds = log_background - np.concatenate(log_units) + np.log(BACKGROUND_SHARE)
        self.background = np.exp(log_odds.clip(-30, 30))

        mass = np.bincount(shapes.profiles, fold.kept.weights, profiles) / fold.kept.weights.sum()
        octaves = np.log2(scales[-1] / shapes.across)
        self.costs = (NARROWNESS_COST * self.weights.sum() * np.outer(mass, octaves)).astype("f")
        squares = shapes.along**2 + (manifold.dim - 1) * shapes.across**2
        self.variances = np.outer(mass, squares / manifold.dim).astype("f")

    def added_variance(self, rule: Rule) -> float:
        """Along one axis."""
        return float(np.sum(self.variances * rule.shares(self.surroundings), dtype=float))

    def loss(self, rule: Rule, price: float = 0.0) -> tuple[float, np.ndarray]:
        """The weighted held-out NLL up to a constant, and its gradient in (biases, slopes).

        `price` is in nats for a unit of added variance.
        """
        shares = rule.shares(self.surroundings)
        costs = self.costs + np.float32(price * self.weights.sum()) * self.variances
        densities = self.terms @ shares.ravel() + self.background
        value = np.sum(costs * shares, dtype=float) - self.weights @ np.log(densities)

        pull = self.terms.T @ (self.weights / densities).astype(np.float32)
        by_log_share = shares * (costs - pull.reshape(shares.shape))
        by_logit = by_log_share - shares * by_log_share.sum(axis=1, keepdims=True)
        by_slope = self.surroundings.features.reshape(-1, FEATURES).T @ by_logit.reshape(-1, 2)
        return value, np.concatenate([by_logit.sum(axis=0, dtype=float), by_slope.ravel()])


def fit_rule(
    manifold: Manifold,
    sites: Sites,
    folds: Iterable[Fold],
    least: float = 0.0,
    wide: float | None = None,
) -> Rule:
    """The rule with the best penalised likelihood on the held-out parts of `folds`.

    No kernel is narrower than `least`, and `wide` is the width of the background.
    """
    floor = narrowest_width(manifold, sites)
    # Far clusters and outliers make the extent a poor guide to the detail.
    floor = min(floor, sites.spacing() / 4 or floor)
    floor = rounded(max(floor, least, sites.spread() / SCALE_RATIO ** (MOST_SCALES - 1)))
    budget = variance_budget(manifold, sites)
    narrowest_spread = math.sqrt(factor_variances(manifold, sites)[0].min())
    widest = min(width_limit(manifold) / STRETCH, sites.spread(), narrowest_spread)
    scales = ladder(floor, widest if wide is None else min(widest, WIDEST * wide), SCALE_RATIO)
    trials = [Trial(manifold, fold, scales, wide) for fold in folds]
    precisions = np.repeat([BIAS_PRECISION, SLOPE_PRECISION], [2 * len(scales), 2 * FEATURES])

    def as_rule(parameters: np.ndarray) -> Rule:
        biases, slopes = np.split(parameters.reshape(-1, 2), [len(scales)])
        return Rule(floor, biases, slopes)

    start = np.zeros(len(precisions))
    if not trials:
        return as_rule(start)
    weights = np.concatenate([trial.weights for trial in trials])
    effective_count = weights.sum() ** 2 / np.sum(weights**2)

    def objective(parameters: np.ndarray, price: float) -> tuple[float, np.ndarray]:
        rule = as_rule(parameters)
        values, gradients = zip(*(trial.loss(rule, price) for trial in trials), strict=True)
        shrinkage = precisions * parameters / effective_count
        value = sum(values) / weights.sum() + shrinkage @ parameters / 2
        return value, sum(gradients) / weights.sum() + shrinkage

    options = {"maxiter": OPTIMISER_STEPS, "maxcor": 30}
    best = start
    for price in VARIANCE_PRICES:
        best = optimize.minimize(
            objective, best, (price / budget,), jac=True, method="L-BFGS-B", options=options
        ).x
        if (added := trials[0].added_variance(as_rule(best))) <= budget:
            break
    return as_rule(best.round(3))._replace(added_variance=rounded(added))
