"""What lies around each site at each scale: the inputs of the adaptive smoothing."""

from typing import NamedTuple

import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.marginals.kernels import Shapes
from rdsb.marginals.shells import Shells
from rdsb.marginals.sites import Sites, displacements, tree_of

FEATURES = 11
# An elongated kernel is this much longer, and thinner, than the round one of its scale.
STRETCH = 2.0
# Neighbours are weighted by a normal window this many times the scale.
WINDOW = 2.0
NEIGHBOURS = 12
# Beyond this many sites, each borrows the profile of the nearest in a subsample.
PROFILES = 20_000
SITES_AT_ONCE = 2048


class Surroundings(NamedTuple):
    """Kernels 2s and 2s + 1 are the round and the elongated one of scale s."""

    shapes: Shapes
    features: np.ndarray  # [profiles, scales, FEATURES]
    allowed: np.ndarray  # [profiles, kernels]


def survey(manifold: Manifold, sites: Sites, scales: np.ndarray) -> Surroundings:
    """Measure the crowding and the main direction around the sites at each of `scales`."""
    anchors = sites.at_most(PROFILES)
    counts, covariances = _moments(manifold, anchors, WINDOW * scales)
    directions, elongations = _principal_axes(covariances)

    # An axis needs neighbours to define it, and is tangent only at the site where it was found.
    has_axis = np.trace(covariances) > 1e-3 * scales**2
    has_axis &= (scales > scales[0]) & (anchors is sites)
    axes = np.stack([np.zeros_like(directions), directions * has_axis[..., None]], axis=2)
    profiles = np.arange(len(sites))
    if anchors is not sites:
        profiles = tree_of(anchors.embedded).query(sites.embedded)[1]
    shapes = Shapes(
        along=np.outer(scales, [1, STRETCH]).ravel(),
        across=np.outer(scales, [1, 1 / STRETCH]).ravel(),
        axes=axes.reshape(len(anchors), 2 * len(scales), -1).astype(np.float32),
        profiles=profiles.astype(np.int32),
    )
    allowed = np.stack([np.ones_like(has_axis), has_axis], axis=2).reshape(len(anchors), -1)
    return Surroundings(shapes, _features(counts, elongations, anchors.rows), allowed)


def _moments(
    manifold: Manifold, sites: Sites, windows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Windowed counts of the other sites [sites, scales], and scatter matrices [:, :, ...]."""
    shells = Shells(sites.embedded, np.ones(len(sites)), NEIGHBOURS)
    decay = (-0.5 / windows**2).astype(np.float32)[:, None]
    size = manifold.tangent_size
    blocks = []
    for start in range(0, len(sites), SITES_AT_ONCE):
        block = slice(start, start + SITES_AT_ONCE)
        near, factors = shells.around(sites.embedded[block])
        factors[near == np.arange(len(sites))[block, None]] = 0
        vectors = displacements(manifold, sites.points[block, None], sites.points[near])[0]
        squared = np.einsum("npt,npt->np", vectors, vectors)[:, None]
        weights = np.exp((decay * squared).clip(min=-30)) * factors[:, None].astype(np.float32)
        # With a leading 1, one product gives the count, the sum and the second moments.
        padded = np.concatenate([np.ones_like(vectors[..., :1]), vectors], axis=-1)
        blocks.append(weights @ np.einsum("nps,npt->npst", padded, padded).reshape(*near.shape, -1))
    moments = np.moveaxis(np.concatenate(blocks), -1, 0).astype(float, order="C")
    moments = moments.reshape(size + 1, size + 1, len(sites), len(windows))
    counts, sums = moments[0, 0], moments[0, 1:]
    return counts, moments[1:, 1:] - sums[:, None] * sums / (1 + counts)


def _principal_axes(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Leading unit eigenvectors, and the margin by which they hold most of the trace.

    Repeated squaring with the batch last is several times faster than `eigh` on small matrices.
    """
    tiny = np.finfo(float).tiny
    power = matrices = matrices / np.maximum(np.trace(matrices), tiny)
    for _ in range(4):
        power = np.einsum("ij...,jk...->ik...", power, power)
    column = np.einsum("ii...->i...", power).argmax(axis=0)
    axes = np.take_along_axis(power, column[None, None], axis=1)[:, 0]
    axes /= np.maximum(np.linalg.norm(axes, axis=0), tiny)
    leading = np.einsum("i...,ij...,j...->...", axes, matrices, axes)
    return np.moveaxis(axes, 0, -1), (2 * leading - 1).clip(0, 1)


def _features(counts: np.ndarray, elongations: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Their order is part of the format of a resolved smoothing."""
    scale = np.arange(counts.shape[1])
    crowding = [np.log1p(counts)[:, (scale + step).clip(0, scale[-1])] for step in (-2, -1, 0, 1)]
    solitude = [np.exp(-level) for level in crowding[1:]]
    repeats = np.log(rows)[:, None]
    columns = [
        *crowding,
        *solitude,
        elongations * (1 - solitude[1]),
        repeats * (2 * scale / len(scale) - 1),
        repeats * (scale == 0),
        (repeats > 0) * (scale == 0),
    ]
    return np.stack(columns, axis=-1, dtype=np.float32)
