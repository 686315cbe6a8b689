"""The von Mises-Fisher law on a sphere of any dimension."""

import math

import jax.numpy as jnp
import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.marginals.base import Point, Scalar, Transformed, Words
from rdsb.marginals.tables import (
    CELLS,
    AliasTable,
    cell_centres,
    standard_normal,
    within_cell,
)


class VonMisesFisher(Transformed):
    """Density proportional to exp(concentration · ⟨mean, x⟩), with a tabulated polar angle."""

    mean: np.ndarray
    concentration: np.ndarray
    log_peak: np.ndarray
    widest_angle: np.ndarray
    angles: AliasTable

    def __init__(self, manifold: Manifold, mean: np.ndarray, concentration: float):
        dim = manifold.dim
        # No mass lies beyond this many standard deviations.
        deviations = 1.5 * (math.sqrt(dim) + 8)
        widest = deviations / max(math.sqrt(concentration), deviations / math.pi)
        angle = cell_centres(widest)
        log_mass = (dim - 1) * np.log(np.sin(angle)) - 2 * concentration * np.sin(angle / 2) ** 2
        log_total = np.logaddexp.reduce(log_mass)
        log_equator = math.log(2) + dim / 2 * math.log(math.pi) - math.lgamma(dim / 2)

        self.manifold = manifold
        self.mean = np.asarray(mean, float)
        self.concentration = np.asarray(concentration, float)
        self.log_peak = np.asarray(-log_total - log_equator - math.log(widest / CELLS))
        self.widest_angle = np.asarray(widest)
        self.angles = AliasTable(np.exp(log_mass - log_total))

    @property
    def word_count(self) -> int:
        return 3 + self.manifold.size

    def from_words(self, words: Words) -> Point:
        angle = jnp.asarray(self.widest_angle) * within_cell(self.angles.pick(words[:2]), words[2])
        mean = jnp.asarray(self.mean)
        noise = self.manifold.project(mean, standard_normal(words[3:]))
        length = jnp.maximum(jnp.linalg.norm(noise), jnp.finfo(noise.dtype).eps)
        return self.manifold.normalise(self.manifold.exp(mean, angle * noise / length))

    def log_density(self, x: Point) -> Scalar:
        # The chord keeps the digits that 1 − ⟨mean, x⟩ loses near the mean.
        squared_chord = jnp.sum((x - jnp.asarray(self.mean)) ** 2)
        return jnp.asarray(self.log_peak) - jnp.asarray(self.concentration) * squared_chord / 2

    @property
    def finest(self) -> float:
        return float(self.concentration) ** -0.5 if self.concentration > 0 else math.inf
