import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import norm

from rdsb.errors import InputError, NumericalError
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus
from rdsb.ipf.exact import exact_rows, grid_drifts, solve_exact
from rdsb.ipf.exact.heat import GridHeat
from rdsb.marginals.harmonic import SphericalHarmonic
from rdsb.marginals.kernels import Kernels
from rdsb.marginals.mixture import Mixture
from rdsb.marginals.normal import WrappedNormal
from rdsb.marginals.points import Smoothed, background
from rdsb.marginals.sites import Sites
from rdsb.marginals.uniform import Uniform
from rdsb.marginals.von_mises_fisher import VonMisesFisher
from tests.exact import radial

S2 = Sphere(2)
NORTH = np.array([0, 0, 1.0])
TILTED = np.array([2, -1, 2]) / 3


def cross_covariance(a, b, variance):
    """Per axis, in the bridge between normal laws of scales a and b."""
    return (np.sqrt(4 * a**2 * b**2 + variance**2) - variance) / 2


def total_variation(p, q):
    return np.abs(p - q).sum() / 2


@pytest.mark.parametrize("variance", [0.02, 0.3, 3.0])
def test_heat_flow_damps_a_harmonic_by_its_eigenvalue(variance):
    grid = S2.quadrature(48)
    harmonic = 1.5 * (grid.points @ TILTED) ** 2 - 0.5
    flowed = np.exp(GridHeat(S2, grid).flow(variance)(np.log(1 + harmonic)))
    away_from_poles = slice(6, -6)
    expected = 1 + np.exp(-3 * variance) * harmonic
    np.testing.assert_allclose(flowed[away_from_poles], expected[away_from_poles], rtol=2e-3)
    np.testing.assert_allclose(flowed, expected, rtol=0.01)


def test_heat_flow_keeps_tails_below_the_range_of_a_double():
    grid, scale, variance = Torus(1).quadrature(1024), 0.05, 0.003
    offsets = grid.points[..., 0] - np.pi
    flowed = GridHeat(Torus(1), grid).flow(variance)(norm.logpdf(offsets, 0, scale))
    expected = norm.logpdf(offsets, 0, np.sqrt(scale**2 + variance))
    inside = np.abs(offsets) < 3
    assert expected[inside].min() < -800
    np.testing.assert_allclose(flowed[inside], expected[inside], atol=1e-6)


@pytest.mark.parametrize(
    ("first", "second", "variance"), [(20, 3, 0.5), (100, -100, 0.03), (60, -200, 0.1), (5, 0, 2)]
)
def test_the_sphere_agrees_with_the_radial_solution(first, second, variance):
    laws = [VonMisesFisher(S2, NORTH * (np.sign(k) or 1), abs(k)) for k in (first, second)]
    solution = solve_exact(S2, *laws, variance)
    space = radial.sphere(2)
    radial_laws = [radial.von_mises_fisher(space, k) for k in (first, second)]
    expected = radial.RadialBridge(space, *radial_laws, variance, cells=400 if second >= 0 else 700)
    edges = np.linspace(0, np.pi, 13)
    for spent in (0, variance / 4, variance):
        rings = (solution.density(spent) * solution.grid.areas).reshape(12, -1).sum(1)
        assert total_variation(rings, np.diff(expected.cdf(edges, spent))) < 0.01


def test_the_solution_turns_with_its_marginals():
    solutions = [
        solve_exact(S2, VonMisesFisher(S2, axis, 50), VonMisesFisher(S2, -axis, 20), 0.03)
        for axis in (NORTH, TILTED)
    ]
    heights = [
        (s.density(0.0075) * s.grid.areas * (s.grid.points @ axis)).sum()
        for s, axis in zip(solutions, (NORTH, TILTED), strict=True)
    ]
    assert heights[0] == pytest.approx(heights[1], abs=2e-3)
    assert solutions[0].cost() == pytest.approx(solutions[1].cost(), rel=1e-3)


@pytest.mark.parametrize("dim", [1, 2])
def test_the_torus_agrees_with_the_gaussian_bridge_across_the_seam(dim):
    torus, a, b, shift, variance = Torus(dim), 0.2, 0.35, 0.8, 0.1
    data = WrappedNormal(torus, np.full(dim, 6.0), a)
    prior = WrappedNormal(torus, np.full(dim, 6.0 + shift - 2 * np.pi), b)
    solution = solve_exact(torus, data, prior, variance)
    cross = cross_covariance(a, b, variance)

    offsets = (solution.grid.points - 6.0 - shift / 2 + np.pi) % (2 * np.pi) - np.pi
    middle = norm.pdf(offsets, 0, np.sqrt(a**2 + b**2 + 2 * cross + variance) / 2).prod(-1)
    areas = solution.grid.areas
    assert total_variation(solution.density(variance / 2) * areas, middle * areas) < 0.002
    chord = 2 - 2 * np.cos(shift) * np.exp(-(a**2 + b**2 - 2 * cross) / 2)
    assert solution.cost() == pytest.approx(dim * chord, rel=1e-3)


def test_smoothed_points_get_the_bridge_of_the_law_that_they_make():
    circle, points = Torus(1), np.array([[1.0], [2.0]])
    sites = Sites.merge(circle, points)
    smoothed = Smoothed(Kernels.of_width(circle, sites, 0.2), background(circle, sites))
    mixture = Mixture([WrappedNormal(circle, point, 0.2) for point in points], [1, 1])
    found, expected = (
        solve_exact(circle, law, Uniform(circle), 1.0) for law in (smoothed, mixture)
    )
    areas = found.grid.areas
    assert total_variation(found.density(0.25) * areas, expected.density(0.25) * areas) < 0.002


def test_harmonics_agree_with_the_referee(shared_data):
    script = """
import json, numpy as np
from exact_bridge import SphereGrid, solve
from score_paths import density
grid = SphereGrid()
laws = [density(grid, dict(kind="spherical_harmonic", degree=d, order=2)) for d in (4, 6)]
bridge, cells = solve(grid, *laws, 0.09), grid.cell(grid.points).ravel()
masses = [np.bincount(cells, (bridge.density(f) * grid.areas).ravel()) for f in (0, 0.25, 1)]
print(json.dumps([np.array(masses).tolist(), bridge.cost()]))
"""
    command = [sys.executable, "-B", "-c", script]
    masses, cost = json.loads(subprocess.check_output(command, cwd=shared_data.parent / "referee"))
    solution = solve_exact(S2, SphericalHarmonic(S2, 4, 2), SphericalHarmonic(S2, 6, 2), 0.09)
    grid = solution.grid
    for spent, expected in zip((0, 0.0225, 0.09), masses, strict=True):
        cells = (solution.density(spent) * grid.areas).ravel()
        assert (
            total_variation(np.bincount(grid.block_of(grid.points).ravel(), cells), expected) < 2e-3
        )
    assert solution.cost() == pytest.approx(cost, rel=3e-3)


def test_there_is_no_judge_where_the_grid_cannot_be_trusted():
    uniform, needle = Uniform(S2), VonMisesFisher(S2, TILTED, 1e6)
    assert solve_exact(S2, needle, uniform, 0.5) is None
    assert solve_exact(S2, needle, uniform, 0.5, rows=48) is None
    assert solve_exact(S2, uniform, uniform, 1e-4) is None
    assert exact_rows(S2, needle, uniform, 0.5) is None
    assert solve_exact(Torus(3), Uniform(Torus(3)), Uniform(Torus(3)), 0.5) is None


def test_potentials_beyond_floating_point_are_not_passed_off_as_a_solution():
    circle = Torus(1)
    laws = [WrappedNormal(circle, np.array([mean]), 0.1) for mean in (0.0, 3.0)]
    assert solve_exact(circle, *laws, 1e-3) is None
    with pytest.raises(NumericalError, match=r"time\.volatility"):
        grid_drifts(solve_exact(circle, *laws, 1e-3, rows=512))


@pytest.mark.parametrize(("manifold", "fix"), [(S2, "at most 144"), (Torus(7), "needs a grid")])
def test_a_grid_that_cannot_be_built_is_refused(manifold, fix):
    with pytest.raises(InputError, match=fix):
        solve_exact(manifold, Uniform(manifold), Uniform(manifold), 0.5, rows=100_000)
