"""Weighted bridge draws have the law k(x, z) k(z, y) / k(x, y), on every manifold."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rdsb.geometry.hyperbolic import Hyperbolic
from rdsb.geometry.torus import Torus

COUNT = 20_000


@pytest.fixture(scope="module")
def draw(manifold):
    m = manifold

    @jax.jit
    def program(distance, elapsed, remaining, sign):
        x = m.origin()
        y = m.exp(x, distance * m.basis(x)[0])

        def one(key):
            z, weight = m.bridge(key, x, y, elapsed, remaining, sign)
            ends = jnp.stack([x, y])
            variances = jnp.maximum(jnp.stack([elapsed, remaining]), 1e-9)
            scores = jax.vmap(m.heat_score, (None, 0, 0))(z, ends, variances)
            logs = jax.vmap(m.log, (None, 0))(z, ends)
            return {"weight": weight, "scores": scores, "logs": logs, "z": z}

        return jax.vmap(one)(jax.random.split(jax.random.key(0), COUNT))

    def draw(distance, elapsed, remaining, sign=1.0):
        results = program(float(distance), float(elapsed), float(remaining), sign)
        return SimpleNamespace(**{k: np.asarray(v, np.float64) for k, v in results.items()})

    return draw


def effective_share(weights):
    return weights.mean() ** 2 / (weights**2).mean()


@pytest.mark.parametrize(
    ("distance", "elapsed", "remaining"),
    [
        (0.0, 0.02, 0.07),
        (1.0, 0.3, 0.1),
        (2.9, 0.05, 0.05),
        (np.pi, 0.015, 0.015),
        (np.pi, 0.003, 0.027),
        (np.pi, 1.5, 0.5),
        (0.0, 5.0, 5.0),
        (6.0, 0.5, 0.5),
        (1.0, 40.0, 60.0),
    ],
)
def test_weights_are_unbiased_and_even(draw, distance, elapsed, remaining):
    weights = draw(distance, elapsed, remaining).weight
    assert weights.min() >= 0
    assert abs(weights.mean() - 1) < 4 * weights.std() / np.sqrt(COUNT) + 5e-4
    assert effective_share(weights) > 0.8


@pytest.mark.parametrize(("elapsed", "remaining"), [(0.1, 0.2), (0.9, 0.3)])
def test_weighted_law_has_the_bridge_s_score(draw, manifold, elapsed, remaining):
    """Stein's identity, E[div f + f · score] = 0, for f the gradient of a smooth function."""
    m = manifold
    drawn = draw(2.8, elapsed, remaining)
    anchor = m.from_spec(np.linspace(0.1, 0.3, m.spec_size))
    field, divergence = _stein_field(m, anchor, drawn.z)
    terms = drawn.weight * (divergence + (field * drawn.scores.sum(axis=1)).sum(axis=1))
    assert abs(terms.mean()) < 4 * terms.std() / np.sqrt(COUNT)


@jax.jit(static_argnums=0)
def _stein_field(m, anchor, points):
    def field(z):
        return m.gradient(lambda p: jnp.sum((m.embed(p) - m.embed(anchor)) ** 2), z)

    return jax.vmap(lambda z: m.divergence(field, z))(points)


@pytest.mark.parametrize("end", [0, 1])
def test_ends_are_pinned(draw, end):
    for distance in (0.0, 1.0, np.pi):
        drawn = draw(distance, end, 1 - end)
        assert_allclose(drawn.logs[:, end], 0, atol=3e-6)
        assert_allclose(drawn.weight, 1, atol=1e-3)


@pytest.mark.parametrize("end", [0, 1])
def test_shortest_legs_keep_their_variance(draw, manifold, end):
    drawn = draw(1.0, *np.roll([1e-9, 1.0], end))
    assert_allclose((drawn.logs[:, end] ** 2).sum(1).mean(), manifold.dim * 1e-9, rtol=0.04)
    assert_allclose(drawn.weight, 1, atol=0.02)


def test_weights_tend_to_one_at_small_variance(draw):
    assert_allclose(draw(0.02, 1e-4, 2e-4).weight, 1, atol=0.02)
    assert_allclose(draw(3.0, 1e-9, 1e-9).weight, 1, atol=0.02)


def test_twins_cancel_the_noise_in_the_score(draw):
    first, second = (draw(1.0, 0.1, 1e-4, sign).scores[:, 1] for sign in (1.0, -1.0))
    assert first.std() > 50
    assert np.abs(first + second).mean() / 2 < 12


@pytest.mark.parametrize("variance", [0.5, 4.0, 90.0])
def test_circle_bridge_matches_its_density_in_float64(variance):
    m, x, y = Torus(1), np.array([6.0]), np.array([2.7])
    with jax.enable_x64():
        points = _circle_draws(m, x, y, variance)
    grid = (np.arange(2000) + 0.5) * np.pi / 1000
    images = grid[:, None] + 2 * np.pi * np.arange(-20, 21)
    density = np.exp(-((images - x) ** 2) / (0.8 * variance)).sum(1)
    density *= np.exp(-((images - y) ** 2) / (1.2 * variance)).sum(1)
    observed = np.searchsorted(np.sort(np.ravel(points)), grid) / COUNT
    assert np.abs(observed - np.cumsum(density) / density.sum()).max() < 0.014


@jax.jit(static_argnums=0)
def _circle_draws(m, x, y, variance):
    keys = jax.random.split(jax.random.key(0), COUNT)
    return jax.vmap(lambda key: m.bridge(key, x, y, 0.4 * variance, 0.6 * variance)[0])(keys)


def test_hyperbolic_loop_has_the_radius_of_a_flat_one():
    """In three dimensions the kernel's two factors r / sinh r cancel the volume's sinh² r."""
    m = Hyperbolic(3)

    def one(key):
        z, weight = m.bridge(key, m.origin(), m.origin(), 2.0, 6.0)
        return weight * m.distance(m.origin(), z) ** 2

    with jax.enable_x64():
        squares = jax.jit(jax.vmap(one))(jax.random.split(jax.random.key(0), COUNT))
    assert_allclose(np.mean(np.asarray(squares)), 3 * 1.5, rtol=0.025)
