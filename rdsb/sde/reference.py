"""Reference processes. Each is reversible, so one description serves both directions."""

from __future__ import annotations

import abc
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from rdsb.geometry.base import Manifold
from rdsb.marginals.base import Marginal


class Reference(eqx.Module):
    """dX = drift(X) ds + dB, in variance time s."""

    manifold: Manifold = eqx.field(static=True)
    is_brownian: ClassVar[bool] = False

    @abc.abstractmethod
    def drift(self, point: Array) -> Array: ...


class KernelReference(Reference):
    """A reference whose transition density and bridges are known."""

    @abc.abstractmethod
    def log_kernel(self, start: Array, end: Array, variance: Array) -> Array: ...

    @abc.abstractmethod
    def pull(self, point: Array, end: Array, remaining: Array) -> Array:
        """The gradient of `log_kernel` at `point`: the added drift that leads to `end`."""

    @abc.abstractmethod
    def bridge(
        self,
        key: PRNGKeyArray,
        start: Array,
        end: Array,
        elapsed: Array,
        remaining: Array,
        sign: Array,
    ) -> tuple[Array, Array]:
        """A point of the bridge and its importance weight; `sign` mirrors the noise."""


class Brownian(KernelReference):
    is_brownian: ClassVar[bool] = True

    def drift(self, point: Array) -> Array:
        return jnp.zeros(self.manifold.tangent_size, point.dtype)

    def log_kernel(self, start: Array, end: Array, variance: Array) -> Array:
        return self.manifold.log_heat_kernel(start, end, variance)

    def pull(self, point: Array, end: Array, remaining: Array) -> Array:
        return self.manifold.heat_score(point, end, remaining)

    def bridge(
        self,
        key: PRNGKeyArray,
        start: Array,
        end: Array,
        elapsed: Array,
        remaining: Array,
        sign: Array,
    ) -> tuple[Array, Array]:
        return self.manifold.bridge(key, start, end, elapsed, remaining, sign)


class OrnsteinUhlenbeck(KernelReference):
    """The process in flat space that leaves N(mean, scale²) unchanged."""

    mean: Array
    scale: Array

    def drift(self, point: Array) -> Array:
        return (self.mean - point) / (2 * self.scale**2)

    def _moments(self, variance: Array) -> tuple[Array, Array]:
        """The share of an offset from the mean that survives, and the variance that is added."""
        rate = variance / self.scale**2
        return jnp.exp(-rate / 2), -(self.scale**2) * jnp.expm1(-rate)

    def log_kernel(self, start: Array, end: Array, variance: Array) -> Array:
        decay, added = self._moments(variance)
        centre = self.mean + decay * (start - self.mean)
        return jax.scipy.stats.norm.logpdf(end, centre, jnp.sqrt(added)).sum()

    def pull(self, point: Array, end: Array, remaining: Array) -> Array:
        return jax.grad(self.log_kernel)(point, end, remaining)

    def bridge(
        self,
        key: PRNGKeyArray,
        start: Array,
        end: Array,
        elapsed: Array,
        remaining: Array,
        sign: Array,
    ) -> tuple[Array, Array]:
        (decay, before), (later_decay, after) = self._moments(elapsed), self._moments(remaining)
        total = after + later_decay**2 * before
        offset = decay * after * (start - self.mean) + later_decay * before * (end - self.mean)
        noise = sign * jnp.sqrt(before * after / total) * self.manifold.noise(key, start)
        return self.mean + offset / total + noise, jnp.ones((), start.dtype)


class Langevin(Reference):
    """The process that leaves a given law unchanged."""

    stationary: Marginal

    def drift(self, point: Array) -> Array:
        return self.manifold.gradient(self.stationary.log_density, point) / 2
