import numpy as np
import pytest

from rdsb.evaluation.counts import Masses, total_variations
from rdsb.evaluation.ends import EndJudge


def normals(seed, count, dim):
    return np.random.default_rng(seed).normal(size=(count, dim))


def judge_of(draws):
    """The total variation of some samples from the draws."""
    judge = EndJudge(*np.split(draws, [len(draws) // 5]), 8192)
    return lambda samples: judge.errors(samples, thorough=False)["error"]


@pytest.fixture(scope="module")
def judge_in_50():
    return judge_of(normals(0, 65_536, 50))


@pytest.mark.parametrize("count", [10, 300, 20_000])
def test_the_noise_floor_is_a_perfect_samplers_mean_error(count):
    random = np.random.default_rng(0)
    masses = np.append(random.dirichlet(np.full(100, 0.3)), 0)
    shares = random.multinomial(count, masses, size=2000) / count
    tally = random.multinomial(count, masses), Masses(masses, masses)
    floor = total_variations([tally])[0].noise_floor
    assert floor == pytest.approx(np.abs(shares - masses).sum(1).mean() / 2, rel=0.02)


def test_a_files_noise_floor_is_half_the_distance_between_its_halves():
    random, counts = np.random.default_rng(0), np.array([400, 70, 25, 4, 1])
    first = random.binomial(counts, 0.5, (4000, 5))
    between = np.abs(2 * first - counts).sum(1).mean() / counts.sum()
    (error,) = total_variations([(counts * 10**6, Masses.counted(counts))])
    assert error.noise_floor == pytest.approx(between / 2, rel=0.03)


@pytest.mark.parametrize("dim", [1, 2, 7])
def test_perfect_samples_score_the_noise_floor(dim):
    judge = judge_of(normals(0, 65_536, dim))
    errors = [judge(normals(seed, 8192, dim)) for seed in range(1, 11)]
    assert np.mean([e.value for e in errors]) == pytest.approx(errors[0].noise_floor, rel=0.1)


def test_perfect_samples_score_the_noise_floor_in_50_dimensions(judge_in_50):
    error = judge_in_50(normals(1, 8192, 50))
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
    error = judge_in_50(spoil(normals(1, 8192, 50)))
    assert error.value > 2.5 * error.noise_floor


def test_a_wrong_share_of_two_modes_gives_its_total_variation():
    def modes(seed, share):
        right = np.random.default_rng(seed + 9).uniform(size=(65_536, 1)) < share
        return normals(seed, 65_536, 2) + 5 * right

    assert judge_of(modes(0, 0.5))(modes(1, 0.7)).value == pytest.approx(0.2, abs=0.015)


@pytest.mark.parametrize("atoms", [1, 3, 40])
def test_samples_next_to_repeated_points_count_as_those_points(atoms):
    random, points = np.random.default_rng(0), normals(1, atoms, 2)
    judge = judge_of(random.choice(points, 20_000))
    error = judge(random.choice(points, 8192) + 1e-7 * normals(2, 8192, 2))
    assert error.value <= 2 * error.noise_floor + 1e-9
