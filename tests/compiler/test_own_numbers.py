"""The law that a bridge is trained on is the file's own, whatever its units, ties and weights."""

import jax
import numpy as np
import pytest
from scipy.spatial import KDTree

from rdsb.errors import InputError
from tests.problems import awkward_files, compiled, file_problem, wrapped

KEY = jax.random.key(0)
PLANE = {"kind": "euclidean", "dim": 2}
UNTRAINED = {"ipf": {"method": "implicit"}}  # It cuts no cells, so it compiles quickly.


def law_of(folder, *arguments, **keys):
    experiment = compiled(file_problem(folder, *arguments, **keys) | UNTRAINED)
    with experiment.context():
        return experiment, experiment.data.draw(KEY, 40_000)


@pytest.mark.parametrize("name", awkward_files(600))
def test_the_smoothed_law_has_the_files_means_spreads_and_modes(tmp_path, name):
    case = awkward_files(600)[name]
    keys = {"smoothing": "jitter"} if case.rows.shape[1] == 5 else {}  # Learning takes longer.
    experiment, draws = law_of(tmp_path, case.rows, case.manifold, case.weights, **keys)
    errors = case.errors(experiment.datasets["data"], draws)
    assert errors["mean"] < 0.04 and errors["spread"] < 0.07
    assert errors["mode"] < 0.02 and errors["farthest"] < 20


@pytest.mark.parametrize("seed", range(4))
def test_a_change_of_units_and_origin_changes_the_problem_by_just_that(tmp_path, seed):
    random = np.random.default_rng(seed)
    rows, fresh = random.gamma(2, size=(2, 300, 2)) + 5 * random.integers(2, size=(2, 300, 1))
    units = 10 ** random.uniform(-9, 6, 2)
    origin = units * random.choice([-1, 1], 2) * 10 ** random.uniform(0, 8, 2)
    plain, _ = law_of(tmp_path, rows, PLANE)
    moved, draws = law_of(tmp_path, origin + units * rows, PLANE)

    np.testing.assert_array_equal(moved.datasets["data"].test, plain.datasets["data"].test)
    assert moved.spec.precision == "float32"
    assert moved.process.clock.total == pytest.approx(plain.process.clock.total, rel=0.05)
    noises = [e.spec.time.volatility * np.array(e.spec.scaling.axes) for e in (plain, moved)]
    np.testing.assert_allclose(noises[1] / units, noises[0], rtol=0.03)
    np.testing.assert_allclose(((draws - origin) / units).std(axis=0), rows.std(axis=0), rtol=0.04)
    for side in ("data", "prior"):
        before = getattr(plain, side).log_densities(fresh)
        after = getattr(moved, side).log_densities(origin + units * fresh) + np.log(units).sum()
        assert abs(np.mean(after - before)) < 0.1


def test_the_default_prior_follows_a_formula_too():
    parts = [{"kind": "normal", "mean": [x, 5e6], "scale": [3, 0.01]} for x in (96, 104)]
    data = {"kind": "mixture", "components": parts}
    prior = compiled({"manifold": PLANE, "marginals": {"data": data}, **UNTRAINED}).prior
    draws = prior.draw(KEY, 20_000)
    np.testing.assert_allclose((draws.mean(axis=0) - [100, 5e6]) / [5, 0.01], 0, atol=0.03)
    np.testing.assert_allclose(draws.std(axis=0), [5, 0.01], rtol=0.03)


def test_a_resolved_spec_keeps_its_scaling_and_twin(tmp_path):
    rows = np.random.default_rng(0).normal([1.7e12, 0], [1e6, 1e-9], (100, 2))
    first, draws = law_of(tmp_path, rows, PLANE)
    second = compiled(first.spec.model_dump(exclude_none=True))
    assert second.spec == first.spec and first.spec.marginals.data.train_on == "both"
    np.testing.assert_array_equal(second.data.draw(KEY, len(draws)), draws)


def test_a_split_that_shows_nothing_is_kept_and_one_that_was_asked_for_too(tmp_path):
    rows = np.random.default_rng(0).normal(size=(30_000, 2))
    assert law_of(tmp_path, rows, PLANE, smoothing=0.1)[0].spec.marginals.data.train_on == "split"
    experiment, draws = law_of(tmp_path, rows[:5], PLANE, smoothing=1e-3, train_on="split")
    nearest = np.unique(KDTree(rows[:5]).query(draws[:300])[1])
    np.testing.assert_array_equal(nearest, experiment.datasets["data"].train)


def test_a_given_width_is_round_in_the_users_units(tmp_path):
    rows = np.array([[0.0, 0.0], [5000.0, 1.0]])
    _, draws = law_of(tmp_path, rows, PLANE, smoothing=0.05)
    offsets = draws - rows[(draws[:, 0] > 2500).astype(int)]
    np.testing.assert_allclose(np.median(np.abs(offsets), axis=0) / 0.6745, 0.05, rtol=0.03)


def test_two_distant_towns_keep_their_streets_and_nothing_lands_between(tmp_path):
    random = np.random.default_rng(0)
    rows = np.array([[48.2, 16.4], [-33.9, 151.2]])[random.integers(2, size=800)]
    rows += random.normal(0, 5e-4, rows.shape)
    experiment, draws = law_of(tmp_path, rows, {"kind": "sphere", "dim": 2})
    metres = 6.371e6 * KDTree(experiment.datasets["data"].points).query(draws)[0]
    assert experiment.spec.precision == "float64"
    assert np.median(metres) < 10 and metres.max() < 5000


@pytest.mark.parametrize(("distance", "precision"), [(2, "float32"), (12, "float64"), (33, None)])
def test_the_precision_follows_the_distance_from_the_hyperbolic_origin(distance, precision):
    data = wrapped([np.tanh(distance / 2), 0], 0.01)
    table = {"manifold": {"kind": "hyperbolic", "dim": 2}, "marginals": {"data": data}, **UNTRAINED}
    if precision is None:
        with pytest.raises(InputError, match="nearer to the origin"):
            compiled(table)
    else:
        assert compiled(table).spec.precision == precision


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"scaling": {"axes": [1.0, 2.0, 3.0]}}, r"scaling.axes: has length 3.*2 flat axes"),
        ({"time": {"volatility": 1e-20}}, "time.volatility.*check its units"),
        ({"manifold": {"kind": "torus", "dim": 2}, "scaling": {"axes": 2.0}}, "no axis is flat"),
    ],
)
def test_a_scaling_that_cannot_work_is_refused(tables, message):
    with pytest.raises(InputError, match=message):
        compiled({"manifold": PLANE, "marginals": {"data": wrapped([0, 0], 1.0)}, **tables})
