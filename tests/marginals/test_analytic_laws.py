import math

import jax
import numpy as np
import pytest
from scipy import special, stats

from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus
from rdsb.marginals.harmonic import SphericalHarmonic
from rdsb.marginals.mixture import Mixture
from rdsb.marginals.normal import WrappedNormal
from rdsb.marginals.uniform import Uniform
from rdsb.marginals.von_mises_fisher import VonMisesFisher

KEY = jax.random.key(0)
NORTH = np.array([0.0, 0.0, 1.0])


def direction(size):
    vector = np.arange(1.0, size + 1)
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(
    ("degree", "order", "part"),
    [
        (4, 2, "positive"),
        (3, 1, "positive"),
        (3, -1, "positive"),
        (5, -3, "absolute"),
        (3, 0, "positive"),
        (0, 0, "positive"),
    ],
)
def test_harmonic_follows_scipy(degree, order, part):
    law = SphericalHarmonic(Sphere(2), degree, order, part)
    edges = np.linspace(0, math.pi, 121), np.linspace(-math.pi, math.pi, 241)
    polar, azimuth = np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges), indexing="ij")
    value = special.sph_harm_y(degree, order, polar, azimuth).real
    value = np.abs(value) if part == "absolute" else value.clip(min=0)
    areas = np.sin(polar) * (math.pi / 120) ** 2
    density = value / np.sum(value * areas)

    grid = np.stack(
        [np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)]
    )
    found = np.exp(law.log_densities(grid.reshape(3, -1).T))
    np.testing.assert_allclose(found, density.ravel(), rtol=2e-3, atol=1e-5)

    x, y, z = law.draw(KEY, 200_000).T
    counts = np.histogram2d(np.arccos(z), np.arctan2(y, x), [e[::10] for e in edges])[0]
    masses = (density * areas).reshape(12, 10, 24, 10).sum(axis=(1, 3))
    assert np.abs(counts / len(z) - masses).sum() / 2 < 0.02


def test_harmonic_that_is_zero_everywhere_is_refused():
    with pytest.raises(ValueError, match="zero everywhere"):
        SphericalHarmonic(Sphere(2), 2, 4)


def test_harmonic_score_at_the_pole_and_outside_the_support_is_finite():
    score = jax.jit(jax.grad(SphericalHarmonic(Sphere(2), 1, 0).log_density))
    np.testing.assert_allclose(score(NORTH), NORTH, atol=1e-6)
    assert np.isfinite(score(-NORTH)).all()


@pytest.mark.parametrize("dim", [1, 2, 5, 50])
@pytest.mark.parametrize("concentration", [0.5, 30.0, 1e6])
def test_von_mises_fisher_follows_scipy(dim, concentration):
    mean = direction(dim + 1)
    law = VonMisesFisher(Sphere(dim), mean, concentration)
    reference = stats.vonmises_fisher(mean, concentration, seed=0)
    points, expected = law.draw(KEY, 10_000).astype(float), reference.rvs(10_000)
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), 1, atol=1e-6)
    for statistic in (lambda x: np.linalg.norm(x - mean, axis=1), lambda x: x[:, 0]):
        assert stats.ks_2samp(statistic(points), statistic(expected)).statistic < 0.03
    found = law.log_densities(expected[:100])
    np.testing.assert_allclose(found, reference.logpdf(expected[:100]), atol=3e-3)


def test_no_concentration_is_uniform():
    law = VonMisesFisher(Sphere(2), NORTH, 0.0)
    points = law.draw(KEY, 10_000)
    assert stats.kstest(points[:, 2], stats.uniform(-1, 2).cdf).statistic < 0.02
    for flat in (law, Uniform(Sphere(2))):
        np.testing.assert_allclose(flat.log_densities(points), -math.log(4 * math.pi), rtol=1e-6)
        assert flat.finest == math.inf


def test_wrapped_normal_crosses_the_seam():
    law = WrappedNormal(Torus(1), np.array([6.0]), 1.5)
    angles = law.draw(KEY, 50_000)
    assert abs(np.exp(1j * angles).mean() - np.exp(6j - 1.5**2 / 2)) < 0.015
    images = stats.norm(6.0, 1.5).pdf(angles[:50] + 2 * math.pi * np.arange(-4, 5))
    np.testing.assert_allclose(law.log_densities(angles[:50]), np.log(images.sum(1)), atol=1e-4)


def test_normal_has_a_scale_for_each_axis_in_either_precision():
    mean, scale = np.array([1.0, -2.0]), [0.1, 3.0]
    law = WrappedNormal(Euclidean(2), mean, scale)
    points = law.draw(KEY, 50_000)
    standard = (points - mean) / scale
    np.testing.assert_allclose(standard.T @ standard / len(points), np.eye(2), atol=0.02)
    assert law.finest == 0.1
    with jax.enable_x64():
        points = law.draw(KEY, 10)
        expected = stats.norm(mean, scale).logpdf(points).sum(axis=1)
        assert points.dtype == np.float64
        np.testing.assert_allclose(law.log_densities(points), expected, rtol=1e-12)


def test_mixture_one_by_one_and_in_batches():
    parts = [
        WrappedNormal(Euclidean(2), np.array([x, 0.0]), [s, s]) for x, s in ((-5, 0.5), (5, 1))
    ]
    law = Mixture(parts, [1, 3])
    singly = jax.jit(lambda key: jax.vmap(law.sample)(jax.random.split(key, 8000)))(KEY)
    for points in (np.asarray(singly), law.draw(KEY, 16_000)[:8000]):
        assert np.mean(points[:, 0] > 0) == pytest.approx(0.75, abs=0.02)
        assert points[points[:, 0] < 0].std(axis=0) == pytest.approx(0.5, abs=0.03)
    left, right = (stats.norm(p.mean, p.scale).pdf(points).prod(axis=1) for p in parts)
    expected = np.log(left / 4 + 3 * right / 4)
    np.testing.assert_allclose(law.log_densities(points), expected, rtol=1e-5)
    np.testing.assert_allclose(jax.jit(jax.vmap(law.log_density))(points), expected, rtol=1e-5)
    assert law.finest == 0.5


def test_draws_depend_on_the_key_and_not_on_the_count():
    uniform = Uniform(Sphere(2))
    for law in (uniform, Mixture([uniform, VonMisesFisher(Sphere(2), NORTH, 5.0)], [1, 1])):
        many = law.draw(KEY, 40_000)
        assert len(np.unique(many, axis=0)) == len(many)
        np.testing.assert_array_equal(law.draw(KEY, 7), many[:7])
        assert not np.array_equal(law.draw(jax.random.key(1), 7), many[:7])
        assert law.draw(KEY, 0).shape == (0, 3)
        assert law.log_densities(many[:0]).shape == (0,)
