import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rdsb.evaluation.against_exact import ExactJudge
from rdsb.geometry.scaling import Scaling
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus
from rdsb.ipf.exact import ExactSolution, blank_grid_drifts, exact_rows, grid_drifts, solve_exact
from rdsb.ipf.exact.heat import GridHeat
from rdsb.marginals.harmonic import SphericalHarmonic
from rdsb.marginals.mixture import Mixture
from rdsb.marginals.normal import WrappedNormal
from rdsb.sde.bridge import Bridge
from rdsb.sde.clock import Clock
from rdsb.sde.process import Process
from rdsb.sde.reference import Brownian

S2, T2 = Sphere(2), Torus(2)


@eqx.filter_jit
def evaluate(drift, points, remaining):
    return jax.vmap(drift)(points, remaining)


@pytest.mark.parametrize("double", [False, True], ids=["float32", "float64"])
def test_gaussian_drift_across_the_seam(double):
    circle, a, b, shift, variance = Torus(1), 0.2, 0.3, 0.7, 0.1
    laws = [WrappedNormal(circle, np.array([m]), s) for m, s in ((6, a), (6 + shift, b))]
    random = np.random.default_rng(0)
    t = np.append(random.uniform(size=200), [0, 1])
    cross = (np.sqrt(4 * a**2 * b**2 + variance**2) - variance) / 2
    spread = (1 - t) ** 2 * a**2 + t**2 * b**2 + t * (1 - t) * (2 * cross + variance)
    offsets = random.normal(size=len(t)) * np.sqrt(spread)
    # E[X₁ − Xₜ | Xₜ] over the variance that is left.
    slope = (t * b**2 - (1 - t) * a**2 + (1 - 2 * t) * cross - t * variance) / spread
    with jax.enable_x64(double):
        forward, _ = grid_drifts(solve_exact(circle, *laws, variance, rows=512))
        points = (6 + t * shift + offsets)[:, None] % (2 * np.pi)
        drift = np.asarray(evaluate(forward, points, (1 - t) * variance))
    np.testing.assert_allclose(drift[:, 0], (shift + slope * offsets) / variance, atol=0.03)


def test_the_drift_and_its_divergence_are_right_at_the_poles():
    # The heat flow takes the potential 1 + k⟨mean, x⟩ to that with k·e^(−variance).
    mean, grid = np.array([0.6, 0, 0.8]), S2.quadrature(48)
    potential = np.log1p(0.8 * grid.points @ mean)
    forward, _ = grid_drifts(ExactSolution(GridHeat(S2, grid), 0.5, potential, potential, True))
    points = np.array(
        [[0, 0, 1], [1e-4, 0, 1], [0, -0.02, 1], [0, 0, -1], [0, 1e-3, -1], [1, -1e-7, 0]]
    )
    points = points / np.linalg.norm(points, axis=1, keepdims=True)
    drift, divergence = jax.jit(
        jax.vmap(lambda x: S2.divergence(lambda y: forward(y, jnp.array(0.2)), x))
    )(points)
    heights = points @ mean
    slope = 1 / (np.exp(0.2) / 0.8 + heights)
    np.testing.assert_allclose(
        drift, slope[:, None] * (mean - heights[:, None] * points), atol=5e-3
    )
    expected = -2 * heights * slope - slope**2 * (1 - heights**2)
    off_axis = np.abs(points[:, 2]) < 1
    # On the axis itself the chart has no derivative, so the divergence is only bounded.
    np.testing.assert_allclose(divergence[off_axis], expected[off_axis], rtol=0.15)
    assert np.abs(divergence).max() < 5


def zeros_on_the_sphere():
    return S2, SphericalHarmonic(S2, 4, 2), SphericalHarmonic(S2, 6, 2), 0.09


def parting_paths_on_the_torus():
    data, *parts = (
        WrappedNormal(T2, np.array(mean), scale)
        for mean, scale in (([0.1, 6], 0.3), ([3.0, 3], 0.2), ([5.5, 1], 0.4))
    )
    return T2, data, Mixture(parts, [1, 1]), 0.1


@pytest.mark.parametrize("problem", [zeros_on_the_sphere, parting_paths_on_the_torus])
def test_sampled_paths_score_near_the_noise_floor(problem):
    manifold, data, prior, variance = arguments = problem()
    rows = exact_rows(*arguments)
    drifts = grid_drifts(solve_exact(*arguments, rows))
    clock = Clock(1.0, (variance, variance), (data.finest, prior.finest), refined=True)
    process = Process(
        Brownian(manifold), clock, data, prior, 60, "midpoint", "float32", Scaling.of(manifold)
    )
    bridge = Bridge(process, dict(zip(("forward", "backward"), drifts, strict=True)))
    sampled = [bridge.sample(16_384, origin=origin, frames=5) for origin in ("prior", "data")]

    judge = ExactJudge(solve_exact(*arguments))
    errors = judge.errors(clock.variance(sampled[0].times), [s.paths for s in sampled])
    assert errors["marginal_error"].value < errors["marginal_error"].noise_floor + 0.01
    assert errors["cost_error"].value < 0.02

    blank = blank_grid_drifts(manifold, variance, rows)
    assert jax.tree.structure(blank) == jax.tree.structure(drifts)
    assert blank[0].table.shape == drifts[0].table.shape
