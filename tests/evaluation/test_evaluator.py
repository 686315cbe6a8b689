"""The evaluator, on stand-in bridges whose laws are known in closed form."""

import json
from dataclasses import dataclass, replace

import jax
import numpy as np
import pytest
from scipy.stats import norm

from rdsb.evaluation.evaluator import Evaluator
from rdsb.evaluation.gallery import Gallery
from rdsb.sde.bridge import Paths
from tests.evaluation.stand_ins import DATA, PRIOR, GaussianBridge, compiled, normal


@pytest.fixture(scope="module")
def evaluator():
    return Evaluator(compiled())


def test_a_perfect_bridge_scores_the_noise_floors(evaluator):
    metrics, _ = evaluator.final(GaussianBridge(few_steps=10))
    assert metrics["verdict"]["ok"]
    assert metrics["few_step"]["ok"] and "10 steps passes" in metrics["verdict"]["text"]
    assert "Not checked: whether the paths between the two ends" in metrics["verdict"]["text"]
    for side in ("data", "prior"):
        assert metrics[f"{side}_error"] == pytest.approx(metrics[f"{side}_noise_floor"], rel=0.3)
    for errors in (metrics["exact"], metrics["few_step"]):
        assert errors["marginal_error"] < 1.8 * errors["noise_floor"]
        assert errors["cost_error"] < 4 * errors["cost_noise_floor"]
    assert json.loads(json.dumps(metrics, allow_nan=False)) == metrics


def test_a_wrong_coupling_of_the_right_ends_fails(evaluator):
    metrics, _ = evaluator.final(GaussianBridge(coupled=False))
    assert metrics["data_error"] < 1.3 * metrics["data_noise_floor"]
    assert metrics["exact"]["marginal_error"] > 0.1
    assert metrics["exact"]["cost_error"] > 0.5
    assert not metrics["verdict"]["ok"]
    assert "not the bridge's" in metrics["verdict"]["text"]


@pytest.mark.parametrize(("wrong", "right"), [("data", "prior"), ("prior", "data")])
def test_the_wrong_end_is_named(evaluator, wrong, right):
    mean, scale = getattr(GaussianBridge(), wrong)
    bridge = replace(GaussianBridge(), **{wrong: (mean + scale / 2**1.5, scale)})
    metrics = evaluator.iteration(bridge, 1)
    assert metrics[f"{wrong}_error"] == pytest.approx(2 * norm.cdf(0.25) - 1, abs=0.02)
    assert metrics[f"{right}_error"] < 1.3 * metrics[f"{right}_noise_floor"]
    assert f"miss the {wrong}" in evaluator.final(bridge)[0]["verdict"]["text"]


def test_poor_few_step_sampling_is_reported_but_fails_no_run(evaluator):
    metrics, _ = evaluator.final(GaussianBridge(few_steps=3, few_step_blur=0.3))
    assert metrics["few_step"]["data_error"] > 0.15
    assert metrics["verdict"]["ok"]
    assert metrics["few_step"]["ok"] is False
    assert "`rdsb sample --steps 3` will use the run's full 100 steps" in metrics["verdict"]["text"]
    assert "few_step.steps" in metrics["verdict"]["text"]


def test_each_direction_is_judged_at_its_own_times(evaluator):
    metrics = evaluator.iteration(GaussianBridge(steps=2, forward_warp=2.0), 1)
    assert metrics["marginal_error"] < 1.3 * metrics["noise_floor"]


def test_the_exact_bridges_cells_are_split_where_its_mass_is_crowded():
    centre = 8.5 * np.pi / 8  # of one of the 16 × 16 blocks, which holds nearly all of both ends
    ends = {"data": (centre, 0.05), "prior": (centre, 0.06)}
    evaluator = Evaluator(compiled(marginals={side: normal(*law) for side, law in ends.items()}))
    right = evaluator.iteration(GaussianBridge(**ends), 1)
    assert right["marginal_error"] < right["noise_floor"] + 0.015
    wrong = evaluator.iteration(GaussianBridge(**ends | {"data": (centre, 0.03)}), 1)
    assert wrong["marginal_error"] > 0.25


def test_evaluation_is_deterministic(evaluator):
    bridge = GaussianBridge()
    assert Evaluator(compiled()).iteration(bridge, 2) == evaluator.iteration(bridge, 2)


def test_the_gallery_survives_saving(evaluator, tmp_path):
    _, gallery = evaluator.final(GaussianBridge())
    gallery.save(tmp_path / "gallery.part")
    loaded = Gallery.load(tmp_path / "gallery.part")
    np.testing.assert_equal(vars(loaded), vars(gallery))
    np.testing.assert_allclose(loaded.times, [0, 0.25, 0.5, 0.75, 1])
    assert loaded.movie.shape == (2000, 21, 2)
    np.testing.assert_allclose((loaded.exact_density * loaded.exact_areas).sum((1, 2)), 1)


def test_noising_that_does_not_mix_is_told_so():
    evaluator = Evaluator(compiled(ipf={"method": "score_matching"}))
    metrics, gallery = evaluator.final(GaussianBridge(prior=(3.0, 0.42)))
    assert "exact" not in metrics
    assert gallery.exact_density is None
    assert "for want of an exact bridge" in metrics["verdict"]["text"]
    assert "time.volatility" in metrics["verdict"]["text"]


def file_of_draws(folder, rows, **keys):
    np.save(folder / "points.npy", np.random.default_rng(0).normal(*DATA, size=(rows, 2)))
    return {"kind": "file", "path": str(folder / "points.npy"), **keys}


@pytest.fixture(scope="module")
def on_a_file(tmp_path_factory):
    data = file_of_draws(tmp_path_factory.mktemp("file"), 3000, split=[0.5, 0.25, 0.25])
    options = {"samples": 8192, "every_iteration": True}
    experiment = compiled("euclidean", data, evaluation=options)
    return experiment, Evaluator(experiment)


def test_held_out_likelihood_of_the_true_law(on_a_file):
    experiment, evaluator = on_a_file
    metrics, gallery = evaluator.final(GaussianBridge())
    likelihood, dataset = metrics["likelihood"], experiment.datasets["data"]
    assert likelihood["test_points"] == len(dataset.test)
    # The loss is the entropy plus a centred χ²₂/2, which has variance 1.
    assert likelihood["test_nll_se"] == pytest.approx(len(dataset.test) ** -0.5, rel=0.2)
    assert likelihood["test_nll"] == pytest.approx(2 * norm(*DATA).entropy(), abs=0.12)
    assert likelihood["kernel_test_nll"] == pytest.approx(likelihood["test_nll"], abs=0.08)
    assert metrics["stray_share"] == pytest.approx(0.01, abs=0.007)
    np.testing.assert_array_equal(gallery.data, dataset.points[dataset.train])
    assert evaluator.iteration(GaussianBridge(), 1)["test_nll"] == likelihood["test_nll"]


def test_stray_samples_and_a_poor_likelihood_are_named(on_a_file):
    metrics, _ = on_a_file[1].final(GaussianBridge(data=(3.0, 1.2)))
    assert metrics["stray_share"] > 0.5
    assert "stray share" in metrics["verdict"]["text"]
    assert "kernel estimate" in metrics["verdict"]["text"]


@pytest.mark.parametrize(
    ("split", "scored"), [([1, 0, 0], set()), ([0.8, 0, 0.2], {"test_nll", "kernel_test_nll"})]
)
def test_empty_splits_give_no_figure(tmp_path, split, scored):
    data = file_of_draws(tmp_path, 100, split=split)
    evaluator = Evaluator(compiled("euclidean", data, evaluation={"samples": 50}))
    metrics, _ = evaluator.final(GaussianBridge())
    assert {key for key in metrics.get("likelihood", {}) if key.endswith("nll")} == scored
    assert {"stray_share", "data_file_error"} <= set(metrics)
    reason = "fewer than 10 validation locations" if scored else "no rows are held out"
    assert f"the held-out likelihood, as {reason}" in metrics["verdict"]["text"]


def test_the_likelihood_is_that_of_the_model_given_to_be_scored(on_a_file):
    evaluator, twin = on_a_file[1], GaussianBridge(data=(3.0, 1.2))
    metrics, _ = evaluator.final(GaussianBridge(), twin)
    checks = metrics["verdict"]["checks"]
    assert checks["stray_share"]["ok"] and not checks["likelihood_gap"]["ok"]
    nll = evaluator.iteration(GaussianBridge(), 1, twin)["test_nll"]
    assert nll == metrics["likelihood"]["test_nll"] > 2


@dataclass(frozen=True)
class Independent:
    """Paths of two frames: independent draws of the two marginals."""

    experiment: object
    steps: int = 100
    few_steps: int | None = None

    def sample(self, count, *, seed, **options):
        laws = self.experiment.data, self.experiment.prior
        ends = [law.draw(jax.random.key(seed + i), count) for i, law in enumerate(laws)]
        return Paths(np.array([0.0, 1.0]), np.stack(ends, axis=1))


@pytest.mark.parametrize("side", ["data", "prior"])
def test_samples_like_the_smoothed_marginal_but_unlike_the_file_blame_the_smoothing(tmp_path, side):
    marginals = {"data": normal(*DATA), "prior": normal(*PRIOR)}
    marginals[side] = file_of_draws(tmp_path, 1000, smoothing=0.3, split=[1, 0, 0])
    experiment = compiled("euclidean", marginals=marginals, evaluation={"samples": 4096})
    metrics, _ = Evaluator(experiment).final(Independent(experiment, few_steps=10))
    assert metrics["verdict"]["checks"][f"{side}_error"]["ok"]
    assert not metrics["verdict"]["ok"] and not metrics["few_step"]["ok"]
    assert f"marginals.{side}.smoothing" in metrics["verdict"]["text"]
    assert "ipf.steps" not in metrics["verdict"]["text"]


@pytest.mark.parametrize(
    ("tables", "steps", "cause"),
    [
        ({"time": {"volatility": 1e5}}, 100, "lower time.volatility"),
        ({"time": {"volatility": 1e-5}}, 100, "raise time.volatility"),
        ({}, 4, "raise time.steps"),
        ({"kind": "torus", "data": normal(3.0, 1e-6), "precision": "float32"}, 100, "precision"),
    ],
)
def test_the_advice_names_the_cause(tables, steps, cause):
    ipf = {"method": "sinkhorn", "cells": 8}
    experiment = compiled(
        **{"kind": "euclidean", "evaluation": {"samples": 512}, "ipf": ipf} | tables
    )
    metrics, _ = Evaluator(experiment).final(GaussianBridge(data=(4.0, 0.3), steps=steps))
    assert cause in metrics["verdict"]["text"]
    assert "ipf.steps" not in metrics["verdict"]["text"]
