"""Smoothing in many dimensions, where kernels wide enough to fill the gaps would blur the law.

A drift generalises better than any kernel there, but learns isolated points by heart. So each
point is moved by a share of the distance to its neighbours, and now and then by more.
"""

import math

import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.marginals.kernels import Kernels, Shapes
from rdsb.marginals.sites import SPACING_SITES, Sites, tree_of
from rdsb.marginals.widths import narrowest_width, width_limit

SHARE_OF_GAP = 0.2
NEIGHBOUR = 3  # the one whose distance is a point's gap
ISOLATED = 0.85  # the quantile of gaps below which the share shrinks: crowded points need little
TAIL = np.array([0.86, 0.11, 0.025, 0.005])  # the shares of a point's own width and its doublings
MOST_VARIANCE = 0.02  # that the jitter may add, as a share of the data's
MOST_PAIRS = 4e8  # of points whose distance is taken: a tree is no help in many dimensions


def jittered(manifold: Manifold, sites: Sites) -> Kernels:
    references = sites.at_most(min(SPACING_SITES, int(MOST_PAIRS / len(sites)))).embedded
    rank = min(NEIGHBOUR + 1, len(references))
    steps = SHARE_OF_GAP * tree_of(references).query(sites.embedded, k=[rank], workers=-1)[0][:, 0]
    usual, isolated = np.quantile(steps, [0.5, ISOLATED])
    steps = np.maximum(steps * np.minimum(1, steps / max(isolated, 1e-300)), usual / 5)
    added = np.average(steps**2, weights=sites.weights) * (TAIL @ 4.0 ** np.arange(len(TAIL)))
    steps *= min(1.0, sites.spread() * math.sqrt(MOST_VARIANCE / max(added, 1e-300)))
    own = np.maximum(steps / math.sqrt(manifold.dim), narrowest_width(manifold, sites))
    # Widths on a ladder of half doublings, so that points can share their mixtures.
    rungs = np.rint(2 * np.log2(own / own.min())).astype(np.int32)
    profiles = np.arange(rungs.max() + 1)
    shares = np.zeros((len(profiles), len(profiles) + 2 * (len(TAIL) - 1)))
    shares[profiles[:, None], profiles[:, None] + 2 * np.arange(len(TAIL))] = TAIL
    widths = np.minimum(own.min() * 2 ** (np.arange(shares.shape[1]) / 2), width_limit(manifold))
    axes = np.zeros((*shares.shape, manifold.tangent_size), np.float32)
    return Kernels(manifold, sites, Shapes(widths, widths, axes, rungs), shares)
