import math

import jax
import numpy as np
import pytest
from scipy import special, stats

from rdsb import runtime
from rdsb.evaluation.kernel_estimate import KernelEstimate
from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.hyperbolic import Hyperbolic
from rdsb.geometry.so3 import SO3
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.stretched import Stretched
from rdsb.geometry.torus import Torus
from rdsb.marginals.adaptive import Rule, Trial, fit_rule
from rdsb.marginals.folds import Rows, training_folds
from rdsb.marginals.kernels import Kernels
from rdsb.marginals.normal import WrappedNormal
from rdsb.marginals.points import Smoothed, background
from rdsb.marginals.shells import Shells
from rdsb.marginals.sites import Sites
from rdsb.marginals.surroundings import FEATURES
from rdsb.marginals.widths import narrowest_width, width_limit

KEY = jax.random.key(0)
SPHERE, PLANE = Sphere(2), Euclidean(2)


def rows(points):
    return Rows(points, np.ones(len(points)))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def fault_and_cloud(count, seed):
    """Half of the points along a thin circle, half in a broad cloud."""
    random = np.random.default_rng(seed)
    angle = random.uniform(0, 2 * math.pi, count // 2)
    fault = np.column_stack([np.cos(angle), np.sin(angle), random.normal(0.3, 0.003, count // 2)])
    return unit(np.vstack([fault, random.normal([0, 0, -1], 0.4, (count // 2, 3))]))


def fitted(manifold, points, unit="location"):
    sites = Sites.merge(manifold, points)
    folds = training_folds(manifold, rows(points), unit, 1000)
    kernels = fit_rule(manifold, sites, folds).apply(manifold, sites)
    return Smoothed(kernels, background(manifold, sites))


def random_rule(floor, scales):
    random = np.random.default_rng(0)
    return Rule(floor, random.normal(size=(scales, 2)), random.normal(0, 0.3, (FEATURES, 2)))


def test_equal_rows_merge():
    points = np.array([[0.0, 1], [2, 3], [-0.0, 1], [5, 5]])
    sites = Sites.merge(PLANE, points, np.array([1.0, 2, 3, 0]))
    assert sorted(zip(sites.points[:, 1], sites.weights, sites.rows, strict=True)) == [
        (1, 4, 2),
        (3, 2, 1),
    ]


def test_shells_estimate_weighted_sums_at_every_range():
    random = np.random.default_rng(0)
    sites, weights = random.normal(size=(8000, 2)), random.lognormal(0, 1, 8000)
    queries = random.normal(size=(100, 2))
    near, factors = Shells(sites, weights, 128).around(queries)
    assert near.shape[1] < 600
    squared = np.sum((queries[:, None] - sites) ** 2, axis=-1)
    for width, tolerance in ((0.02, 1e-3), (0.3, 0.05), (5.0, 0.15)):
        terms = weights * np.exp(-squared / (2 * width**2))
        estimates = np.sum(np.take_along_axis(terms, near, 1) * factors, axis=1)
        assert estimates.sum() == pytest.approx(terms.sum(), rel=tolerance)


def test_widths_follow_the_manifold_and_the_data():
    for manifold in (SPHERE, Torus(2), SO3()):
        assert width_limit(manifold) == pytest.approx(math.pi / 4)
    assert width_limit(PLANE) > 1e12
    globe = fault_and_cloud(200, 0)
    assert narrowest_width(SPHERE, Sites.merge(SPHERE, globe)) == 3e-4
    town = unit(np.array([0, 0, 1]) + 1e-3 * globe)
    assert narrowest_width(SPHERE, Sites.merge(SPHERE, town)) == 3e-5
    assert narrowest_width(PLANE, Sites.merge(PLANE, np.array([[-1e3, 0], [1e3, 0]]))) == 0.3


def test_one_width_is_a_weighted_normal_mixture():
    random = np.random.default_rng(0)
    points, weights = random.normal(size=(50, 2)), random.uniform(0.1, 5, 50)
    sites = Sites.merge(PLANE, points, weights)
    law = Smoothed(Kernels.of_width(PLANE, sites, 0.2), background(PLANE, sites))
    queries = np.vstack([random.normal(size=(20, 2)), [[40.0, 0]]])
    terms = stats.norm(points, 0.2).logpdf(queries[:, None]).sum(axis=-1)
    expected = special.logsumexp(terms, b=weights / weights.sum(), axis=1)
    np.testing.assert_allclose(law.kernels.log_densities(queries), expected, rtol=1e-4)
    assert law.log_densities(queries)[-1] > expected[-1] + 1000
    assert law.finest == 0.2


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_stretched_kernels_have_a_width_for_each_axis(precision):
    with runtime.precision(precision):
        space = Stretched(PLANE, np.array([1e-6, 30.0]))
        law = Kernels.of_width(space, Sites.merge(space, np.zeros((1, 2))), 0.5)
        draws = law.draw(KEY, 20_000)
        expected = stats.norm(0, [5e-7, 15]).logpdf(draws[:9]).sum(axis=1)
        np.testing.assert_allclose(law.log_densities(draws[:9]), expected, atol=1e-4)
        assert law.log_density(draws[0]) == pytest.approx(expected[0], abs=1e-4)
    np.testing.assert_allclose(draws.std(axis=0), [5e-7, 15], rtol=0.02)
    assert law.finest == pytest.approx(5e-7)


def test_adaptive_draws_follow_a_density_that_integrates_to_one():
    sites = Sites.merge(SPHERE, fault_and_cloud(40, 0), np.linspace(0.2, 2, 40))
    law = random_rule(0.07, 3).apply(SPHERE, sites)
    assert law.mean_shares()[1::2].sum() > 0.1
    edges = np.linspace(-1, 1, 121), np.linspace(-math.pi, math.pi, 161)
    z, azimuth = np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges), indexing="ij")
    radius = np.sqrt(1 - z**2)
    grid = np.stack([radius * np.cos(azimuth), radius * np.sin(azimuth), z], -1).reshape(-1, 3)
    log_densities = law.log_densities(grid)
    masses = np.exp(log_densities) * 4 * math.pi / len(grid)
    assert masses.sum() == pytest.approx(1, abs=3e-3)

    x, y, z = law.draw(KEY, 400_000).T
    counts = np.histogram2d(z, np.arctan2(y, x), [e[::4] for e in edges])[0]
    assert np.abs(counts / len(z) - masses.reshape(30, 4, 40, 4).sum(axis=(1, 3))).sum() / 2 < 0.025

    values, scores = jax.jit(jax.vmap(jax.value_and_grad(law.log_density)))(grid[::500])
    np.testing.assert_allclose(values, log_densities[::500], atol=1e-3)
    assert np.isfinite(scores).all()


def test_gradient_of_the_fit_matches_differences():
    fold = next(training_folds(SPHERE, rows(fault_and_cloud(300, 0)), "row", 30))
    rule = random_rule(0.02, 4)
    trial = Trial(SPHERE, fold, rule.scales)
    step = 0.01 * np.random.default_rng(1).normal(size=(4 + FEATURES, 2))
    higher, lower = (
        trial.loss(Rule(0.02, rule.biases + sign * step[:4], rule.slopes + sign * step[4:]))[0]
        for sign in (1, -1)
    )
    assert (higher - lower) / 2 == pytest.approx(trial.loss(rule)[1] @ step.ravel(), rel=0.02)


def test_adaptive_smoothing_beats_the_plain_estimate():
    train, validation, unseen = (fault_and_cloud(1000, seed) for seed in range(3))
    plain = KernelEstimate.fit(SPHERE, *rows(train), *rows(validation))
    gain = fitted(SPHERE, train).log_densities(unseen) - plain.log_densities(unseen)
    assert gain.mean() > 0.3


def test_repeats_earn_narrow_kernels_only_when_rows_are_held_out():
    points = np.repeat(fault_and_cloud(100, 0), 5, axis=0)
    assert fitted(SPHERE, points, "row").kernels.width_quantile(0.5) < 1e-3
    assert fitted(SPHERE, points, "location").kernels.width_quantile(0.5) > 1e-2


def test_many_sites_share_profiles(monkeypatch):
    monkeypatch.setattr("rdsb.marginals.surroundings.PROFILES", 200)
    train, unseen = fault_and_cloud(1000, 0), fault_and_cloud(400, 1)
    law = fitted(SPHERE, train)
    assert len(law.kernels.shares) < 250
    plain = KernelEstimate.fit(SPHERE, *rows(train), *rows(train[:0]))
    assert law.log_densities(unseen).mean() > plain.log_densities(unseen).mean()


@pytest.mark.parametrize("manifold", [Torus(1), Hyperbolic(2), SO3()], ids=str)
def test_estimates_approach_the_true_density(manifold):
    truth = WrappedNormal(manifold, np.asarray(manifold.origin()), 0.4)
    train, validation, unseen = np.split(truth.draw(KEY, 1500).astype(float), [600, 800])
    for law in (
        fitted(manifold, train),
        KernelEstimate.fit(manifold, *rows(train), *rows(validation)),
    ):
        divergence = np.mean(truth.log_densities(unseen) - law.log_densities(unseen))
        assert -0.01 < divergence < 0.05 * manifold.dim


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("manifold", [SPHERE, PLANE], ids=str)
def test_tiny_samples_give_a_density(manifold, count):
    points = fault_and_cloud(10, 0)[:, : manifold.size]
    train = points[:count]
    smoothed = fitted(manifold, train)
    assert 0 < smoothed.finest < 1
    for law in (smoothed, KernelEstimate.fit(manifold, *rows(train), *rows(train[:0]))):
        assert np.isfinite(law.log_densities(points)).all()
