"""The solvers against Brownian motion's moments, and their measured orders of convergence."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.hyperbolic import Hyperbolic
from rdsb.geometry.so3 import SO3
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus
from rdsb.sde.clock import Clock
from rdsb.sde.reference import Brownian
from rdsb.sde.simulate import simulate
from rdsb.sde.terms import TotalDrift

SPHERE = Sphere(2)


def ends(manifold, solver, variance, steps, count, field=None, start=None):
    clock = Clock(1.0, (variance, variance), (np.inf, np.inf), refined=False)
    start = np.tile(manifold.origin() if start is None else start, (count, 1))
    drift, grid = TotalDrift(Brownian(manifold), field), clock.steps(steps, "forward")
    paths = simulate(manifold, drift, solver, grid, np.array([0, steps]), start, jax.random.key(0))
    np.testing.assert_allclose(paths[:, 0], start, atol=1e-7)
    return np.asarray(paths[:, 1], float)


# An eigenfunction of ½Δ that is 1 at the origin, and its eigenvalue.
EIGENFUNCTIONS = [
    (SPHERE, lambda x: x[:, 2], -1.0),
    (Sphere(5), lambda x: x[:, 5], -2.5),
    (Torus(2), lambda x: np.cos(x[:, 0] + 2 * x[:, 1]), -2.5),
    (Euclidean(3), lambda x: np.cos(x.sum(1)), -1.5),
    (SO3(), lambda q: (4 * q[:, 0] ** 2 - 1) / 3, -1.0),
    (Hyperbolic(2), lambda x: x[:, 0], 1.0),
]


@pytest.mark.parametrize(("solver", "steps"), [("walk", 50), ("midpoint", 4)])
@pytest.mark.parametrize(
    ("manifold", "function", "rate"), EIGENFUNCTIONS, ids=lambda x: type(x).__name__
)
def test_brownian_moments(manifold, function, rate, solver, steps):
    values = function(ends(manifold, solver, 0.5, steps, 50_000))
    assert values.mean() == pytest.approx(np.exp(rate * 0.5), abs=4 * values.std() / 50_000**0.5)


@pytest.mark.parametrize("double", [False, True])
def test_paths_stay_on_the_sphere(double):
    with jax.enable_x64(double):
        points = ends(SPHERE, "midpoint", 30.0, 300, 64)
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), 1, atol=1e-14 if double else 1e-6)


def test_the_walk_has_weak_order_one():
    steps = np.array([4, 8, 16])
    errors = [abs(ends(SPHERE, "walk", 2.0, k, 2_000_000)[:, 2].mean() - np.exp(-2)) for k in steps]
    assert -np.polyfit(np.log(steps), np.log(errors), 1)[0] == pytest.approx(1, abs=0.15)


class Uphill(eqx.Module):
    """Leaves the von Mises-Fisher law of concentration 2 unchanged."""

    def __call__(self, point, remaining):
        return SPHERE.project(point, jnp.array([0.0, 0.0, 1.0]))


def test_the_midpoint_solver_has_weak_order_two_with_drift_and_curvature():
    steps, mean = np.array([6, 12]), 1 / np.tanh(2) - 1 / 2
    errors = [
        abs(ends(SPHERE, "midpoint", 8.0, k, 2_000_000, Uphill())[:, 2].mean() - mean)
        for k in steps
    ]
    assert np.log2(errors[0] / errors[1]) > 1.7


class Spring(eqx.Module):
    def __call__(self, point, remaining):
        return -(1 + remaining) * point


@pytest.mark.parametrize(("solver", "order"), [("walk", 1), ("midpoint", 2)])
def test_order_with_a_drift_that_changes_in_time(solver, order):
    """The SDE is linear, so the noise cancels between two starts with one key."""

    def error(steps):
        near, far = (ends(Euclidean(1), solver, 1.0, steps, 1, Spring(), [x]) for x in (0.0, 1.0))
        return abs((far - near).item() - np.exp(-1.5))

    with jax.enable_x64():
        assert np.log2(error(64) / error(128)) == pytest.approx(order, abs=0.1)
