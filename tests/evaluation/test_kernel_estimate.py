"""The baseline density, and the check of a likelihood against it."""

import numpy as np
import pytest
from scipy.stats import norm

from rdsb.compiler.datasets import load_datasets
from rdsb.evaluation.held_out import HeldOutJudge
from rdsb.evaluation.kernel_estimate import KernelEstimate
from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.product import Product
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus
from rdsb.spec.load import parse_spec
from tests.benchmarks.verdict import BLOCKS, among, clusters

PLANE = Euclidean(2)


def fitted(manifold, train, validation):
    return KernelEstimate.fit(
        manifold, train, np.ones(len(train)), validation, np.ones(len(validation))
    )


def test_a_change_of_origin_and_unit_changes_the_density_by_its_jacobian():
    sets = np.split(clusters(np.random.default_rng(0), 600), 3)
    moved = [points * [1, 1e-9] + [5e6, 0] for points in sets]
    plain, other = (fitted(PLANE, *s[:2]).log_densities(s[2]) for s in (sets, moved))
    np.testing.assert_allclose(other + np.log(1e-9), plain, atol=1e-3)


def test_it_is_normalised_on_a_cylinder():
    points = np.random.default_rng(0).normal([0.2, 1000], [1, 100], (60, 2)) % [2 * np.pi, np.inf]
    estimate = fitted(Product([Torus(1), Euclidean(1)]), points[:40], points[40:])
    grid = np.meshgrid(np.arange(40) * np.pi / 20, np.arange(-1000, 3000, 20.0))
    densities = np.exp(estimate.log_densities(np.stack(grid, -1).reshape(-1, 2)))
    assert densities.sum() * np.pi == pytest.approx(1, abs=0.01)


def test_it_resolves_city_blocks_of_40_metres():
    metres = among(BLOCKS, blur=40)(np.random.default_rng(0), 2400)
    points = np.c_[metres / 6.4e6, np.ones(len(metres))]
    train, validation, test = np.split(
        points / np.linalg.norm(points, axis=1)[:, None], [1800, 2100]
    )
    entropy = np.log(len(BLOCKS)) + 2 * norm(0, 40 / 6.4e6).entropy()
    assert -fitted(Sphere(2), train, validation).log_densities(test).mean() < entropy + 0.25


def test_repeats_earn_no_more_than_their_rounding_allows():
    points = np.round(np.random.default_rng(0).normal(0, 2, (2000, 2)))
    estimate = fitted(PLANE, points[:1500], points[1500:])
    assert -estimate.log_densities(points).mean() > 2 * norm(0, 2).entropy() - 1


def gap(folder, rows, scale=1.0, **keys):
    """How far a normal law trails the kernel estimate."""
    np.save(folder / "points.npy", rows)
    data = {"kind": "file", "path": str(folder / "points.npy"), "split_by": "row", **keys}
    table = {"manifold": {"kind": "euclidean", "dim": 2}, "marginals": {"data": data}}
    judge = HeldOutJudge(PLANE, load_datasets(parse_spec(table))["data"], 0)
    return judge.likelihood(lambda points: norm.logpdf(points, 0, scale).sum(1)).gap


def test_the_check_sees_a_poor_density_but_not_repeats(tmp_path):
    rows = np.random.default_rng(0).normal(size=(1000, 2))
    assert not gap(tmp_path, rows, scale=5).passed
    assert gap(tmp_path, np.vstack([rows, np.tile(rows[:5], (600, 1))])).passed


def test_the_check_says_why_it_cannot_be_made(tmp_path):
    rows = np.random.default_rng(0).normal(size=(300, 2))
    assert "validation locations" in gap(tmp_path, np.tile(rows[:5], (60, 1)))
    assert "constant column" in gap(tmp_path, rows * [1, 0])
