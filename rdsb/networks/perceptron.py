"""The multilayer perceptron behind every built-in network."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rdsb.geometry.base import Manifold
from rdsb.networks.base import Levels
from rdsb.networks.multiresolution import MultiresolutionFeatures
from rdsb.networks.zoom import Zoom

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
        return jnp.einsum("i,oi->o", features.astype(self.weight.dtype), self.weight) + self.bias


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


class Zoomed(eqx.Module):
    """A zoom's view of a point, at the size of the offsets that it replaces."""

    zoom: Zoom
    levels: Levels
    spread: Array

    def __call__(self, point: Array, level: Array) -> Array:
        levels, spread = jax.lax.stop_gradient((self.levels, self.spread))
        return spread * self.zoom.view(point, levels.blur(levels.remaining(level)))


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
    zoomed: Zoomed | None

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
        zoomed: Zoomed | None = None,
    ):
        self.zoomed, size = zoomed, len(centre)
        if zoomed is not None:
            size = len(eqx.filter_eval_shape(zoomed, zoomed.zoom.centre, zoomed.spread))
        self.manifold, self.centre, self.grid = manifold, jnp.asarray(centre), grid
        self.fourier = FourierFeatures(size, spread, frequencies, bandwidth, random)
        self.grid_layer = None if grid is None else Dense(grid.size, width, random, 1.0)
        inputs = [len(self.fourier.phases)] + [width] * (depth - 1)
        self.layers = tuple(Dense(count, width, random, 1.4) for count in inputs)
        self.head = Dense(width, outputs, random, 0.01)
        self.bypass = None if manifold.compact else Bypass(size, outputs, random)

    def in_float32(self) -> Perceptron:
        """With its weights in float32. What it makes of a point keeps that point's precision."""

        def weights(net: Perceptron) -> list[Array]:
            table = net.grid and net.grid.table
            return jax.tree.leaves((table, net.grid_layer, net.layers, net.head, net.bypass))

        return eqx.tree_at(weights, self, replace_fn=lambda weight: weight.astype("float32"))

    def __call__(self, point: Array, level: Array) -> Array:
        output, position, time = self.parts(point, level)
        if self.bypass is not None:
            output += self.bypass(position, time)
        return output.astype(position.dtype)

    def parts(self, point: Array, level: Array) -> tuple[Array, Array, Array]:
        """The output of the layers, and the two inputs of the bypass."""
        offset = self.manifold.embed(point) - jax.lax.stop_gradient(self.centre)
        seen = offset if self.zoomed is None else self.zoomed(point, level)
        features = self.fourier(seen, level)
        hidden = self.layers[0](features)
        if self.grid is not None and self.grid_layer is not None:
            hidden += self.grid_layer(self.grid(offset, level))
        for layer in (*self.layers[1:], self.head):
            hidden = layer(jax.nn.silu(hidden))
        return hidden, features[: len(seen)], features[-len(_ORDERS) :]


class PotentialGradient(eqx.Module):
    """The gradient of a perceptron's summed outputs, in which its bypass is a quadratic form.

    A bridge's drift is a gradient. A free field can also turn the ends about one another, which
    keeps both marginals, and which Markovian fitting undoes only as fast as the noise is large.
    """

    perceptron: Perceptron
    spread: Array

    def __call__(self, point: Array, level: Array) -> Array:
        def potential(x: Array) -> Array:
            output, position, time = self.perceptron.parts(x, level)
            if (bypass := self.perceptron.bypass) is not None:
                output += bypass(position, time) * bypass.linear(position) / 2
            return output.sum().astype(x.dtype)

        gradient = self.perceptron.manifold.gradient(potential, point)
        return jax.lax.stop_gradient(self.spread) * gradient
