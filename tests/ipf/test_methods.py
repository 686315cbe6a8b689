"""Every method on every manifold, briefly trained, and the closed form between Gaussians."""

import jax
import numpy as np
import pytest

from rdsb.errors import InputError, NumericalError
from tests.problems import compiled, gaussian_covariance, gaussians, problem, trained, wrapped

POSE = {"kind": "product", "factors": [{"kind": "so3"}, {"kind": "euclidean", "dim": 1}]}
MANIFOLDS = {  # the table, the data's mean and the prior's
    "sphere": ({"kind": "sphere", "dim": 2}, [1, 0, 1], [-1, 0, 2]),
    "torus": ({"kind": "torus", "dim": 2}, [0.5, 3], [5.7, 3]),
    "euclidean": ({"kind": "euclidean", "dim": 2}, [1, 0], [0, 0]),
    "so3": ({"kind": "so3"}, [2, 1, 0, 0], [1, 0, 0, 0]),
    "hyperbolic": ({"kind": "hyperbolic", "dim": 2}, [0.5, 0], [0, 0]),
    "product": (POSE, [3, 1, 0, 0, 0.8], [1, 0, 0, 0, 0]),
}
NEURAL = ["sinkhorn", "markovian", "implicit", "mean_matching", "score_matching"]


def brief(method, **ipf):
    ipf = {"method": method, "iterations": 3, "steps": 750, "batch": 256, "paths": 4096, **ipf}
    return {
        "time": {"steps": 30},
        "network": {"width": 32, "depth": 2},
        "ipf": {"cells": 64, "optimizer": "adam", **ipf},
        "few_step": {"steps": 0},
    }


def spread(experiment, points, mean):
    """Root mean square distance from `mean`, per axis."""
    manifold = experiment.manifold
    distances = jax.jit(jax.vmap(manifold.distance, (0, None)))(points, manifold.from_spec(mean))
    return float(np.sqrt(np.mean(np.square(distances)) / manifold.dim))


def assert_arrives(table):
    experiment = compiled(table)
    bridge, means = (
        trained(experiment),
        {side: law.get("mean") for side, law in table["marginals"].items()},
    )
    arrived = bridge.sample(2048).paths[:, 0]
    assert spread(experiment, arrived, means["data"]) == pytest.approx(0.3, rel=0.25)
    if table["ipf"]["method"] != "score_matching":
        arrived = bridge.sample(2048, origin="data").paths[:, -1]
        assert spread(experiment, arrived, means["prior"]) == pytest.approx(0.5, rel=0.25)


@pytest.mark.parametrize("method", NEURAL)
@pytest.mark.parametrize("name", MANIFOLDS)
def test_every_neural_method_on_every_manifold(name, method):
    manifold, data, prior = MANIFOLDS[name]
    table = problem(manifold, wrapped(data, 0.3), wrapped(prior, 0.5), 1.0, **brief(method))
    if method == "score_matching":  # the noise must reach the prior
        del table["time"]["volatility"], table["marginals"]["prior"]
    assert_arrives(table)


@pytest.mark.parametrize("name", MANIFOLDS)
def test_the_exact_method_works_or_is_refused(name):
    manifold, data, prior = MANIFOLDS[name]
    table = problem(manifold, wrapped(data, 0.3), wrapped(prior, 0.5), 1.0, ipf={"method": "exact"})
    if name in ("sphere", "torus"):
        assert_arrives(table)
    else:
        with pytest.raises(InputError, match="exact"):
            compiled(table)


@pytest.mark.parametrize(
    "ipf", [{"loss": "transition"}, {"loss": "implicit", "divergence": "hutchinson"}]
)
def test_the_other_score_matching_losses(ipf):
    manifold, data, _ = MANIFOLDS["sphere"]
    assert_arrives(
        problem(
            manifold, wrapped(data, 0.3), {"kind": "uniform"}, 4.0, **brief("score_matching", **ipf)
        )
    )


@pytest.mark.parametrize(
    ("method", "kind"), [("sinkhorn", "ornstein_uhlenbeck"), ("implicit", "langevin")]
)
def test_a_bridge_over_a_reference_with_drift(method, kind):
    manifold, data, prior = MANIFOLDS["euclidean"]
    tables = {**brief(method), "reference": {"kind": kind}}
    assert_arrives(problem(manifold, wrapped(data, 0.3), wrapped(prior, 0.5), 0.5, **tables))


def assert_gaussian_bridge(bridge, tolerance, **options):
    for origin in ("prior", "data"):
        paths = bridge.sample(30_000, origin=origin, **options).paths
        np.testing.assert_allclose(paths.var(axis=0).mean(axis=1), [1, 0.49], rtol=tolerance)
        covariance = (paths - paths.mean(axis=0)).prod(axis=1).mean()
        assert covariance == pytest.approx(gaussian_covariance(1, 0.7, 1), rel=tolerance)


def test_markovian_fitting_removes_the_bias_of_the_cells():
    tables = brief("markovian", iterations=10, steps=300, batch=256, paths=8192, learning_rate=5e-3)
    assert_gaussian_bridge(trained(compiled(gaussians(8, 1.0, 0.7, 1.0, **tables))), 0.04)


def test_learned_steps_and_the_likelihood_in_double_precision():
    tables = brief("sinkhorn", steps=1000, batch=512, paths=2**17, cells=256, optimizer="muon")
    tables["few_step"] = {"steps": 2, "training_steps": 1500}
    bridge = trained(compiled(gaussians(1, 1.0, 0.7, 1.0, precision="float64", **tables)))
    assert_gaussian_bridge(bridge, 0.04, steps=2)
    assert bridge.sample(1, steps=2).paths.dtype == np.float64
    x = np.linspace(-1, 2, 7)
    expected = -((x - 0.5) ** 2 + np.log(2 * np.pi)) / 2
    np.testing.assert_allclose(bridge.log_density(x[:, None]), expected, atol=0.06)


def test_learned_steps_that_wind_round_a_circle():
    """Between uniform laws the bridge is Brownian motion, whose mean cosine decays as e^(−s/2)."""
    tables = brief("sinkhorn", iterations=1, steps=50, batch=512, paths=2**14)
    tables["few_step"] = {"steps": 2, "training_steps": 1000, "components": 1}
    uniform = {"kind": "uniform"}
    bridge = trained(compiled(problem({"kind": "torus", "dim": 1}, uniform, uniform, 6, **tables)))
    _, paths = bridge.sample(30_000, steps=2, frames=3)
    assert np.cos(np.diff(paths, axis=1)).mean() == pytest.approx(np.exp(-3 / 2), abs=0.02)


def test_a_loss_that_is_not_finite_stops_training_with_its_cause():
    trainer = compiled(gaussians(2, 1.0, 0.7, 1.0, **brief("sinkhorn"))).trainer
    poisoned = jax.tree.map(lambda leaf: leaf * np.nan, trainer.blank_weights())
    with pytest.raises(NumericalError, match=r"loss is not finite.*ipf.learning_rate"):
        trainer.advance(trainer.continued(poisoned), 0, lambda steps: None)
