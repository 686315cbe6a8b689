"""Trained bridges between normal laws in awkward units and places, against closed forms."""

import numpy as np
import pytest
from scipy import stats

from tests.problems import GLOBE, compiled, gaussian_covariance, problem, trained, wrapped

BRIEF = {
    "network": {"width": 32, "depth": 2, "kind": "mlp"},
    "ipf": {"iterations": 1, "steps": 1500, "batch": 256, "cells": 256, "optimizer": "adam"},
}


def test_a_given_volatility_is_in_the_users_units_on_unequal_axes():
    origin, first, second, variance = np.array([5e6, -3.0]), [200, 2], [140, 3], 100.0**2
    data, prior = ({"kind": "normal", "mean": origin.tolist(), "scale": s} for s in (first, second))
    tables = {**BRIEF, "few_step": {"steps": 0}}
    bridge = trained(
        compiled(problem({"kind": "euclidean", "dim": 2}, data, prior, variance, **tables))
    )
    times, paths = bridge.sample(20_000, frames=3)
    paths = paths - origin
    assert paths.dtype == np.float64
    np.testing.assert_allclose(paths[:, 0].mean(axis=0) / first, 0, atol=0.05)
    t, a, b = times[:, None], np.array(first), np.array(second)
    cross = 2 * t * (1 - t) * (gaussian_covariance(a, b, variance) + variance / 2)
    expected = np.sqrt(((1 - t) * a) ** 2 + (t * b) ** 2 + cross)
    np.testing.assert_allclose(paths.std(axis=0), expected, rtol=0.05)

    points = origin + a * np.random.default_rng(0).normal(size=(100, 2))
    expected = stats.norm(origin, a).logpdf(points).sum(axis=1)
    assert np.abs(bridge.log_density(points) - expected).mean() < 0.15
    starts = bridge.sample(100, origin="data", start=points).paths[:, 0]
    np.testing.assert_allclose((starts - points) / a, 0, atol=1e-6)
    # Far from its end, the drift on the narrow axis is a Brownian bridge's.
    drift = bridge.drifts["backward"](origin + np.array([0, 50.0]), variance / 2)
    assert drift[1] == pytest.approx(-50 / (variance / 2), rel=0.1)


def test_ten_steps_reach_a_town_from_the_whole_globe():
    centre, width = np.array([0.6, 0, 0.8]), 2e-4
    table = problem(GLOBE, wrapped(centre, width), {"kind": "uniform"}, 0.7, **BRIEF)
    bridge = trained(compiled(table))
    for steps in (10, 100):
        offsets = (bridge.sample(20_000, steps=steps).paths[:, 0] - centre) / width
        radii = np.linalg.norm(offsets, axis=1)
        assert stats.kstest(radii, "rayleigh").statistic < 0.05 and radii.max() < 10
