import jax
import numpy as np
import pytest

from rdsb import compile_spec, registry
from rdsb.errors import InputError
from rdsb.marginals.base import Marginal
from rdsb.spec.load import dump_spec, load_spec

KEY = jax.random.key(0)
GLOBE = '[manifold]\nkind = "sphere"\ndim = 2\n[marginals.data]\n'
PLACES = GLOBE + 'kind = "file"\npath = "places.csv"\n'


def build(path):
    experiment = compile_spec(load_spec(path, ["ipf.method=implicit"]))
    return experiment.data, experiment.spec, experiment.datasets.get("data")


@pytest.fixture
def places(write):
    """Two towns of 100 places each; those of the northern one weigh three times as much."""
    scatter = np.random.default_rng(0).normal(0, 3, (200, 2))
    lines = [
        f"{40 * (-1) ** row + y},{x},{3 if row % 2 == 0 else 1},{row // 10}\n"
        for row, (x, y) in enumerate(scatter)
    ]
    write("places.csv", "lat,lon,size,survey\n" + "".join(lines))


def test_a_mixture_from_a_spec(write):
    text = """kind = "mixture"
    components = [
        { kind = "von_mises_fisher", mean = [0, 0, 7], concentration = 400, weight = 3 },
        { kind = "wrapped_normal", mean = [0, 0, -1], scale = 0.1 },
    ]"""
    law = build(write("spec.toml", GLOBE + text))[0]
    assert law.draw(KEY, 20_000).mean(axis=0) == pytest.approx([0, 0, 0.5], abs=0.02)
    assert law.finest == pytest.approx(0.05)


@pytest.mark.parametrize("more", ["", "split = [1.0, 0.0, 0.0]", 'split_by = "survey"'])
def test_a_resolved_smoothing_gives_the_same_bits(write, places, more):
    law, spec, _ = build(write("spec.toml", PLACES + more))
    assert spec.marginals.data.smoothing != "auto"
    again, same_spec, _ = build(write("resolved.toml", dump_spec(spec)))
    assert same_spec.marginals == spec.marginals
    np.testing.assert_array_equal(again.draw(KEY, 1000), law.draw(KEY, 1000))
    assert "median width" in law.describe()


def test_the_test_split_has_no_say(write, places):
    _, resolved, dataset = build(path := write("spec.toml", PLACES))
    assert resolved.marginals.data.train_on == "both"
    dataset.points[dataset.test] = [1.0, 0.0, 0.0]
    again = compile_spec(load_spec(path, ["ipf.method=implicit"]), {"data": dataset})
    assert again.spec.marginals.data == resolved.marginals.data


@pytest.mark.parametrize("smoothing", ['"auto"', '"none"', "0.02"])
def test_weights_are_kept(write, places, smoothing):
    law, _, dataset = build(
        write("spec.toml", PLACES + f'weight = "size"\nsmoothing = {smoothing}')
    )
    north = np.average(dataset.points[:, 2] > 0, weights=dataset.weights)
    assert north > 0.7
    assert np.mean(law.draw(KEY, 30_000)[:, 2] > 0) == pytest.approx(north, abs=0.01)


def test_without_smoothing_only_training_points_are_drawn(write, places):
    law, _, dataset = build(write("spec.toml", PLACES + 'smoothing = "none"\ntrain_on = "split"'))
    train = np.unique(dataset.points[dataset.train].astype(np.float32), axis=0)
    np.testing.assert_array_equal(np.unique(law.draw(KEY, 10_000), axis=0), train)
    assert not law.has_density
    assert 3e-4 < law.finest < 0.02


@pytest.mark.parametrize(
    ("smoothing", "message"),
    [("2.0", "radians"), ('"off"', '"none" or a width'), ("-1", "smoothing")],
)
def test_a_smoothing_that_cannot_work_is_refused(write, places, smoothing, message):
    with pytest.raises(InputError, match=message):
        build(write("spec.toml", PLACES + f"smoothing = {smoothing}"))


def test_many_dimensions_get_only_a_jitter(write, tmp_path):
    np.save(tmp_path / "points.npy", np.random.default_rng(0).normal(size=(500, 20)))
    text = 'manifold = { kind = "euclidean", dim = 20 }\n[marginals.data]\nkind = "file"\n'
    law, spec, dataset = build(write("spec.toml", text + 'path = "points.npy"'))
    assert spec.marginals.data.smoothing == "jitter"
    variance = dataset.points.var()
    assert law.draw(KEY, 30_000).var() == pytest.approx(1.02 * variance, rel=0.01)


class Ring(Marginal):
    radius: float

    def sample(self, key):
        noise = jax.random.normal(key, (2,))
        return self.radius * noise / jax.numpy.linalg.norm(noise)


def test_a_registered_law_needs_only_a_sampler(write, empty_registry):
    registry.register_marginal("ring", Ring)
    text = 'manifold = { kind = "euclidean", dim = 2 }\n[marginals.data]\nkind = "ring"\n'
    law = build(write("spec.toml", text + "options = { radius = 2.0 }"))[0]
    np.testing.assert_allclose(np.linalg.norm(law.draw(KEY, 100), axis=1), 2, rtol=1e-5)
    assert not law.has_density
    assert 0 < law.finest < 0.1
    with pytest.raises(InputError, match="raduis"):
        build(write("spec.toml", text + "options = { raduis = 2.0 }"))
