"""The plain kernel density estimate that a learned density is compared with.

It takes none of its limits from the model's smoothing, whose faults it would otherwise share.
"""

import math
from collections.abc import Iterator
from typing import Self

import jax
import numpy as np
from scipy.special import logsumexp

from rdsb.evaluation.axes import Standardiser, axes_of
from rdsb.evaluation.rows import locations, resample
from rdsb.geometry.base import Manifold
from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.factors import parts_of
from rdsb.marginals.features import embed_rows
from rdsb.marginals.mixture import maximise_likelihood
from rdsb.marginals.shells import Shells
from rdsb.marginals.sites import Sites, displacements, tree_of
from rdsb.marginals.widths import width_limit

# The most sites, and those summed exactly and in each shell beyond them. Both fall as the
# features rise, since a tree then saves little.
_MOST_SITES, _NEIGHBOURS = 2**17, 64
_MOST_FITTED, _MOST_WIDTHS, _PROBES = 2_000, 48, 500
_CLOSE = 0.25  # the quantile of the gaps between neighbours that counts as their spacing
_LEAST_LOG_JACOBIAN = -10.0  # exp is singular at a conjugate point, where no kernel has mass


class KernelEstimate:
    """One mixture of normal kernels for all points, each scaled to the spread of every axis.

    Its last kernel is uniform on the compact factors. All sums are in float64.
    """

    def __init__(self, manifold: Manifold, points: np.ndarray, weights: np.ndarray) -> None:
        """With even shares; see `fit`."""
        self._manifold, axes = manifold, axes_of(manifold)
        firsts, weights = locations(points, weights)
        with jax.enable_x64():
            sites = Sites.distinct(manifold, points[firsts], weights)
        size = sites.embedded.shape[1]
        sites = self._sites = sites.at_most(_MOST_SITES // (size if size > 4 else 1))
        typical = sites.embedded[resample(sites.weights, 4096, np.random.default_rng(0))]
        self._standardise = Standardiser(typical, axes)
        features = self._standardise(sites.embedded)
        self._shells = Shells(features, sites.weights, int(np.clip(1024 // size, 4, _NEIGHBOURS)))

        narrowest, widest = _floor(features, manifold.dim), max(np.abs(features).max(), 1.0)
        count = min(_MOST_WIDTHS, 2 + math.ceil(2 * math.log2(max(widest / narrowest, 1))))
        ladder = np.append(np.geomspace(min(narrowest, widest), widest, count), 2 * widest)
        floors = [_floor(features[:, axis.features], axis.dim) for axis in axes]
        spreads = self._standardise.spreads[[axis.features[0] for axis in axes]]
        widths = np.maximum.outer(floors, ladder) * spreads[:, None]
        self._factors = list(_by_factor(manifold, widths))
        self._shares = np.full(len(ladder), 1 / len(ladder))

    @classmethod
    def fit(
        cls,
        manifold: Manifold,
        train: np.ndarray,
        train_weights: np.ndarray,
        validation: np.ndarray,
        validation_weights: np.ndarray,
    ) -> Self:
        """Fit the shares on the validation points, or without any on locations left out in turn."""
        estimate = cls(manifold, train, train_weights)
        if leave_out := not len(validation):
            validation, validation_weights = estimate._sites.points, estimate._sites.weights
        if len(validation) > leave_out:
            drawn = resample(validation_weights, _MOST_FITTED, np.random.default_rng(0))
            rows, counts = np.unique(drawn, return_counts=True)
            logs = estimate._log_kernels(validation[rows], rows if leave_out else None)
            # As if one more point were spread over all kernels, so that none is ruled out.
            fitted = maximise_likelihood(logs, counts)
            estimate._shares = (len(rows) * fitted + estimate._shares) / (len(rows) + 1)
        return estimate

    @property
    def has_constant_axis(self) -> bool:
        """A density along such an axis is arbitrary."""
        return not self._standardise.varies.all()

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        return logsumexp(self._log_kernels(points), axis=1, b=self._shares)

    def _log_kernels(self, points: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """The log density of each kernel, [points, kernels], without each point's `own` site."""
        weights, blocks = self._sites.weights / self._sites.weights.sum(), []
        with jax.enable_x64():
            features = self._standardise(embed_rows(self._manifold, points))
            for start in range(0, len(points), 128):
                block = slice(start, start + 128)
                near, factors = self._shells.around(features[block])
                masses = factors * weights[near]
                if own is not None:
                    masses[near == own[block, None]] = 0
                logs = np.log(masses.clip(1e-300))[..., None]
                for factor, part, widths in self._factors:
                    centres = self._sites.points[near, part]
                    logs = logs + _log_normals(factor, centres, points[block, part], widths)
                peaks = logs.max(axis=1)
                # Terms this small add nothing, and subnormal numbers are slow.
                blocks.append(peaks + np.log(np.exp((logs - peaks[:, None]).clip(-50)).sum(axis=1)))
        return np.concatenate(blocks)


def _by_factor(
    manifold: Manifold, widths: np.ndarray
) -> Iterator[tuple[Manifold, slice, np.ndarray]]:
    """Each factor, its place in a point, and its rows of `widths` [axes, kernels]."""
    first = 0
    for factor in parts_of(manifold):
        own, widths = np.split(widths, [len(axes_of(factor))])
        limit = width_limit(factor) if factor.compact else np.inf
        yield factor, slice(first, first + factor.size), own.clip(max=limit)
        first += factor.size


def _log_normals(
    factor: Manifold, centres: np.ndarray, points: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """One factor's log densities, [points, centres, kernels], for `widths` [axes, kernels]."""
    if isinstance(factor, Euclidean):  # many times quicker in many dimensions
        vectors, log_jacobians = points[:, None] - centres, np.zeros(1)
    else:
        vectors, log_jacobians = displacements(factor, centres, points[:, None])
    squares = np.square(vectors).reshape(*vectors.shape[:2], len(widths), -1).sum(-1)
    logs = squares @ (-0.5 / widths**2)
    logs -= factor.dim * np.log(math.sqrt(2 * math.pi) * widths).mean(0)
    logs -= np.maximum(log_jacobians, _LEAST_LOG_JACOBIAN)[..., None]
    if factor.compact:
        logs[..., -1] = -factor.log_volume
    return logs


def _floor(features: np.ndarray, dim: int) -> float:
    """The standard deviation of rounding to the spacing of the distinct points.

    A narrower kernel would gain only on exact repeats, and on those without limit.
    """
    distinct = features[locations(features.round(9))[0]]
    if len(distinct) < 2:
        return 1.0
    probes = distinct[:: math.ceil(len(distinct) / _PROBES)]
    gaps = tree_of(distinct).query(probes, k=[2])[0]
    return float(np.quantile(gaps, _CLOSE) / math.sqrt(12 * dim))
