"""The multilayer perceptron behind every built-in network."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.networks.multiresolution import MultiresolutionFeatures

TIME_FEATURES = 8


class Dense(eqx.Module):
    weight: Array  # [inputs, outputs]
    bias: Array

    def __init__(self, inputs: int, outputs: int, random: np.random.Generator, gain: float):
        self.weight = jnp.asarray(random.normal(0, gain / np.sqrt(inputs), (inputs, outputs)))
        self.bias = jnp.asarray(np.zeros(outputs))

    def __call__(self, features: Array) -> Array:
        return features @ self.weight + self.bias


class Perceptron(eqx.Module):
    """SiLU layers on a point's coordinates, Fourier features and, if given, grid features.

    A linear path, gated by time, bypasses the layers: it carries the drift between Gaussians in
    any dimension, and keeps the drift linear far from the data.
    """

    manifold: Manifold = eqx.field(static=True)
    centre: Array
    spread: Array
    frequencies: Array
    grid: MultiresolutionFeatures | None
    layers: tuple[Dense, ...]
    head: Dense
    bypass: Array
    gate: Dense

    def __init__(
        self,
        manifold: Manifold,
        outputs: int,
        random: np.random.Generator,
        *,
        centre: np.ndarray,
        spread: float,
        width: int,
        depth: int,
        frequencies: int,
        bandwidth: float,
        grid: MultiresolutionFeatures | None = None,
    ):
        size = len(centre)
        directions = random.normal(size=(size, frequencies))
        directions /= np.linalg.norm(directions, axis=0)
        self.manifold, self.grid = manifold, grid
        self.centre, self.spread = jnp.asarray(centre), jnp.asarray(np.array(spread))
        self.frequencies = jnp.asarray(directions * bandwidth * np.geomspace(0.25, 1, frequencies))
        inputs = size + 2 * frequencies + TIME_FEATURES + (grid.size if grid else 0)
        self.layers = tuple(Dense(n, width, random, 1.4) for n in [inputs] + [width] * (depth - 1))
        self.head = Dense(width, outputs, random, 0.01)
        self.bypass = jnp.asarray(np.eye(size, outputs))
        self.gate = Dense(TIME_FEATURES, outputs, random, 0.0)

    def __call__(self, point: Array, level: Array) -> Array:
        centre, spread, frequencies = jax.lax.stop_gradient(
            (self.centre, self.spread, self.frequencies)
        )
        offset = self.manifold.embed(point) - centre
        position, time = offset / spread, _time_features(level)
        phase = jnp.dot(offset, frequencies, precision="highest")
        features = [position, time, jnp.sin(phase), jnp.cos(phase)]
        if self.grid is not None:
            features.append(self.grid(offset, level))
        hidden = jnp.concatenate(features)
        for layer in self.layers:
            hidden = jax.nn.silu(layer(hidden))
        return self.head(hidden) + self.gate(time) * (position @ self.bypass)


def _time_features(level: Array) -> Array:
    """Half-waves that are not periodic on [0, 1], so that the two ends are told apart."""
    orders = np.arange(TIME_FEATURES)
    amplitudes = 2 / (2 + orders)
    return amplitudes * jnp.sin((orders + 1) * (np.pi / 2) * level + 2.4 * orders)
