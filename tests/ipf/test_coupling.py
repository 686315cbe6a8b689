"""Sinkhorn's coupling against the closed form between Gaussians."""

import jax
import numpy as np
import pytest

from rdsb.errors import NumericalError
from rdsb.ipf.scaling import refit, scale, solve_plan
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


def test_a_plan_at_tiny_variance_is_refitted_to_the_sums_of_a_pool():
    x, even = np.linspace(0, 1, 200), np.full(200, 1 / 200)
    plan, _ = solve_plan(-((x[:, None] - x) ** 2) / 1e-3, even, even)
    rows = even * (1 + 0.1 * np.cos(np.pi * x))
    rows[7] = 0
    rows /= rows.sum()
    assert not scale(plan, rows, even)[2]  # One round is too few.
    refitted, misplaced = refit(plan, rows, even)
    assert misplaced < 5e-4 and not refitted[7].any()
    assert (
        np.abs(refitted.sum(axis=1) - rows).sum() + np.abs(refitted.sum(axis=0) - even).sum() < 2e-3
    )


def test_a_pool_that_cannot_be_refitted_stops_the_run():
    coupling = compiled(gaussians(2, 1.0, 0.5, 3.0)).trainer.method.coupling
    coupling.plan = np.eye(len(coupling.plan))  # No scaling moves mass between its cells.
    with pytest.raises(NumericalError, match=r"time\.volatility"):
        coupling.draw(jax.random.key(1), 100_000)
