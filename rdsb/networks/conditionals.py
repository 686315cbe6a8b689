"""A network that gives the law of each unknown coordinate of a point from its known ones."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rdsb.networks.perceptron import Dense

WIDTH, DEPTH, COMPONENTS = 128, 4, 20
FEATURES = 3  # of a coordinate: two for its value, and whether it is known
HEAD_GAIN = 0.3  # slows the head, whose outputs are exponentiated
FIRST_LOG_SCALE = -1.0


class Conditionals(eqx.Module):
    """From [dim, FEATURES] to each coordinate's logits, means and log scales, [dim, 3, K]."""

    layers: tuple[Dense, ...]
    head: Dense

    def __init__(self, lowest: np.ndarray, highest: np.ndarray, random: np.random.Generator):
        """Half of the components start near 0, and half anywhere between the two limits."""
        dim = len(lowest)
        inputs = [FEATURES * dim] + [WIDTH] * (DEPTH - 1)
        self.layers = tuple(Dense(count, WIDTH, random, 1.4) for count in inputs)
        start = np.zeros((dim, 3, COMPONENTS))
        start[:, 1, ::2] = random.normal(0, 0.5, start[:, 1, ::2].shape)
        start[:, 1, 1::2] = random.uniform(lowest, highest, start[:, 1, 1::2].T.shape).T
        start[:, 2] = FIRST_LOG_SCALE
        head = Dense(WIDTH, start.size, random, 0.0)
        self.head = eqx.tree_at(lambda dense: dense.bias, head, jnp.asarray(start.ravel()))

    def __call__(self, features: Array) -> Array:
        hidden = features.ravel()
        for layer in self.layers:
            hidden = jax.nn.silu(layer(hidden))
        return self.head(HEAD_GAIN * hidden).reshape(len(features), 3, -1)
