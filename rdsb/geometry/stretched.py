"""A manifold whose factors are each measured in a unit of their own."""

from __future__ import annotations

import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rdsb.geometry.base import Manifold
from rdsb.geometry.factors import Factors


class Stretched(Manifold):
    """The points of `base` under another product metric, in which round kernels suit the data."""

    base: Manifold
    units: np.ndarray  # [tangent_size]: the length on `base` of a unit tangent
    feature_units: np.ndarray
    log_ratio: np.ndarray  # of a volume on `base` to the same volume here

    def __init__(self, base: Manifold, units: np.ndarray | float = 1.0):
        """`units` has one entry for each of the base's `Factors`, or one for all."""
        factors = Factors.of(base)
        units = np.broadcast_to(units, factors.dims.shape).astype(float)
        self.base, self.log_ratio = base, np.asarray(factors.dims @ np.log(units))
        self.units, self.feature_units = units[factors.of_tangent], units[factors.of_feature]

    @classmethod
    def of(cls, manifold: Manifold) -> Stretched:
        return manifold if isinstance(manifold, cls) else cls(manifold)

    @property  # type: ignore[misc]
    def dim(self) -> int:  # type: ignore[override]
        return self.base.dim

    @property
    def size(self) -> int:
        return self.base.size

    @property
    def tangent_size(self) -> int:
        return self.base.tangent_size

    @property
    def log_volume(self) -> float:
        return self.base.log_volume - float(self.log_ratio)

    def origin(self) -> Array:
        return self.base.origin()

    def normalise(self, y: Array) -> Array:
        return self.base.normalise(y)

    def project(self, x: Array, v: Array) -> Array:
        return self.base.project(x, v)

    def basis(self, x: Array) -> Array:
        return self.base.basis(x)

    def exp(self, x: Array, v: Array) -> Array:
        return self.base.exp(x, v * self.units)

    def log(self, x: Array, y: Array) -> Array:
        return self.base.log(x, y) / self.units

    def transport(self, x: Array, y: Array, v: Array) -> Array:
        return self.base.transport(x, y, v)

    def embed(self, x: Array) -> Array:
        return self.base.embed(x) / self.feature_units

    def log_exp_jacobian(self, v: Array) -> Array:
        return self.base.log_exp_jacobian(v * self.units)

    def log_heat_kernel(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        raise NotImplementedError("a stretched manifold serves smoothing, not Brownian motion")
