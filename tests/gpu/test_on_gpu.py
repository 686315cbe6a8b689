"""What only a GPU can show. `python -m pytest -m gpu -n 0` runs it."""

import jax
import numpy as np
import pytest

from rdsb import compile_spec, train
from rdsb.geometry.sphere import Sphere
from tests.benchmarks.harness import HARMONICS
from tests.ipf.test_methods import MANIFOLDS, assert_arrives, brief
from tests.marginals.test_learned import log_sheet, sheet, spec_of
from tests.problems import problem, wrapped

pytestmark = pytest.mark.gpu


def test_short_distances_keep_full_precision():
    first = np.random.default_rng(0).normal(size=(4096, 3))
    second = first + 1e-4 * np.roll(first, 1, axis=0)
    first, second = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (first, second))
    found = jax.jit(jax.vmap(Sphere(2).distance))(first, second)
    np.testing.assert_allclose(found, np.linalg.norm(first - second, axis=1), atol=3e-7)


@pytest.mark.parametrize("name", MANIFOLDS)
def test_every_manifold_trains(name):
    manifold, data, prior = MANIFOLDS[name]
    assert_arrives(
        problem(manifold, wrapped(data, 0.3), wrapped(prior, 0.5), 1.0, **brief("markovian"))
    )


def test_a_density_is_learned(tmp_path):
    law, fresh = compile_spec(spec_of(tmp_path, sheet(1200))).data, sheet(1000, seed=1)
    assert 0 < np.mean(log_sheet(fresh) - law.log_densities(fresh)) < 0.3


def test_the_shipped_problem_meets_the_exact_bridge(tmp_path):
    run = train(HARMONICS, tmp_path / "run", overrides=["evaluation.samples=400000"], device="gpu")
    assert run.metrics["exact"]["marginal_error"] <= 0.02
    assert run.metrics["exact"]["cost_error"] <= 0.01
    assert run.metrics["few_step"]["marginal_error"] <= 0.03
