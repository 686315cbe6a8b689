"""An importance-weighted draw from the Brownian bridge on a sphere.

The proposal is a flat bridge draw, `pull · heading + noise`, read in polar coordinates about the
nearer end. Curvature focuses geodesics, which loosens the direction, until at the antipode the
law is a ring. So the pull is weakened to give the right spread of directions, and the length is
then stretched to give the right radius. Both changes vanish with curvature · variance.

The approximations here affect efficiency alone: the weight uses the proposal's exact density.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rdsb.geometry import sphere_kernel
from rdsb.geometry.base import Legs, bridge_weight
from rdsb.geometry.numerics import TINY, TWO_PI, arc_over_sine, cos_sinc, dot, norm


class _Shape(NamedTuple):
    """What the proposal aims at, in units of `scale`."""

    scale: Array
    pull: Array
    added_square: Array  # to the flat draw's typical squared length
    added_spread: Array  # to a quarter of the variance of that squared length


def _shape(dim: int, distance: Array, sine: Array, legs: Legs) -> _Shape:
    freedom = dim - 0.5  # The typical squared length of pure noise.
    # The radius levels off at the equator, where the uniform law has its mass.
    equator = (math.pi / 2) ** 2
    mixed = freedom * legs.variance / equator
    variance = legs.variance / jnp.sqrt(1 + mixed**2)
    centre = legs.fraction * distance
    square = centre**2 + freedom * variance * (1 - centre**2 / equator)

    # The far kernel makes the direction about von Mises-Fisher with this concentration.
    half_cos = cos_sinc((distance - centre) ** 2 / 4)[0]
    blur = dim * legs.far_variance / TWO_PI
    fading = legs.far_variance * (1 + blur**2)
    slope = arc_over_sine(half_cos) / (fading * jnp.sqrt(half_cos**2 + blur**2))
    concentration = slope * sine * jnp.sqrt(square) * cos_sinc(square)[1]
    pull_square = concentration**2 / (freedom / 2 + jnp.sqrt(freedom**2 / 4 + concentration**2))

    focused = freedom / (freedom + concentration)
    offset = centre**2 / variance
    return _Shape(
        scale=jnp.sqrt(variance),
        pull=jnp.sqrt(pull_square),
        added_square=offset - pull_square - freedom * focused * centre**2 / equator,
        added_spread=offset / (1 + mixed**2) - pull_square,
    )


def _radius(dim: int, shape: _Shape, length: Array, cosine: Array) -> tuple[Array, Array]:
    """A rising map of (0, ∞) onto itself from the flat length to the radius, and its slope."""
    freedom = dim - 0.5
    along = shape.pull * cosine
    typical = jnp.sqrt(jnp.maximum(along, 0.0) ** 2 + freedom)
    wanted = jnp.sqrt(jnp.maximum(typical**2 + shape.added_square, typical**2 / 4))
    widening = jnp.maximum(shape.added_spread, 0.0) / (typical**2 - freedom / 2)
    gain = jnp.minimum(typical / wanted * jnp.sqrt(1 + widening), wanted / typical)
    shift = wanted - gain * typical
    # The shift fades out below the knee, so that every radius stays within reach.
    knee = 0.3 / (1 + shift)
    shift = shift * (1 + knee / typical) / (length + knee)
    return shape.scale * length * (gain + shift), shape.scale * (
        gain + shift * knee / (length + knee)
    )


def draw(dim: int, legs: Legs, heading: Array, noise: Array) -> tuple[Array, Array]:
    """The point and its weight, given the unit tangent towards the far end and tangent noise."""
    legs = legs.capped(sphere_kernel.mixing_variance(dim))
    half_sin, half_cos = norm(legs.far - legs.near) / 2, norm(legs.far + legs.near) / 2
    distance, sine = 2 * half_sin * arc_over_sine(half_cos), 2 * half_sin * half_cos
    shape = _shape(dim, distance, sine, legs)

    flat = shape.pull * heading + noise
    length = jnp.maximum(norm(flat), TINY)
    direction = flat / length
    turn = jnp.minimum(dot(direction - heading, direction - heading) / 4, 1.0)  # sin²(angle/2)
    radius, slope = _radius(dim, shape, length, 1 - 2 * turn)
    cos, sinc = cos_sinc(radius**2 / 4)
    sin = sinc * radius / 2
    point = legs.near + 2 * sin * (cos * direction - sin * legs.near)

    # The haversine law for the far leg, and its twin that keeps its digits at the antipode.
    lever = 2 * sin * cos * sine
    far_sin_square = (half_sin * cos - half_cos * sin) ** 2 + lever * turn
    far_cos_square = (half_cos * cos - half_sin * sin) ** 2 + lever * (1 - turn)
    far_cos = jnp.sqrt(jnp.clip(far_cos_square, 0.0, 1.0))
    far_square = 4 * far_sin_square * arc_over_sine(far_cos) ** 2
    total = jnp.minimum(legs.total, sphere_kernel.mixing_variance(dim))
    exponent = (
        dot(noise, noise)
        - radius**2 / legs.near_variance
        - far_square / legs.far_variance
        + distance**2 / total
    ) / 2
    correction = (
        sphere_kernel.log_correction(dim, jnp.abs(cos), legs.near_variance)
        + sphere_kernel.log_correction(dim, far_cos, legs.far_variance)
        - sphere_kernel.log_correction(dim, half_cos, total)
    )
    width = jnp.sqrt(legs.near_variance * (legs.far_variance / total))
    jacobian = slope / width * (2 * sin * cos / (length * width)) ** (dim - 1)
    weight = bridge_weight(exponent + correction, jacobian, distance**2 / total)
    # Radii past the antipode would count its neighbourhood twice.
    return point, jnp.where(radius < math.pi, weight, 0.0)
