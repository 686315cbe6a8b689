"""An importance-weighted draw from the Brownian bridge in hyperbolic space.

The proposal is normal in the tangent space at a centre on the geodesic. Curvature keeps paths
close to the geodesic, so it is narrowed across it. The true tails are not narrowed: a share of
draws at full width keeps the weights bounded there.
"""

import jax.numpy as jnp
from jax import Array

from rdsb.geometry import hyperbolic_kernel
from rdsb.geometry.base import Legs, bridge_weight
from rdsb.geometry.numerics import TINY, cosh_sinhc, dot, uniform_from_normal

_WIDE_SHARE = 0.1


def distances_from_centre(dim: int, distance: Array, legs: Legs) -> Array:
    """To the near and far ends. Curvature draws the centre of a flat bridge towards the middle."""
    attraction = (dim - 1) * legs.variance / jnp.hypot(3, distance)
    fraction = (legs.fraction + attraction / 2) / (1 + attraction)
    return distance * jnp.stack([fraction, 1 - fraction])


def _variances(dim: int, ends: Array, legs: Legs) -> tuple[Array, Array]:
    """The variances along and across the geodesic, over that of a flat bridge."""
    shares = jnp.stack([legs.fraction, 1 - legs.fraction])
    cosh, sinhc = cosh_sinhc(ends**2)
    stiffness = jnp.maximum(dot(shares[::-1], cosh / sinhc - 1), 0.0)
    # Distance grows only linearly far from the geodesic, which softens that curvature.
    reach = (dim + 1) * legs.variance / (1 + stiffness)
    # At large variance the radius is that of a bridge in three flat dimensions, whatever `dim`.
    settled = legs.variance * dim / (legs.variance * dim + 12)
    inflation = 1 + settled * (3 / dim - 1) if dim > 1 else 1.0
    across = inflation / (1 + stiffness / jnp.sqrt(1 + reach / 4))
    return inflation + (1 - inflation) * stiffness / (1 + stiffness), across


def _log_target(dim: int, ends: Array, legs: Legs, along: Array, across_square: Array) -> Array:
    """Log density of the true step in the tangent space, over the peak of a flat bridge."""
    square = along**2 + across_square
    radius = jnp.maximum(jnp.sqrt(square), TINY)
    sinh = radius * cosh_sinhc(square)[1]
    # sin²(angle/2) to each end, in a form that keeps its digits when the angle is small.
    acute = across_square / (2 * radius * (radius + jnp.abs(along)))
    turns = jnp.where(jnp.stack([along < 0, along >= 0]), acute, 1 - acute)
    separations = jnp.sinh((ends - radius) / 2) ** 2 + jnp.sinh(ends) * sinh * turns
    separations = jnp.append(separations, jnp.sinh(ends.sum() / 2) ** 2)
    variances = jnp.stack([legs.near_variance, legs.far_variance, legs.total])
    terms = [
        hyperbolic_kernel.log_correction(dim, separation, variance)
        - hyperbolic_kernel.squared_distance(separation) / (2 * variance)
        for separation, variance in zip(separations, variances, strict=True)
    ]
    return terms[0] + terms[1] - terms[2] + (dim - 1) * jnp.log(cosh_sinhc(square)[1])


def draw(
    dim: int, legs: Legs, ends: Array, heading: Array, noise: Array, selector: Array
) -> tuple[Array, Array]:
    """A tangent at the centre and its weight; `heading` points from there to the far end."""
    along_variance, across_variance = _variances(dim, ends, legs)
    wide_share = _WIDE_SHARE * jnp.abs(1 - across_variance) / jnp.maximum(across_variance, 1.0)
    wide_variance = jnp.maximum(along_variance, 1.0)
    wide = uniform_from_normal(selector) < wide_share

    along = dot(noise, heading)
    across = (noise - along * heading) * jnp.sqrt(jnp.where(wide, wide_variance, across_variance))
    along = along * jnp.sqrt(jnp.where(wide, wide_variance, along_variance))
    across_square = dot(across, across)

    def log_normal(along_variance: Array, across_variance: Array) -> Array:
        exponent = along**2 / along_variance + across_square / across_variance
        return -(exponent + jnp.log(along_variance) + (dim - 1) * jnp.log(across_variance)) / 2

    log_proposal = jnp.logaddexp(
        jnp.log(wide_share) + log_normal(wide_variance, wide_variance),
        jnp.log1p(-wide_share) + log_normal(along_variance, across_variance),
    )
    scale = jnp.sqrt(legs.variance)
    log_target = _log_target(dim, ends, legs, scale * along, legs.variance * across_square)
    weight = bridge_weight(log_target - log_proposal, 1.0, ends.sum() ** 2 / legs.total)
    return scale * (along * heading + across), weight
