"""A law on angles and lines that draws one coordinate after another, in any of several orders.

One network serves every order. The orders disagree where the network has learned its points by
heart, so their mixture scores new points far better than any one of them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.geometry.numerics import TWO_PI, signed_angle
from rdsb.geometry.stretched import Stretched
from rdsb.marginals.base import Point, Scalar, Transformed, Words
from rdsb.marginals.chunks import map_rows
from rdsb.marginals.sites import Sites
from rdsb.marginals.tables import unit_interval
from rdsb.marginals.widths import narrowest_width
from rdsb.networks.conditionals import Conditionals

ORDERS = 32
POINTS_AT_ONCE = 512  # whose densities are taken: the network's outputs then stay in the cache


class Axes(NamedTuple):
    """How each coordinate is standardised."""

    is_angle: np.ndarray
    centre: np.ndarray
    unit: np.ndarray
    floor: np.ndarray  # the least scale of a component

    @classmethod
    def of(cls, space: Stretched, sites: Sites) -> Axes:
        def mean(values: np.ndarray) -> np.ndarray:
            return np.average(values, axis=0, weights=sites.weights)

        is_angle, points = space.base.circles, sites.points
        floor = narrowest_width(space, sites) * space.units
        direction = mean(np.exp(1j * points))
        variance = np.where(is_angle, 1 - abs(direction) ** 2, mean((points - mean(points)) ** 2))
        centre = np.where(is_angle, np.angle(direction), mean(points))
        return cls(is_angle, centre, np.sqrt(variance.clip(min=floor**2)), floor / 2)


class Logistics(NamedTuple):
    """A mixture for each coordinate, [dim, K]. On a circle, each is cut off opposite its mean."""

    log_shares: Array
    means: Array
    scales: Array
    masses: Array  # that the cut leaves


class Autoregressive(Transformed):
    axes: Axes
    network: Conditionals
    ranks: np.ndarray  # [orders, dim]: the turn of each coordinate

    def __init__(self, manifold: Manifold, axes: Axes, random: np.random.Generator):
        self.manifold, self.axes = manifold, axes
        reach = np.where(axes.is_angle, np.minimum(math.pi / axes.unit, 6), 3)
        self.network = Conditionals(-reach, reach, random)
        turns = np.tile(np.arange(manifold.dim, dtype=np.int32), (ORDERS, 1))
        self.ranks = random.permuted(turns, axis=1)

    def _logistics(self, x: Point, known: Array) -> Logistics:
        is_angle, centre, unit, floor = jax.lax.stop_gradient(self.axes)
        offset = x - centre
        first = jnp.where(is_angle, jnp.sin(offset), offset) / unit
        second = jnp.where(is_angle, (jnp.cos(offset) - 1) / unit, 0)
        features = jnp.stack([1.4 * first, 1.4 * second, jnp.ones_like(first)], axis=1)
        outputs = self.network(jnp.where(known[:, None], features, 0))
        logits, means, log_scales = outputs.swapaxes(0, 1)
        scales = floor.reshape(-1, 1) + unit[:, None] * jnp.exp(jnp.minimum(log_scales, 2))
        return Logistics(
            jax.nn.log_softmax(logits),
            centre[:, None] + unit[:, None] * means,
            scales,
            jnp.where(is_angle[:, None], jnp.tanh(math.pi / 2 / scales), 1),
        )

    def log_conditionals(self, x: Point, known: Array) -> Array:
        """Of each coordinate of `x`, given those that are `known`."""
        log_shares, means, scales, masses = self._logistics(x, known)
        gaps = x[:, None] - means
        gaps = jnp.where(self.axes.is_angle[:, None], signed_angle(gaps), gaps)
        far = jnp.abs(gaps) / scales
        logs = log_shares - far - jnp.log((1 + jnp.exp(-far)) ** 2 * scales * masses)
        return jax.nn.logsumexp(logs, axis=1)

    def log_density(self, x: Point) -> Scalar:
        def in_order(ranks: Array) -> Array:
            def add(turn: Array, total: Array) -> Array:
                logs = self.log_conditionals(x, ranks < turn)
                return total + jnp.where(ranks == turn, logs, 0).sum()

            return jax.lax.fori_loop(0, len(x), add, jnp.zeros((), x.dtype))

        return jax.nn.logsumexp(jax.lax.map(in_order, self.ranks)) - math.log(len(self.ranks))

    @property
    def finest(self) -> float:
        """The thickness of the law, along its thinnest axis, about a typical draw."""
        draws = self.draw(jax.random.key(0), POINTS_AT_ONCE)
        peaks = map_rows(eqx.Partial(_sharpest, self), draws, chunk=POINTS_AT_ONCE)
        # A normal law's mean log density is −log(width · √(2πe)).
        return math.exp(-np.median(peaks)) / math.sqrt(TWO_PI * math.e)

    @property
    def _points_at_once(self) -> int:
        return POINTS_AT_ONCE

    @property
    def word_count(self) -> int:
        return 1 + 2 * self.manifold.dim

    def from_words(self, words: Words) -> Point:
        ranks = jnp.asarray(self.ranks)[words[0] % len(self.ranks)]
        uniforms = unit_interval(words[1:]).reshape(-1, 2)

        def draw(turn: Array, x: Point) -> Point:
            axis = jnp.argmax(ranks == turn)
            laws = self._logistics(x, ranks < turn)
            log_shares, means, scales, masses = (part[axis] for part in laws)
            pick = (jnp.cumsum(jnp.exp(log_shares))[:-1] < uniforms[turn, 0]).sum()
            noise = 2 * jnp.arctanh((2 * uniforms[turn, 1] - 1) * masses[pick])
            return jnp.where(ranks == turn, means[pick] + scales[pick] * noise, x)

        start = jnp.asarray(self.axes.centre)
        return self.manifold.normalise(jax.lax.fori_loop(0, len(start), draw, start))


@eqx.filter_jit
def _sharpest(law: Autoregressive, points: Array) -> Array:
    """The greatest log density that a coordinate of each point has, given all the others."""

    def given_others(axis: Array) -> Array:
        known = jnp.arange(law.manifold.dim) != axis
        return jax.vmap(law.log_conditionals, (0, None))(points, known)[:, axis]

    return jax.lax.map(given_others, jnp.arange(law.manifold.dim)).max(axis=0)
