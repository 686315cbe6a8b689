"""The evaluator, on stand-in bridges whose laws are known in closed form."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.stats import norm

from rdsb.compiler.experiment import compile_spec
from rdsb.evaluation.evaluator import Evaluator
from rdsb.evaluation.gallery import Gallery
from rdsb.sde.bridge import Paths
from rdsb.spec.load import parse_spec

VARIANCE = 0.09
DATA, PRIOR = (3.0, 0.3), (3.2, 0.4)  # the mean and scale on every axis


@dataclass(frozen=True)
class GaussianBridge:
    """The bridge between two normal laws, which on a torus stay far from the seam."""

    data: tuple = DATA
    prior: tuple = PRIOR
    coupled: bool = True
    steps: int = 100
    few_steps: int | None = None
    few_step_blur: float = 0.0

    def sample(self, count, *, origin, steps, frames, seed):
        assert frames <= steps + 1
        (start, a), (end, b) = self.data, self.prior
        correlation = self.coupled * (np.hypot(2 * a * b, VARIANCE) - VARIANCE) / (2 * a * b)
        random, times = np.random.default_rng(seed), np.linspace(0, 1, frames)
        first, other = random.normal(size=(2, count, 1, 2))
        last = correlation * first + np.sqrt(1 - correlation**2) * other
        t = times[:, None]
        spread = np.sqrt(VARIANCE * t * (1 - t) + (steps == self.few_steps) * self.few_step_blur**2)
        line = (1 - t) * (start + a * first) + t * (end + b * last)
        return Paths(times, line + spread * random.normal(size=line.shape))

    def log_density(self, points, tolerance):
        return norm.logpdf(points, *self.data).sum(1)


def normal(mean, scale):
    return {"kind": "wrapped_normal", "mean": [mean, mean], "scale": scale}


def compiled(kind="torus", data=None, **tables):
    table = {
        "manifold": {"kind": kind, "dim": 2},
        "marginals": {"data": data or normal(*DATA), "prior": normal(*PRIOR)},
        "time": {"volatility": VARIANCE**0.5},
        "evaluation": {"samples": 16_384},
    }
    return compile_spec(parse_spec(table | tables))


@pytest.fixture(scope="module")
def evaluator():
    return Evaluator(compiled())


def test_a_perfect_bridge_scores_the_noise_floors(evaluator):
    metrics, _ = evaluator.final(GaussianBridge(few_steps=10))
    assert metrics["verdict"]["ok"]
    assert "10 steps passes" in metrics["verdict"]["text"]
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
    assert "few_step.steps" in metrics["verdict"]["text"]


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
    assert ("stray_share" in metrics) == bool(scored)
