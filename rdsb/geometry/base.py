"""The interface that every method, solver and metric sees."""

import abc
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rdsb.geometry.numerics import TINY, dot, flat_log_kernel, norm

if TYPE_CHECKING:
    from rdsb.geometry.quadrature import Quadrature


class Legs(NamedTuple):
    """A bridge seen from the end that is nearer in time, where short steps keep their digits."""

    near: Array
    far: Array
    near_variance: Array
    far_variance: Array

    @classmethod
    def of(cls, x: Array, y: Array, elapsed: ArrayLike, remaining: ArrayLike) -> "Legs":
        first = jnp.less_equal(elapsed, remaining)
        return cls(
            jnp.where(first, x, y),
            jnp.where(first, y, x),
            jnp.maximum(jnp.minimum(elapsed, remaining), TINY),
            jnp.maximum(jnp.maximum(elapsed, remaining), TINY),
        )

    def capped(self, variance: float) -> "Legs":
        """The same bridge on a space whose heat kernel is uniform from `variance` on."""
        return self._replace(
            near_variance=jnp.minimum(self.near_variance, variance),
            far_variance=jnp.minimum(self.far_variance, variance),
        )

    @property
    def total(self) -> Array:
        return self.near_variance + self.far_variance

    @property
    def fraction(self) -> Array:
        """How far along the geodesic a flat bridge is centred."""
        return self.near_variance / self.total

    @property
    def variance(self) -> Array:
        """The variance of a flat bridge, per axis."""
        return self.fraction * self.far_variance


def bridge_weight(log_factor: Array, factor: ArrayLike, cancelled: Array) -> Array:
    """The weight `factor · exp(log_factor)`, where terms of size `cancelled` met in `log_factor`.

    Once their rounding error shows, the variance is so small that the weight's limit, 1, is nearer.
    """
    resolved = cancelled * jnp.finfo(log_factor.dtype).eps < 0.02
    return jnp.where(resolved, factor * jnp.exp(log_factor), 1.0)


class Manifold(eqx.Module):
    """A homogeneous Riemannian manifold. Methods take one point; batch them with `jax.vmap`.

    A point is a vector of `size` coordinates. A tangent is a vector of `tangent_size` numbers on
    which the metric is the plain dot product. `variance` is the time of the Brownian motion with
    generator ½Δ. A subclass gives `dim` and the abstract methods; the rest follows from them.
    """

    dim: eqx.AbstractVar[int]

    @abc.abstractmethod
    def origin(self) -> Array:
        """A distinguished point."""

    @abc.abstractmethod
    def normalise(self, y: Array) -> Array:
        """The point nearest to the coordinates `y`."""

    @abc.abstractmethod
    def exp(self, x: Array, v: Array) -> Array:
        """The end of the geodesic that leaves `x` with velocity `v`."""

    @abc.abstractmethod
    def log(self, x: Array, y: Array) -> Array:
        """A shortest tangent at `x` whose `exp` is `y`."""

    @abc.abstractmethod
    def transport(self, x: Array, y: Array, v: Array) -> Array:
        """Carry the tangent `v` from `x` to `y` along the shortest geodesic."""

    @abc.abstractmethod
    def log_exp_jacobian(self, v: Array) -> Array:
        """Log of the factor by which `exp` scales volume at the tangent `v`."""

    @abc.abstractmethod
    def log_heat_kernel(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        """Log density, against Riemannian volume, of Brownian motion from `x` arriving at `y`."""

    @property
    def size(self) -> int:
        return self.dim

    @property
    def tangent_size(self) -> int:
        return self.size

    @property
    def circles(self) -> np.ndarray:
        """The axes of a tangent along which `exp` repeats every 2π."""
        return np.zeros(self.tangent_size, bool)

    @property
    def log_volume(self) -> float:
        """Infinite unless the manifold is compact, in which case it also gives `uniform`."""
        return math.inf

    @property
    def compact(self) -> bool:
        return math.isfinite(self.log_volume)

    @property
    def measure(self) -> str:
        """The name of the measure that densities refer to."""
        return "Riemannian volume"

    @property
    def spec_size(self) -> int:
        """How many numbers name a point in a spec."""
        return self.size

    def from_spec(self, values: Sequence[float]) -> np.ndarray:
        """The point that a spec means by `values`; a ValueError says what is wrong with them."""
        numbers = np.asarray(values, dtype=np.float64)
        if numbers.shape != (self.spec_size,):
            raise ValueError(f"a point here takes {self.spec_size} numbers, not {numbers.size}")
        if not np.isfinite(numbers).all():
            raise ValueError("a point takes finite numbers, not nan or inf")
        return self.point_from_numbers(numbers)

    def point_from_numbers(self, numbers: np.ndarray) -> np.ndarray:
        """The conversion behind `from_spec`, given `spec_size` finite numbers."""
        return np.asarray(self.normalise(jnp.asarray(numbers)), dtype=np.float64)

    def project(self, x: Array, v: Array) -> Array:
        """Orthogonal projection onto the tangent space; override if `tangent_size` > `dim`."""
        return v

    def basis(self, x: Array) -> Array:
        """An orthonormal basis of the tangent space, one vector a row."""
        axes = jnp.eye(self.tangent_size, dtype=x.dtype)
        if self.tangent_size == self.dim:
            return axes
        projector = jax.vmap(self.project, (None, 0))(jax.lax.stop_gradient(x), axes)
        return jnp.linalg.eigh(projector)[1].T[-self.dim :]

    def noise(self, key: Array, x: Array) -> Array:
        """A standard normal tangent."""
        return self.project(x, jax.random.normal(key, (self.tangent_size,), x.dtype))

    def uniform(self, key: Array) -> Array:
        """A draw from the normalised volume of a compact manifold."""
        raise NotImplementedError(f"{type(self).__name__} has no uniform law")

    def distance(self, x: Array, y: Array) -> Array:
        return norm(self.log(x, y))

    def embed(self, x: Array) -> Array:
        """Smooth, one-to-one Euclidean features that about preserve short distances."""
        return x

    def velocity(self, x: Array, v: Array) -> Array:
        """The rate at which the coordinates of `x` change along the tangent `v`."""
        return jax.jvp(lambda step: self.exp(x, step), (jnp.zeros_like(v),), (v,))[1]

    def ricci(self, x: Array, v: Array) -> Array:
        """Ricci curvature applied to `v`, from log_exp_jacobian(v) = −Ric(v, v)/6 + O(|v|³)."""
        slope = jax.grad(self.log_exp_jacobian)
        return -3 * self.project(x, jax.jvp(slope, (jnp.zeros_like(v),), (v,))[1])

    def gradient(self, fn: Callable[[Array], Array], x: Array) -> Array:
        """The Riemannian gradient of the scalar function `fn`."""
        zero = jnp.zeros(self.tangent_size, x.dtype)
        pull_back = jax.vjp(lambda v: self.velocity(x, self.project(x, v)), zero)[1]
        return pull_back(jax.grad(fn)(x))[0]

    def divergence(
        self, field: Callable[[Array], Array], x: Array, probe: Array | None = None
    ) -> tuple[Array, Array]:
        """The tangent part of `field(x)` and its divergence.

        Exact, with `dim` forward derivatives, or Hutchinson's estimate along the tangent `probe`.
        """

        def seen_from_x(y: Array) -> tuple[Array, Array]:
            value = self.project(y, field(y))
            return self.transport(y, x, value), value

        def along(direction: Array) -> tuple[Array, Array]:
            step = self.velocity(x, direction)
            _, change, value = jax.jvp(seen_from_x, (x,), (step,), has_aux=True)
            return value, dot(direction, change)

        if probe is not None:
            return along(probe)
        value, terms = jax.vmap(along, out_axes=(None, 0))(self.basis(x))
        return value, jnp.sum(terms)

    def wrapped_log_density(self, mean: Array, scale: ArrayLike, x: Array) -> Array:
        """Log density of exp(mean, scale · noise).

        This counts the shortest geodesic alone: override it where `exp` is not one-to-one.
        """
        v = self.log(mean, x)
        return flat_log_kernel(dot(v, v), jnp.square(scale), self.dim) - self.log_exp_jacobian(v)

    def heat_score(self, x: Array, y: Array, variance: ArrayLike) -> Array:
        """The gradient in `x` of `log_heat_kernel`."""
        return self.gradient(lambda z: self.log_heat_kernel(z, y, variance), x)

    def bridge(
        self,
        key: Array,
        x: Array,
        y: Array,
        elapsed: ArrayLike,
        remaining: ArrayLike,
        sign: ArrayLike = 1.0,
    ) -> tuple[Array, Array]:
        """A point of the Brownian bridge from `x` to `y`, and its importance weight.

        The weight has mean 1 and makes the law exact. `sign=-1` with the same key gives the
        antithetic twin. Either variance may be zero.
        """
        return self.draw_bridge(key, Legs.of(x, y, elapsed, remaining), jnp.asarray(sign))

    def draw_bridge(self, key: Array, legs: Legs, sign: Array) -> tuple[Array, Array]:
        """The proposal behind `bridge`: by default, a wrapped normal about the geodesic."""
        centre = self.exp(legs.near, legs.fraction * self.log(legs.near, legs.far))
        scale = jnp.sqrt(legs.variance)
        point = self.exp(centre, sign * scale * self.noise(key, centre))
        log_weight = (
            self.log_heat_kernel(legs.near, point, legs.near_variance)
            + self.log_heat_kernel(point, legs.far, legs.far_variance)
            - self.log_heat_kernel(legs.near, legs.far, legs.total)
            - self.wrapped_log_density(centre, scale, point)
        )
        # Rounding the point moves each exponent by its gradient times the point's size.
        distance = self.distance(legs.near, legs.far)
        cancelled = (1 + norm(point) + distance) * (1 / scale + distance / legs.total)
        return point, bridge_weight(log_weight, 1.0, cancelled)

    def quadrature(self, rows: int) -> "Quadrature | None":
        """A grid with `rows` rows for exact solutions, where the manifold has one."""
        return None
