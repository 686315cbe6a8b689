"""The positive or absolute part of a real spherical harmonic, as a law on S²."""

import math
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.special import sph_harm_y

from rdsb.geometry.base import Manifold
from rdsb.marginals.base import Point, Scalar, Transformed, Words
from rdsb.marginals.tables import (
    CELLS,
    AliasTable,
    cell_centres,
    unit_interval,
    within_cell,
)

Part = Literal["positive", "absolute"]


class SphericalHarmonic(Transformed):
    """Density proportional to a part of Re Y = profile(polar) · cos(order · azimuth).

    The polar angle is tabulated; given it, the azimuth has a closed inverse distribution.
    """

    degree: int = eqx.field(static=True)
    order: int = eqx.field(static=True)
    part: Part = eqx.field(static=True)
    polar_angles: AliasTable
    is_negative: np.ndarray
    log_total: np.ndarray

    def __init__(self, manifold: Manifold, degree: int, order: int, part: Part = "positive"):
        if abs(order) > degree:
            raise ValueError(
                f"the harmonic of degree {degree} and order {order} is zero everywhere: "
                "keep the order between -degree and degree"
            )
        polar = cell_centres(math.pi)
        profile = sph_harm_y(degree, order, polar, 0.0).real
        if order == 0:
            rings = 2 * math.pi * (np.abs(profile) if part == "absolute" else profile.clip(min=0))
        else:
            rings = np.abs(profile) * (4 if part == "absolute" else 2)
        mass = rings * np.sin(polar) * (math.pi / CELLS)

        self.manifold, self.degree, self.order, self.part = manifold, degree, order, part
        self.polar_angles = AliasTable(mass)
        self.is_negative = profile < 0
        self.log_total = np.asarray(np.log(mass.sum()))

    @property
    def word_count(self) -> int:
        return 4

    def from_words(self, words: Words) -> Point:
        cell = self.polar_angles.pick(words[:2])
        polar = math.pi * within_cell(cell, words[2])
        azimuth = self._azimuth(words[3], jnp.asarray(self.is_negative)[cell])
        radius = jnp.sin(polar)
        return jnp.stack([radius * jnp.cos(azimuth), radius * jnp.sin(azimuth), jnp.cos(polar)])

    def _azimuth(self, word: Array, is_negative: Array) -> Scalar:
        order = abs(self.order)
        if order == 0:
            return 2 * math.pi * unit_interval(word)
        # cos(order · azimuth) has 2 · order lobes, of alternating sign, each a cosine bump.
        turn = unit_interval(word) * (2 * order if self.part == "absolute" else order)
        lobe, across = jnp.divmod(turn, 1.0)
        if self.part == "positive":
            lobe = 2 * lobe + is_negative.astype(float)
        return (math.pi * lobe + jnp.arcsin(2 * across - 1)) / order

    def log_density(self, x: Point) -> Scalar:
        value = self._real_component(x)
        value = jnp.abs(value) if self.part == "absolute" else value
        inside = value > 0
        log_value = jnp.where(inside, jnp.log(jnp.where(inside, value, 1.0)), -jnp.inf)
        return log_value - jnp.asarray(self.log_total)

    def _real_component(self, x: Point) -> Scalar:
        """Re Y by the Legendre recurrence in the degree: a polynomial, so smooth at the poles."""
        order = abs(self.order)
        leading = float(sph_harm_y(order, self.order, math.pi / 2, 0.0).real)
        sectoral = leading * jnp.real(jax.lax.complex(x[0], x[1]) ** order)
        degrees = np.arange(order, self.degree + 1.0)
        ratios = jnp.asarray(np.sqrt((degrees**2 - order**2) / np.abs(4 * degrees**2 - 1)))

        def raise_degree(pair: tuple[Array, Array], ratio: tuple[Array, Array]) -> tuple:
            lower, current = pair
            return (current, (x[2] * current - ratio[0] * lower) / ratio[1]), None

        start = (jnp.zeros_like(sectoral), sectoral)
        return jax.lax.scan(raise_degree, start, (ratios[:-1], ratios[1:]))[0][1]

    @property
    def finest(self) -> float:
        return 0.25 / self.degree if self.degree else math.inf
