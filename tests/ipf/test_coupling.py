"""Sinkhorn's coupling against the closed form between Gaussians."""

import jax
import numpy as np
import pytest

from rdsb.ipf.scaling import solve_plan
from tests.problems import compiled, gaussian_covariance, gaussians


@pytest.mark.parametrize(("gap", "variance"), [(0.0, 1.0), (3.0, 0.1), (40.0, 0.02)])
def test_the_plan_between_gaussians_however_far_apart(gap, variance):
    x = np.linspace(-5, 5, 400)
    masses = np.exp(-(x**2) / 2) / np.exp(-(x**2) / 2).sum()
    plan, converged = solve_plan(
        -((x[:, None] - 0.5 * x - gap) ** 2) / (2 * variance), masses, masses
    )
    assert converged
    assert x @ plan @ (0.5 * x) == pytest.approx(gaussian_covariance(1, 0.5, variance), rel=1e-3)


@pytest.mark.parametrize("variance", [0.2, 3.0])
def test_pairs_have_both_marginals_and_the_cross_covariance(variance):
    coupling = compiled(gaussians(2, 1.0, 0.5, variance)).trainer.method.coupling
    starts, ends = coupling.draw(jax.random.key(1), 400_000)
    np.testing.assert_allclose([starts.var(0).mean(), ends.var(0).mean()], [1, 0.25], rtol=0.01)
    covariance = np.mean((starts - starts.mean(0)) * (ends - ends.mean(0)))
    assert covariance == pytest.approx(gaussian_covariance(1, 0.5, variance), abs=0.003)


@pytest.mark.parametrize(
    ("dim", "variance", "method"), [(2, 1, "sinkhorn"), (20, 1, "markovian"), (20, 50, "markovian")]
)
def test_auto_notices_where_the_coupling_is_biased(dim, variance, method):
    experiment = compiled(gaussians(dim, 1.0, 0.5, variance))
    assert experiment.spec.ipf.method == method
    assert "blur" in experiment.choices["ipf.method"]
