"""The multilayer perceptron behind every built-in network."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.networks.multiresolution import MultiresolutionFeatures

# Waves in the noise level. The slowest is not periodic on [0, 1], so the ends are told apart.
_ORDERS = np.arange(8)
TIME_TURNS, TIME_PHASES, TIME_AMPLITUDES = (_ORDERS + 1) / 4, 0.38 * _ORDERS, 2 / (2 + _ORDERS)


def wave(turns: Array) -> Array:
    """Nearly a sine, with three continuous derivatives. A CPU vectorises it, unlike a true one."""
    phase = 2 * (turns - jnp.round(turns))
    return phase * (1 - phase**2) * (3.0 - 9 / 7 * phase**2)


class Dense(eqx.Module):
    weight: Array  # [outputs, inputs]
    bias: Array

    def __init__(self, inputs: int, outputs: int, random: np.random.Generator, gain: float):
        self.weight = jnp.asarray(random.normal(0, gain / np.sqrt(inputs), (outputs, inputs)))
        self.bias = jnp.asarray(np.zeros(outputs))

    def __call__(self, features: Array) -> Array:
        # In this order XLA's fast CPU kernels serve the weight's gradient too.
        return jnp.einsum("i,oi->o", features, self.weight) + self.bias


class FourierFeatures(eqx.Module):
    """Waves in position and in noise level, and the plain coordinates, from one product."""

    frequencies: Array  # [coordinates + 1, features], in turns
    phases: Array
    amplitudes: Array

    def __init__(
        self, size: int, spread: float, count: int, bandwidth: float, random: np.random.Generator
    ):
        directions = random.normal(size=(size, count))
        turns = bandwidth / (2 * np.pi) * np.geomspace(0.25, 1, count)
        waves = directions / np.linalg.norm(directions, axis=0) * turns
        in_space = np.hstack([np.eye(size) / spread, waves, waves])
        matrix = np.zeros((size + 1, in_space.shape[1] + len(_ORDERS)))
        matrix[:size, : in_space.shape[1]], matrix[size, in_space.shape[1] :] = in_space, TIME_TURNS
        self.frequencies = jnp.asarray(matrix)
        self.phases = jnp.asarray(np.r_[np.zeros(size + count), np.full(count, 0.25), TIME_PHASES])
        self.amplitudes = jnp.asarray(np.r_[np.ones(size + 2 * count), TIME_AMPLITUDES])

    def __call__(self, offset: Array, level: Array) -> Array:
        frequencies, phases, amplitudes = jax.lax.stop_gradient(
            (self.frequencies, self.phases, self.amplitudes)
        )
        turns = jnp.dot(jnp.append(offset, level), frequencies, precision="highest") + phases
        return jnp.where(np.arange(len(turns)) < len(offset), turns, amplitudes * wave(turns))


class Bypass(eqx.Module):
    """A linear map gated by time. It carries the drift between Gaussians in any dimension."""

    linear: Dense
    gate: Dense

    def __init__(self, size: int, outputs: int, random: np.random.Generator):
        linear = Dense(size, outputs, random, 0.0)
        self.linear = eqx.tree_at(lambda d: d.weight, linear, jnp.asarray(np.eye(outputs, size)))
        self.gate = Dense(len(_ORDERS), outputs, random, 0.0)

    def __call__(self, position: Array, time: Array) -> Array:
        return self.gate(time) * self.linear(position)


class Perceptron(eqx.Module):
    """SiLU layers on Fourier features and, if given, lattice features."""

    manifold: Manifold = eqx.field(static=True)
    centre: Array
    fourier: FourierFeatures
    grid: MultiresolutionFeatures | None
    grid_layer: Dense | None
    layers: tuple[Dense, ...]
    head: Dense
    bypass: Bypass | None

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
        self.manifold, self.centre, self.grid = manifold, jnp.asarray(centre), grid
        self.fourier = FourierFeatures(len(centre), spread, frequencies, bandwidth, random)
        self.grid_layer = None if grid is None else Dense(grid.size, width, random, 1.0)
        inputs = [len(self.fourier.phases)] + [width] * (depth - 1)
        self.layers = tuple(Dense(count, width, random, 1.4) for count in inputs)
        self.head = Dense(width, outputs, random, 0.01)
        self.bypass = None if manifold.compact else Bypass(len(centre), outputs, random)

    def __call__(self, point: Array, level: Array) -> Array:
        offset = self.manifold.embed(point) - jax.lax.stop_gradient(self.centre)
        features = self.fourier(offset, level)
        hidden = self.layers[0](features)
        if self.grid is not None and self.grid_layer is not None:
            hidden += self.grid_layer(self.grid(offset, level))
        for layer in (*self.layers[1:], self.head):
            hidden = layer(jax.nn.silu(hidden))
        if self.bypass is not None:
            hidden += self.bypass(features[: len(offset)], features[-len(_ORDERS) :])
        return hidden
