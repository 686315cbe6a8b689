import numpy as np
import pytest

from rdsb.evaluation.counts import total_variation
from rdsb.evaluation.ends import EndJudge


def normals(seed, count, dim):
    return np.random.default_rng(seed).normal(size=(count, dim))


@pytest.fixture(scope="module")
def judge_in_50():
    return EndJudge(normals(0, 65_536, 50))


@pytest.mark.parametrize("count", [10, 300, 20_000])
def test_the_noise_floor_is_a_perfect_samplers_mean_error(count):
    random = np.random.default_rng(0)
    masses = np.append(random.dirichlet(np.full(100, 0.3)), 0)
    shares = random.multinomial(count, masses, size=2000) / count
    floor = total_variation(np.zeros(count, int), masses).noise_floor
    assert floor == pytest.approx(np.abs(shares - masses).sum(1).mean() / 2, rel=0.02)


@pytest.mark.parametrize("dim", [1, 2, 7])
def test_perfect_samples_score_the_noise_floor(dim):
    judge = EndJudge(normals(0, 65_536, dim))
    errors = [judge.error(normals(seed, 8192, dim)) for seed in range(1, 11)]
    assert np.mean([e.value for e in errors]) == pytest.approx(errors[0].noise_floor, rel=0.1)


def test_perfect_samples_score_the_noise_floor_in_50_dimensions(judge_in_50):
    error = judge_in_50.error(normals(1, 8192, 50))
    assert error.value == pytest.approx(error.noise_floor, rel=0.25)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x * 1.1**0.5,
        lambda x: x * 0.9**0.5,
        lambda x: x + 0.05,
        lambda x: x + 0.4 * np.eye(50)[7],
    ],
    ids=["wide", "narrow", "shifted a little on every axis", "shifted on one axis"],
)
def test_small_faults_are_noticed_in_50_dimensions(judge_in_50, spoil):
    error = judge_in_50.error(spoil(normals(1, 8192, 50)))
    assert error.value > 2.5 * error.noise_floor


def test_a_wrong_share_of_two_modes_gives_its_total_variation():
    def modes(seed, share):
        right = np.random.default_rng(seed + 9).uniform(size=(65_536, 1)) < share
        return normals(seed, 65_536, 2) + 10 * right

    assert EndJudge(modes(0, 0.5)).error(modes(1, 0.7)).value == pytest.approx(0.2, abs=0.015)


@pytest.mark.parametrize("atoms", [1, 3, 40])
def test_samples_next_to_repeated_points_count_as_those_points(atoms):
    random, points = np.random.default_rng(0), normals(1, atoms, 2)
    judge = EndJudge(random.choice(points, 20_000))
    error = judge.error(random.choice(points, 8192) + 1e-7 * normals(2, 8192, 2))
    assert error.value <= 2 * error.noise_floor + 1e-9
