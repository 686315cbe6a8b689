"""What a sample says of its kernels before any is fitted: their axes, limits and exceptions."""

from __future__ import annotations

import math
from dataclasses import replace

import jax
import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.geometry.factors import Factors
from rdsb.geometry.stretched import Stretched
from rdsb.marginals.features import embed_rows
from rdsb.marginals.points import BACKGROUND_SHARE
from rdsb.marginals.sites import SPACING_SITES, Sites, displacements, moved, tree_of
from rdsb.marginals.uniform import Uniform
from rdsb.marginals.widths import width_limit

WIDE = 0.25  # radians: data that spreads further is measured by its compact factor's own size
CONSTANT = 0.02  # stands for the spread of a factor on which the data does not vary
NEARLY_FLAT = 0.5  # the spread on a curved factor up to which points can be drawn to their mean
# Shares of a factor's variance that kernels may add: outright, and if the points are drawn in.
MOST_ADDED, MOST_CONTRACTED = 0.05, 0.3
HEAVY_SHARE, HEAVY_RATIO = 0.005, 10  # of the whole weight, and of the 90th percentile of sites'
FEWEST_SITES, MOST_ROWS_A_SITE = 20, 8
PEAKS_APART = 8  # widths between neighbouring peaks: a draw is then nearest to its own
DETAIL_RANK = 10  # the neighbour whose distance is the size of a sample's detail
ROUNDINGS = 250  # that the narrowest kernel spans, so that a drift can still be learned on it


def kernel_axes(manifold: Manifold, sites: Sites) -> np.ndarray:
    """A unit of width for each factor, in proportion to the spread of the sites on it."""
    factors = Factors.of(manifold)
    features = sites.at_most(SPACING_SITES).embedded
    spreads = np.sqrt(factors.variances(features))
    # A few gross outliers must not set the scale of all the rest.
    bulk = np.quantile(np.abs(features - np.median(features, axis=0)), 0.9, axis=0)
    bulk = 5 * np.sqrt(np.bincount(factors.of_feature, bulk**2) / factors.dims)
    spreads = np.where(bulk > 0, np.minimum(spreads, bulk), spreads)
    spreads = np.where(spreads > 1e-12, spreads, CONSTANT * np.where(factors.is_compact, 0.1, 1))
    if not factors.is_compact.any():
        return spreads
    widest = max(WIDE, spreads[factors.is_compact].max())
    return np.where(factors.is_compact, np.minimum(spreads / WIDE, 1), spreads / widest)


def factor_variances(manifold: Manifold, sites: Sites) -> tuple[np.ndarray, np.ndarray]:
    """Each factor's variance, infinite if it has none; and whether it is near enough to flat."""
    space = Stretched.of(manifold)
    factors = Factors.of(space.base)
    variances = factors.variances(sites.embedded, sites.weights)
    lengths = sites.embedded * space.feature_units
    is_flat = factors.is_line | (factors.variances(lengths, sites.weights) < NEARLY_FLAT**2)
    # Far out in hyperbolic space nearly every step leads outwards, so the radius is an axis too.
    for factor in np.flatnonzero(~is_flat & ~factors.is_compact & (factors.dims > 1)):
        radii = np.linalg.norm(sites.embedded[:, factors.of_feature == factor], axis=1)
        variances[factor] = min(variances[factor], np.cov(radii, aweights=sites.weights, ddof=0))
    return np.where(variances > 1e-20, variances, math.inf), is_flat


def variance_budget(manifold: Manifold, sites: Sites) -> float:
    """The variance that kernels may add along an axis, given that `contracted` takes some back."""
    variances, is_flat = factor_variances(manifold, sites)
    return float((np.where(is_flat, MOST_CONTRACTED, MOST_ADDED) * variances).min())


def contracted(manifold: Manifold, sites: Sites, added: float) -> Sites:
    """The sites drawn towards their mean, so that kernels of variance `added` keep their spread."""
    variances, is_flat = factor_variances(manifold, sites)
    excess = (is_flat * added / variances - MOST_ADDED / 2).clip(0, MOST_CONTRACTED)
    if not excess.any():
        return sites
    shares = np.sqrt(1 - excess)[Factors.of(Stretched.of(manifold).base).of_tangent]
    centre = sites.middle(manifold)
    points = moved(manifold, centre, shares * displacements(manifold, centre, sites.points)[0])
    return replace(sites, points=points.astype(float), embedded=embed_rows(manifold, points))


def heavy_share(sites: Sites) -> float:
    """The share of the weight beyond which a site is a peak of its own, not one of a crowd."""
    usual = np.quantile(sites.weights, 0.9, method="lower") / sites.weights.sum()
    return min(1.0, max(HEAVY_SHARE, HEAVY_RATIO * float(usual)))


def is_discrete(sites: Sites) -> bool:
    """Whether the rows keep to a few locations, which leaves no gaps between them to fill."""
    return len(sites) < FEWEST_SITES or sites.rows.mean() >= MOST_ROWS_A_SITE


def peak_width(manifold: Manifold, sites: Sites, rank: int = 1) -> float:
    """A width that keeps a site apart from its `rank`-th neighbour."""
    width = sites.spacing(rank) / PEAKS_APART or CONSTANT
    widest = math.sqrt(MOST_ADDED * factor_variances(manifold, sites)[0].min())
    return min(width, widest, width_limit(manifold))


def background_width(space: Stretched, sites: Sites) -> float | None:
    """Enough to reach a point as isolated as the most isolated sites; None if that is anywhere."""
    gaps = sites.gaps(probes=int(4 / BACKGROUND_SHARE) if space.dim < 8 else 1000)
    gap = float(np.quantile(gaps, 1 - BACKGROUND_SHARE, method="lower"))
    if space.compact:
        anywhere = embed_rows(space, Uniform(space.base).draw(jax.random.key(0), 200))
        distances = tree_of(sites.at_most(SPACING_SITES).embedded).query(anywhere)[0]
        if np.median(distances) < 2 * gap:
            return None
    width = min(gap, sites.spread()) / math.sqrt(space.dim)
    return min(width or CONSTANT, width_limit(space))


def least_width(space: Stretched, sites: Sites, precision: str) -> float:
    """The narrowest kernel that this floating-point type can follow at the sites."""
    factors = Factors.of(space.base)
    sizes = np.zeros(len(factors.dims))
    usual = np.median(np.abs(sites.at_most(SPACING_SITES).points), axis=0)
    np.maximum.at(sizes, factors.of_coordinate, usual)
    roundings = np.finfo(precision).eps * sizes[factors.of_tangent] / space.units
    return ROUNDINGS * float(roundings.max())
