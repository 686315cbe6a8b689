import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.product import Product
from rdsb.geometry.torus import Torus
from rdsb.networks.base import Levels
from rdsb.networks.multiresolution import MultiresolutionFeatures, _simplex
from rdsb.networks.transition import StepLaw

LAW = StepLaw(
    logits=jnp.array([0.0, 1.0]),
    log_scales=jnp.log(jnp.array([0.5, 0.2])),
    means=jnp.array([[1.0, 0.0], [-1.0, 2.0]]),
    stretches=jnp.array([[0.3, 0.6], [0.9, -0.1]]),
)
SHARES = np.array([1, np.e]) / (1 + np.e)
COVARIANCES = [
    np.exp(2 * s) * np.eye(2) + np.outer(a, a)
    for s, a in zip(LAW.log_scales, LAW.stretches, strict=True)
]


def test_a_step_law_is_a_mixture_of_gaussians():
    steps = np.random.default_rng(0).normal(size=(20, 2))
    parts = [
        multivariate_normal(m, c).pdf(steps) for m, c in zip(LAW.means, COVARIANCES, strict=True)
    ]
    found = jax.vmap(lambda step: LAW.log_density(step, Euclidean(2)))(steps) - np.log(2 * np.pi)
    np.testing.assert_allclose(found, np.log(SHARES @ parts), atol=1e-3)


@pytest.mark.parametrize("stretch", [0.0, 1.0])
@pytest.mark.parametrize("circles", [1, 2])
def test_a_step_law_counts_every_winding(circles, stretch):
    manifold = Torus(2) if circles == 2 else Product([Torus(1), Euclidean(1)])
    scales, stretches = np.array([2.5, 1.2]), stretch * np.asarray(LAW.stretches)
    law = LAW._replace(log_scales=jnp.log(scales), means=3 * LAW.means, stretches=stretches)
    steps = np.random.default_rng(0).uniform(-np.pi, np.pi, (200, 2))
    turns = itertools.product(range(-5, 6), range(-5, 6) if circles == 2 else [0])
    images = steps + 2 * np.pi * np.array(list(turns))[:, None]
    parts = [
        multivariate_normal(mean, scale**2 * np.eye(2) + np.outer(a, a)).pdf(images).sum(0)
        for mean, scale, a in zip(law.means, scales, stretches, strict=True)
    ]
    found = jax.vmap(lambda step: law.log_density(step, manifold))(steps) - np.log(2 * np.pi)
    slack = np.log(SHARES @ parts) - found
    assert slack.min() > -1e-3
    assert slack.mean() < 1e-3 + 0.02 * stretch


@pytest.mark.parametrize("scale", [1e-8, 1e-3, 1e3])
def test_a_step_law_on_circles_has_finite_gradients(scale):
    law = LAW._replace(
        log_scales=jnp.full(2, np.log(scale)),
        means=scale * LAW.means,
        stretches=scale * LAW.stretches,
    )
    step = jnp.full(2, min(scale, np.pi))
    gradients = jax.grad(StepLaw.log_density)(law, step, Torus(2))
    assert all(np.isfinite(part).all() for part in gradients)


def test_a_step_law_draws_from_that_mixture():
    draws = np.asarray(jax.vmap(LAW.draw)(jax.random.normal(jax.random.key(0), (200_000, 4))))
    second = [c + np.outer(m, m) for m, c in zip(LAW.means, COVARIANCES, strict=True)]
    np.testing.assert_allclose(draws.mean(0), SHARES @ LAW.means, atol=0.01)
    np.testing.assert_allclose(
        draws.T @ draws / len(draws), np.tensordot(SHARES, second, 1), atol=0.02
    )


def test_levels_run_from_zero_to_one_and_invert():
    levels, level = Levels(jnp.array(2.0), jnp.array(1e-7)), jnp.linspace(0, 1, 11)
    np.testing.assert_allclose(levels.remaining(level)[::10], [0, 2], rtol=1e-5)
    np.testing.assert_allclose(levels.level(levels.remaining(level)), level, atol=1e-5)


@pytest.mark.parametrize("size", [1, 3, 9])
def test_simplex_weights_are_barycentric(size):
    point = jnp.asarray(np.random.default_rng(size).uniform(-9, 9, size))
    hashes, weights = _simplex(list(point), np.arange(size + 1))
    fractions = np.sort(np.asarray(point) % 1)[::-1]
    np.testing.assert_allclose(weights, -np.diff([1, *fractions, 0]), atol=1e-5)
    assert len(set(hashes.tolist())) == size + 1


def test_lattice_features_are_continuous_in_space_and_in_level():
    features = MultiresolutionFeatures(1e-2, 1.0, 3, 512, np.random.default_rng(0))
    share = jnp.linspace(0, 1, 100_001)
    values = np.asarray(jax.vmap(features)(share[:, None] * jnp.array([0.3, -0.2, 0.1]), share))
    assert np.abs(np.diff(values, axis=0)).max() < 0.02 * values.std()
