"""Products of manifolds, on which the factors move independently."""

import itertools
from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rdsb.geometry.base import Legs, Manifold


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


class Product(Manifold):
    """Points and tangents are those of the factors, end to end."""

    factors: tuple[Manifold, ...] = eqx.field(converter=tuple)

    @property  # type: ignore[misc]
    def dim(self) -> int:  # type: ignore[override]
        return sum(factor.dim for factor in self.factors)

    @property
    def size(self) -> int:
        return sum(factor.size for factor in self.factors)

    @property
    def tangent_size(self) -> int:
        return sum(factor.tangent_size for factor in self.factors)

    @property
    def spec_size(self) -> int:
        return sum(factor.spec_size for factor in self.factors)

    @property
    def circles(self) -> np.ndarray:
        return np.concatenate([factor.circles for factor in self.factors])

    @property
    def log_volume(self) -> float:
        return sum(factor.log_volume for factor in self.factors)

    @property
    def measure(self) -> str:
        return " × ".join(f"({factor.measure})" for factor in self.factors)

    @property
    def parts(self) -> list[tuple[Manifold, slice, slice]]:
        """Each factor, with its place in a point and its place in a tangent."""
        points = _slices([factor.size for factor in self.factors])
        tangents = _slices([factor.tangent_size for factor in self.factors])
        return list(zip(self.factors, points, tangents, strict=True))

    def origin(self) -> Array:
        return jnp.concatenate([factor.origin() for factor in self.factors])

    def point_from_numbers(self, numbers: np.ndarray) -> np.ndarray:
        places = _slices([factor.spec_size for factor in self.factors])
        pairs = zip(self.factors, places, strict=True)
        return np.concatenate([m.point_from_numbers(numbers[place]) for m, place in pairs])

    def normalise(self, y: Array) -> Array:
        return jnp.concatenate([m.normalise(y[p]) for m, p, _ in self.parts])

    def project(self, x: Array, v: Array) -> Array:
        return jnp.concatenate([m.project(x[p], v[t]) for m, p, t in self.parts])

    def basis(self, x: Array) -> Array:
        return jax.scipy.linalg.block_diag(*(m.basis(x[p]) for m, p, _ in self.parts))

    def exp(self, x: Array, v: Array) -> Array:
        return jnp.concatenate([m.exp(x[p], v[t]) for m, p, t in self.parts])

    def log(self, x: Array, y: Array) -> Array:
        return jnp.concatenate([m.log(x[p], y[p]) for m, p, _ in self.parts])

    def transport(self, x: Array, y: Array, v: Array) -> Array:
        return jnp.concatenate([m.transport(x[p], y[p], v[t]) for m, p, t in self.parts])

    def velocity(self, x: Array, v: Array) -> Array:
        return jnp.concatenate([m.velocity(x[p], v[t]) for m, p, t in self.parts])

    def ricci(self, x: Array, v: Array) -> Array:
        return jnp.concatenate([m.ricci(x[p], v[t]) for m, p, t in self.parts])

    def embed(self, x: Array) -> Array:
        return jnp.concatenate([m.embed(x[p]) for m, p, _ in self.parts])

    def uniform(self, key: Array) -> Array:
        keys = jax.random.split(key, len(self.factors))
        return jnp.concatenate([m.uniform(k) for m, k in zip(self.factors, keys, strict=True)])

    def log_exp_jacobian(self, v: Array) -> Array:
        return jnp.stack([m.log_exp_jacobian(v[t]) for m, _, t in self.parts]).sum()

    def wrapped_log_density(self, mean: Array, scale: ArrayLike, x: Array) -> Array:
        terms = [m.wrapped_log_density(mean[p], scale, x[p]) for m, p, _ in self.parts]
        return jnp.stack(terms).sum()

    def log_heat_kernel(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        return jnp.stack([m.log_heat_kernel(x[p], y[p], variance) for m, p, _ in self.parts]).sum()

    def heat_score(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        return jnp.concatenate([m.heat_score(x[p], y[p], variance) for m, p, _ in self.parts])

    def draw_bridge(self, key: Array, legs: Legs, sign: Array) -> tuple[Array, Array]:
        keys = jax.random.split(key, len(self.factors))
        draws = [
            m.draw_bridge(k, legs._replace(near=legs.near[p], far=legs.far[p]), sign)
            for (m, p, _), k in zip(self.parts, keys, strict=True)
        ]
        points, weights = zip(*draws, strict=True)
        return jnp.concatenate(points), jnp.stack(weights).prod()
