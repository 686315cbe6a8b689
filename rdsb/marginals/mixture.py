"""A weighted mixture of laws."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from rdsb.marginals.base import Marginal, Point, Scalar
from rdsb.marginals.tables import AliasTable, random_words


class Mixture(Marginal):
    """Components on one manifold, with weights that need not sum to 1.

    Batches go to the components one by one: a draw then costs one component's time, and
    components of one kind share a compiled program however many they are.
    """

    components: tuple[Marginal, ...]
    weights: np.ndarray
    choice: AliasTable

    def __init__(self, components: Sequence[Marginal], weights: Sequence[float]):
        kept = np.flatnonzero(weights)
        self.manifold = components[0].manifold
        self.components = tuple(components[index] for index in kept)
        self.weights = np.asarray(weights, float)[kept] / sum(weights)
        self.choice = AliasTable(self.weights)

    def sample(self, key: PRNGKeyArray) -> Point:
        choice_key, point_key = jax.random.split(key)
        # Only one candidate is kept, so all may use the same noise.
        candidates = jnp.stack([law.sample(point_key) for law in self.components])
        return candidates[self.choice.pick(random_words(choice_key, 2))]

    def log_density(self, x: Point) -> Scalar:
        terms = jnp.stack([law.log_density(x) for law in self.components])
        return jax.nn.logsumexp(terms + jnp.log(jnp.asarray(self.weights)))

    def draw(self, key: PRNGKeyArray, count: int) -> np.ndarray:
        choice_key, *keys = jax.random.split(key, 1 + len(self.components))
        generator = np.random.default_rng(np.asarray(jax.random.key_data(choice_key)))
        labels = generator.choice(len(self.weights), count, p=self.weights)
        counts = np.bincount(labels, minlength=len(self.weights))
        grouped = np.concatenate(
            [law.draw(keys[i], int(counts[i])) for i, law in enumerate(self.components)]
        )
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
    def finest(self) -> float:
        return min(law.finest for law in self.components)
