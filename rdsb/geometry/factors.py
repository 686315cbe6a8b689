"""A manifold taken apart into lines, circles and curved factors, each with a scale of its own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.product import Product
from rdsb.geometry.torus import Torus


class Factors(NamedTuple):
    """What each factor is, and which one each coordinate, tangent axis and feature belongs to."""

    dims: np.ndarray
    is_line: np.ndarray
    is_compact: np.ndarray
    of_coordinate: np.ndarray
    of_tangent: np.ndarray
    of_feature: np.ndarray

    @classmethod
    def of(cls, manifold: Manifold) -> Factors:
        dims: list[int] = []
        is_line, is_compact, owners = [], [], []
        for part in parts_of(manifold):
            count = part.dim if type(part) in (Euclidean, Torus) else 1
            sizes = part.size, part.tangent_size, _feature_count(part)
            owners.append([len(dims) + np.arange(size) % count for size in sizes])
            dims += [part.dim // count] * count
            is_line += [type(part) is Euclidean] * count
            is_compact += [part.compact] * count
        by_owner = map(np.concatenate, zip(*owners, strict=True))
        return cls(np.array(dims), np.array(is_line), np.array(is_compact), *by_owner)

    def variances(self, features: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The variance of embedded points on each factor, per dimension."""
        offsets = features - features[0]  # A constant feature then has no variance at all.
        offsets -= np.average(offsets, axis=0, weights=weights)
        squares = np.average(offsets**2, axis=0, weights=weights)
        return np.bincount(self.of_feature, squares) / self.dims


def parts_of(manifold: Manifold) -> Iterator[Manifold]:
    """The manifolds of a product and of the products in it, or else the manifold itself."""
    if isinstance(manifold, Product):
        for factor in manifold.factors:
            yield from parts_of(factor)
    else:
        yield manifold


def _feature_count(manifold: Manifold) -> int:
    return len(jax.eval_shape(lambda: manifold.embed(manifold.origin())))
