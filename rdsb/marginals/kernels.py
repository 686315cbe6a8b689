"""Weighted points, each spread over a mixture of normal kernels."""

import math
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.geometry.stretched import Stretched
from rdsb.marginals.base import Point, Scalar, Transformed, Words
from rdsb.marginals.features import embed_rows
from rdsb.marginals.shells import Shells
from rdsb.marginals.sites import Sites, displacements
from rdsb.marginals.tables import AliasTable, standard_normal, unit_interval

# Sites summed exactly around a point, and in each of the ever thinner shells beyond them.
NEIGHBOURS = 256
# Kernels that together hold less of the mass than this do not count as a feature to resolve.
NEGLIGIBLE_SHARE = 0.03
QUERIES_AT_ONCE = 128
# exp is singular at a conjugate point, where no kernel has mass to speak of.
LEAST_LOG_JACOBIAN = -10.0


class Shapes(NamedTuple):
    """The kernels on offer: each has one width `along` an axis and another `across` it.

    Sites of one profile share their axes and their mixture weights.
    """

    along: np.ndarray  # [kernels]
    across: np.ndarray  # [kernels]
    axes: np.ndarray  # [profiles, kernels, tangent_size]: unit tangents, or 0 for a round kernel
    profiles: np.ndarray  # [sites]

    @classmethod
    def round(cls, manifold: Manifold, sites: Sites, widths: np.ndarray) -> "Shapes":
        axes = np.zeros((1, len(widths), manifold.tangent_size), np.float32)
        return cls(widths, widths, axes, np.zeros(len(sites), np.int32))


class Terms(NamedTuple):
    """What each kernel of nearby sites adds to the density at some points, before its share."""

    profiles: np.ndarray  # [points, pairs]
    values: np.ndarray  # [points, pairs, kernels], at most 1
    log_unit: np.ndarray  # [points]: the log of the density that a value of 1 stands for


class Kernels(Transformed):
    """Pick a site by its weight, a kernel by the site's `shares`, and step by exp.

    The kernels are round or elongated in `space`, which may stretch the law's own manifold.
    """

    space: Stretched
    points: np.ndarray
    weights: np.ndarray
    shapes: Shapes
    shares: np.ndarray
    thresholds: np.ndarray
    choice: AliasTable

    def __init__(self, manifold: Manifold, sites: Sites, shapes: Shapes, shares: np.ndarray):
        self.space = Stretched.of(manifold)
        self.manifold, self.shapes, self.shares = self.space.base, shapes, shares
        self.points = sites.points
        self.weights = sites.weights / sites.weights.sum()
        self.thresholds = np.cumsum(shares, axis=1)
        self.choice = AliasTable(self.weights)

    @classmethod
    def of_width(cls, manifold: Manifold, sites: Sites, width: float) -> "Kernels":
        """One round kernel for every point."""
        shapes = Shapes.round(manifold, sites, np.array([width]))
        return cls(manifold, sites, shapes, np.ones((1, 1)))

    @property
    def sample_size(self) -> float:
        return len(self.points)

    @property
    def copied_share(self) -> float:
        return 1.0

    @property
    def word_count(self) -> int:
        return 3 + self.manifold.tangent_size

    def from_words(self, words: Words) -> Point:
        shapes = jax.tree.map(jnp.asarray, self.shapes)
        site = self.choice.pick(words[:2])
        profile = shapes.profiles[site]
        thresholds = jnp.asarray(self.thresholds)[profile]
        kernel = jnp.sum(thresholds < unit_interval(words[2]) * thresholds[-1])

        centre = jnp.asarray(self.points)[site]
        noise = self.manifold.project(centre, standard_normal(words[3:]))
        axis = shapes.axes[profile, kernel].astype(noise.dtype)
        stretch = (shapes.along - shapes.across)[kernel] * jnp.sum(noise * axis)
        return self.space.exp(centre, shapes.across[kernel] * noise + stretch * axis)

    def log_density(self, x: Point) -> Scalar:
        shapes = jax.tree.map(jnp.asarray, self.shapes)
        vectors = jax.vmap(self.space.log, (0, None))(jnp.asarray(self.points), x)
        log_jacobians = jax.vmap(self.space.log_exp_jacobian)(vectors)
        axes = shapes.axes[shapes.profiles].astype(vectors.dtype)
        terms = _log_kernels(jnp, self.manifold.dim, shapes, axes, vectors, log_jacobians)
        masses = jnp.asarray(self.weights)[:, None] * jnp.asarray(self.shares)[shapes.profiles]
        return jax.nn.logsumexp(terms + jnp.log(masses)) - self.space.log_ratio

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        """Near sites are summed exactly and far ones sampled, which bounds the time."""
        sites = Sites.distinct(self.space, self.points, self.weights)
        shares = self.shares.astype(np.float32)
        chunks = [np.empty(0)]
        for terms in kernel_terms(self.space, sites, self.shapes, points, NEIGHBOURS):
            total = np.einsum("qpk,qpk->q", terms.values, shares[terms.profiles])
            chunks.append(np.log(total) + terms.log_unit)
        return np.concatenate(chunks)

    def mean_shares(self) -> np.ndarray:
        """The share of the whole mass that each kernel carries."""
        return np.bincount(self.shapes.profiles, self.weights, len(self.shares)) @ self.shares

    def width_quantile(self, level: float) -> float:
        """The width, at its narrowest, of the kernel that `level` of the mass has or undercuts."""
        widths, shares = self.shapes.across, self.mean_shares()
        return float(np.quantile(widths, level, weights=shares, method="inverted_cdf"))

    def thinnest(self, level: float) -> float:
        """`width_quantile` as a length on the manifold, along the factor where it is shortest."""
        return self.width_quantile(level) * float(self.space.units.min())

    @property
    def finest(self) -> float:
        return self.thinnest(NEGLIGIBLE_SHARE)


def kernel_terms(
    manifold: Manifold, sites: Sites, shapes: Shapes, points: np.ndarray, neighbours: int
) -> Iterator[Terms]:
    """The terms of the density at `points`, a block of points at a time."""
    shells = Shells(sites.embedded, sites.weights, neighbours)
    log_weights = np.log(sites.weights / sites.weights.sum())
    log_ratio = float(Stretched.of(manifold).log_ratio)
    embedded = embed_rows(manifold, points)
    for start in range(0, len(points), QUERIES_AT_ONCE):
        block = slice(start, start + QUERIES_AT_ONCE)
        near, factors = shells.around(embedded[block])
        vectors, log_jacobians = displacements(manifold, sites.points[near], points[block, None])
        profiles = shapes.profiles[near]
        logs = _log_kernels(np, manifold.dim, shapes, shapes.axes[profiles], vectors, log_jacobians)
        with np.errstate(divide="ignore"):
            logs += (np.log(factors) + log_weights[near]).astype(logs.dtype)[..., None]
        log_unit = logs.max(axis=(1, 2))
        logs -= log_unit[:, None, None]
        # Terms this small add nothing, and subnormal numbers are slow.
        yield Terms(profiles, np.exp(logs.clip(min=-50)), log_unit.astype(float) - log_ratio)


def _log_kernels(
    xp: ModuleType, dim: int, shapes: Shapes, axes: Any, vectors: Any, log_jacobians: Any
) -> Any:
    """The log density of every kernel at the ends of `vectors`, in NumPy or JAX as `xp` says."""
    along, across = shapes.along.astype(vectors.dtype), shapes.across.astype(vectors.dtype)
    log_peaks = -xp.log(along) - (dim - 1) * xp.log(across) - dim / 2 * math.log(2 * math.pi)
    squared = xp.einsum("...t,...t->...", vectors, vectors)[..., None]
    parallel = xp.einsum("...kt,...t->...k", axes, vectors)
    exponent = squared * (-0.5 / across**2) + parallel**2 * (0.5 / across**2 - 0.5 / along**2)
    return exponent + log_peaks - xp.maximum(log_jacobians, LEAST_LOG_JACOBIAN)[..., None]
