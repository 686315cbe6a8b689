"""A weighted mixture of laws."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from rdsb.marginals.base import Marginal, Point, Scalar

EM_STEPS = 200


class Mixture(Marginal):
    """Components on one manifold, with weights that need not sum to 1.

    Batches go to the components one by one: a draw then costs one component's time, and
    components of one kind share a compiled program however many they are.
    """

    components: tuple[Marginal, ...]
    weights: np.ndarray

    def __init__(self, components: Sequence[Marginal], weights: Sequence[float]):
        kept = np.flatnonzero(weights).tolist()
        self.manifold = components[0].manifold
        self.components = tuple(components[index] for index in kept)
        self.weights = np.asarray(weights, float)[kept] / sum(weights)

    def sample(self, key: PRNGKeyArray) -> Point:
        choice_key, point_key = jax.random.split(key)
        # Only one candidate is kept, so all may use the same noise.
        candidates = jnp.stack([law.sample(point_key) for law in self.components])
        return candidates[jax.random.categorical(choice_key, jnp.log(self.weights))]

    def log_density(self, x: Point) -> Scalar:
        terms = jnp.stack([law.log_density(x) for law in self.components])
        return jax.nn.logsumexp(terms + jnp.log(self.weights))

    def generate(self, generator: np.random.Generator, count: int) -> np.ndarray:
        labels = generator.choice(len(self.weights), count, p=self.weights)
        counts = np.bincount(labels, minlength=len(self.weights))
        parts = zip(self.components, generator.spawn(len(counts)), counts.tolist(), strict=True)
        grouped = np.concatenate([law.generate(child, share) for law, child, share in parts])
        points = np.empty_like(grouped)
        points[np.argsort(labels.astype(np.uint16), kind="stable")] = grouped
        return points

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        total = np.full(len(points), -np.inf)
        for law, weight in zip(self.components, self.weights, strict=True):
            total = np.logaddexp(total, law.log_densities(points) + np.log(weight))
        return total

    @property
    def has_density(self) -> bool:
        return all(law.has_density for law in self.components)

    @property
    def sample_size(self) -> float:
        return self.components[0].sample_size  # An estimate lists its main part first.

    @property
    def copied_share(self) -> float:
        return float(self.weights @ [law.copied_share for law in self.components])

    @property
    def finest(self) -> float:
        return min(law.finest for law in self.components)


def maximise_likelihood(log_densities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Mixture weights by expectation-maximisation; none quite reaches zero."""
    densities = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))
    shares = np.full(densities.shape[1], 1 / densities.shape[1])
    for _ in range(EM_STEPS):
        shares = shares * ((weights / (densities @ shares)) @ densities) / weights.sum() + 1e-9
    return shares
