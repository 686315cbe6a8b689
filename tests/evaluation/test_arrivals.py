"""The checks of an end: a seeded part of the benchmark's cases, and files on curved manifolds."""

import itertools

import jax
import numpy as np
import pytest

from rdsb.evaluation.arrivals import ArrivalJudge
from rdsb.evaluation.axes import axes_of
from rdsb.evaluation.rows import Resampled, resample
from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.product import Product
from rdsb.geometry.so3 import SO3
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus
from rdsb.marginals.features import embed_rows
from tests.benchmarks import verdict as cases

SAMPLES, DRAWS = 8192, 20_480


def failed(case):
    random = np.random.default_rng(0)
    end, sampler = case(random)
    return cases.failures(end.judge(random, SAMPLES, DRAWS), sampler(random, SAMPLES))


@pytest.mark.parametrize("name", cases.FAULTY)
def test_faults_are_caught(name):
    assert failed(cases.FAULTY[name])


@pytest.mark.parametrize("name", cases.GOOD)
def test_smoothed_rows_with_a_networks_errors_pass(name):
    assert not failed(cases.GOOD[name])


def test_perfect_samplers_fail_at_most_once_in_a_hundred():
    random, laws, found = np.random.default_rng(0), itertools.cycle(cases.LAWS.values()), []
    for rows, samples in itertools.product((None, 3, 200, 5000), (16, 128, 1024)):
        found += cases.perfect_trials(next(laws), rows, samples, random, 12, size=4096)
    assert np.mean([bool(checks) for _, checks in found]) <= 0.01


def errors(manifold, rows, marginal, samples, held_out=None):
    with jax.enable_x64():
        rows, marginal, samples = (embed_rows(manifold, x) for x in (rows, marginal, samples))
    chosen = resample(np.ones(len(rows)), 8192, np.random.default_rng(0))
    apart = None if held_out is None else held_out[chosen]
    file = Resampled(rows[chosen], chosen, len(rows), apart)
    return ArrivalJudge(axes_of(manifold), marginal, file, len(samples)).errors(samples)


def faults(*arguments):
    return {name for name, error in errors(*arguments).items() if not error.passed}


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_no_figure_depends_on_an_axiss_origin_or_unit():
    random = np.random.default_rng(0)
    sets = [cases.clusters(random, count) for count in (500, 8192, 2048)]
    plain = errors(Euclidean(2), *sets)
    moved = errors(Euclidean(2), *(points * [1, 1e-9] + [5e6, 0] for points in sets))
    np.testing.assert_allclose(list(moved.values()), list(plain.values()), atol=1e-3)


@pytest.mark.parametrize(("turn", "passes"), [(0.05, True), (0.33, False)])
def test_rotations_count_beside_translations_in_millimetres(turn, passes):
    random = np.random.default_rng(0)

    def poses(count, turn):
        turns = unit(np.c_[np.ones(count), random.normal(0, turn, (count, 3))])
        return np.c_[turns, random.normal(1000, 120, (count, 3))]

    sets = poses(2000, 0.05), poses(16_384, turn), poses(4096, turn)
    assert (not faults(Product([SO3(), Euclidean(3)]), *sets)) == passes


@pytest.mark.parametrize(("blur", "expected"), [(15, set()), (191, {"stray_share"})])
def test_a_city_on_the_sphere_is_judged_by_its_blocks(blur, expected):
    random = np.random.default_rng(0)
    rows = cases.among(cases.BLOCKS, blur=40)(random, 3000)
    sets = rows, *(cases.among(rows, blur=blur)(random, count) for count in (16_384, 4096))
    on_earth = (unit(np.c_[metres / 6.4e6 + 0.5, np.ones(len(metres))]) for metres in sets)
    assert faults(Sphere(2), *on_earth) == expected


def test_a_constant_column_must_stay_constant():
    random = np.random.default_rng(0)
    rows, *sets = (random.normal(3, [0.5, 1], (count, 2)) for count in (500, 8192, 2048))
    rows[:, 1] = 3
    assert "file_error" in faults(Torus(2), rows, *sets)


def test_new_tracks_are_not_stray_in_a_file_split_by_track():
    random = np.random.default_rng(0)
    rows = (random.normal(size=(300, 1, 2)) + random.normal(0, 0.002, (300, 10, 2))).reshape(-1, 2)
    sets = rows, random.normal(size=(8192, 2)), random.normal(size=(2048, 2))
    assert "stray_share" in faults(Euclidean(2), *sets)
    assert "stray_share" not in faults(Euclidean(2), *sets, np.arange(3000) >= 2400)
