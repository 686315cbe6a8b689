"""The learned smoothing: a true density, near a known law, and kept with its dataset."""

from dataclasses import replace

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy import stats

from rdsb import compile_spec, parse_spec, runtime
from rdsb.compiler import experiment as compiler
from rdsb.compiler.datasets import load_datasets
from rdsb.errors import InputError
from rdsb.evaluation.kernel_estimate import KernelEstimate
from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.product import Product
from rdsb.geometry.torus import Torus
from rdsb.marginals.autoregressive import Autoregressive, Axes
from rdsb.marginals.files.dataset import Dataset

KEY = jax.random.key(0)
TORUS = {"kind": "torus", "dim": 4}
SHARPNESS = 400


def spec_of(folder, points, manifold=TORUS, **keys):
    np.save(folder / "points.npy", points)
    data = {"kind": "file", "path": str(folder / "points.npy"), **keys}
    if manifold["kind"] == "torus":
        data["units"] = "radians"
    return parse_spec({"manifold": manifold, "marginals": {"data": data}, "ipf": {"cells": 64}})


def sheet(count, seed=0):
    """Three free angles, the first across the seam, and a fourth that they all but fix."""
    random = np.random.default_rng(seed)
    free = random.vonmises([0, 2, 4], 3, (count, 3))
    tied = np.sin(free[:, 0]) + np.cos(free[:, 1]) + random.vonmises(0, SHARPNESS, count)
    return np.column_stack([free, tied]) % (2 * np.pi)


def log_sheet(points):
    free = stats.vonmises.logpdf(points[:, :3], 3, [0, 2, 4]).sum(axis=1)
    centre = np.sin(points[:, 0]) + np.cos(points[:, 1])
    return free + stats.vonmises.logpdf(points[:, 3], SHARPNESS, centre)


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return compile_spec(spec_of(tmp_path_factory.mktemp("sheet"), sheet(1200), train_on="split"))


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_any_weights_give_a_normalised_density_and_draws_from_it(precision):
    random, bins = np.random.default_rng(0), 72
    with runtime.precision(precision):
        axes = Axes(
            np.array([True, False]), np.array([6.0, 1.0]), np.array([0.9, 0.5]), np.ones(()) / 8
        )
        law = Autoregressive(Product((Torus(1), Euclidean(1))), axes, random)
        weight = random.normal(0, 0.4, law.network.head.weight.shape)
        law = eqx.tree_at(lambda x: x.network.head.weight, law, weight)
        law = eqx.tree_at(lambda x: x.ranks, law, np.array([[0, 1], [1, 0]]))
        edges = np.linspace(0, 2 * np.pi, bins + 1), np.linspace(-9, 11, 2 * bins + 1)
        middles = np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges), indexing="ij")
        logs = law.log_densities(np.stack(middles, axis=-1).reshape(-1, 2))
        draws = law.draw(KEY, 60_000)
    assert draws.dtype == precision
    masses = np.exp(logs).reshape(bins, -1) * np.prod([e[1] - e[0] for e in edges])
    assert masses.sum() == pytest.approx(1, abs=0.003)
    gaps = np.histogram2d(*draws.T, edges)[0] / len(draws) - masses
    assert np.abs(gaps.reshape(12, 6, 24, 6).sum(axis=(1, 3))).sum() / 2 < 0.02


def test_it_comes_far_nearer_to_a_thin_sheet_than_kernels_do(experiment):
    assert experiment.spec.marginals.data.smoothing == "learned"
    assert "learned" in experiment.choices["marginals.data.smoothing"]
    data, fresh = experiment.datasets["data"], sheet(1000, seed=1)
    train, validation = data.points[data.train], data.points[data.validation]
    kernels = KernelEstimate.fit(
        experiment.manifold, train, np.ones(len(train)), validation, np.ones(len(validation))
    )
    learned, plain = (
        np.mean(log_sheet(fresh) - law.log_densities(fresh)) for law in (experiment.data, kernels)
    )
    assert 0 < learned < 0.3 and plain > 1.2


def test_a_stored_dataset_gives_the_same_law_without_learning(experiment, tmp_path, monkeypatch):
    experiment.datasets["data"].save(tmp_path / "data.npz")
    monkeypatch.delattr(compiler, "with_learned_smoothing")
    again = compile_spec(experiment.spec, {"data": Dataset.load(tmp_path / "data.npz")})
    assert again.spec == experiment.spec
    np.testing.assert_array_equal(again.data.draw(KEY, 100), experiment.data.draw(KEY, 100))


def test_the_test_split_takes_part_only_in_the_law_of_all_rows(tmp_path):
    spec = spec_of(tmp_path, sheet(300), train_on="both")
    data = load_datasets(spec)["data"]
    moved = data.points.copy()
    moved[data.test] = 1.0
    first, second = (
        compile_spec(spec, {"data": replace(data, points=points)}).datasets["data"].learned
        for points in (data.points, moved)
    )
    differing = {name for name in first if not np.array_equal(first[name], second[name])}
    assert differing and all(name.startswith("all/") for name in differing)


def test_weights_odd_scales_and_a_constant_column_survive_without_a_validation_split(tmp_path):
    random = np.random.default_rng(0)
    points = random.normal([1000, 0, 0, 7], [10, 1, 30, 0], (600, 4))
    spec = spec_of(tmp_path, points, {"kind": "euclidean", "dim": 4}, split=[1, 0, 0])
    data = load_datasets(spec)["data"]
    weights = np.where(points[:, 1] > 0, 1.5, 0.5)
    draws = compile_spec(spec, {"data": replace(data, weights=weights)}).data.draw(KEY, 20_000)
    assert np.mean(draws[:, 1] > 0) == pytest.approx(
        weights @ (points[:, 1] > 0) / weights.sum(), abs=0.06
    )
    widths = stats.iqr(draws, axis=0, scale="normal")
    np.testing.assert_allclose(widths[[0, 2]], [10, 30], rtol=0.15)
    assert np.median(np.abs(draws[:, 3] - 7)) < 0.05


@pytest.mark.parametrize(
    ("rows", "dim", "smoothing", "learns"),
    [
        (500, 4, "auto", True),
        (500, 3, "auto", False),
        (500, 20, "auto", False),
        (100, 4, "auto", False),
        (500, 4, "jitter", False),
        (100, 2, "learned", True),
    ],
)
def test_which_files_are_learned(tmp_path, rows, dim, smoothing, learns):
    points = np.random.default_rng(0).normal(size=(rows, dim))
    spec = spec_of(tmp_path, points, {"kind": "euclidean", "dim": dim}, smoothing=smoothing)
    assert (compile_spec(spec, learn=False).spec.marginals.data.smoothing == "learned") == learns


@pytest.mark.parametrize("manifold", [{"kind": "sphere", "dim": 4}, {"kind": "torus", "dim": 65}])
def test_it_is_refused_where_it_cannot_work(tmp_path, manifold):
    with pytest.raises(InputError, match=r'smoothing.*"learned" needs a torus.*use "auto"'):
        spec_of(tmp_path, np.eye(5), manifold, smoothing="learned")


def test_a_fault_elsewhere_is_found_before_the_learning(tmp_path, monkeypatch):
    monkeypatch.delattr(compiler, "with_learned_smoothing")
    with pytest.raises(InputError, match="--devices"):
        compile_spec(spec_of(tmp_path, sheet(300)), devices=1000)


@pytest.mark.parametrize(
    ("tables", "share"),
    [({}, 1 / 8), ({"time": {"volatility": 0.5}}, 1), ({"ipf": {"learning_rate": 8e-3}}, 1)],
)
def test_only_a_faint_drift_with_an_automatic_rate_trains_gently(experiment, tables, share):
    marginals = experiment.spec.marginals.model_dump(exclude_none=True)
    ipf = {"cells": 64, **tables.get("ipf", {})}
    spec = parse_spec({"manifold": TORUS, "marginals": marginals, **tables, "ipf": ipf})
    loops = compile_spec(spec, experiment.datasets).trainer.loops
    assert (loops["forward"].rate_share, loops["backward"].rate_share) == (share, 1)
