"""How often the verdict fails stand-in samplers that are perfect, good or faulty.

Nothing is trained: a distribution is a function of a generator and a count, in flat features.
"""

import itertools
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rdsb.evaluation.arrivals import ArrivalJudge, reference_sizes
from rdsb.evaluation.axes import Axis
from rdsb.evaluation.evaluator import Evaluator
from rdsb.evaluation.rows import FEWEST_ROWS, Resampled, resample
from tests.evaluation.stand_ins import GaussianBridge, compiled

SITES = np.array([[0.0, 0], [4, 0], [0, 4], [4, 4], [2, 2]])
BLOCKS = np.random.default_rng(0).normal(0, 2000, (40, 2))  # of a city, in metres


def normal(dim, scale=1.0):
    return lambda random, count: scale * random.standard_normal((count, dim))


def heavy_tails(dim):
    return lambda random, count: random.standard_cauchy((count, dim))


def among(points, weights=None, blur=0.0):
    chances = None if weights is None else weights / np.sum(weights)

    def draw(random, count):
        chosen = random.choice(points, count, p=chances)
        return chosen + blur * random.standard_normal(chosen.shape)

    return draw


def changed(law, change):
    return lambda random, count: change(law(random, count))


def mixed(law, other, share):
    def draw(random, count):
        return np.where(random.random((count, 1)) < share, other(random, count), law(random, count))

    return draw


def shifted(law, offset):
    return changed(law, lambda points: points + offset)


def correlated(dim, correlation):
    mixing = np.eye(dim)
    mixing[:2, 1] = correlation, np.sqrt(1 - correlation**2)
    return changed(normal(dim), lambda points: points @ mixing)


def with_mode(dim, share):
    return mixed(normal(dim), shifted(normal(dim), 10 / np.sqrt(dim)), share)


clusters = among(np.array([[1, 0.5], [-1, -0.5]]), np.array([7, 3]), 0.3)
integers = changed(normal(2, 2.0), np.round)
lattice = np.array([*itertools.product(range(5), repeat=2)], float)


class End(NamedTuple):
    """A marginal, with the rows of its file if it has one."""

    marginal: Callable
    rows: np.ndarray | None = None
    weights: np.ndarray | None = None

    def judge(self, random, samples, size=None):
        """`size` is the number of reference draws, if fewer than a run's will do."""
        axes = [Axis([i], 1) for i in range(self.marginal(random, 1).shape[1])]
        draws, count = (size, size) if size else reference_sizes(axes)
        file = None
        if self.rows is not None:
            weights = np.ones(len(self.rows)) if self.weights is None else self.weights
            chosen = resample(weights, count, random)
            file = Resampled(self.rows[chosen], chosen, len(self.rows))
        return ArrivalJudge(axes, self.marginal(random, draws), file, samples)


def failures(judge, points):
    return [name for name, error in judge.errors(points).items() if not error.passed]


def smoothed(rows, blur=None, weights=None):
    """A file whose kernels add 5% to the variance of each axis, unless `blur` is their width."""
    if blur is None:
        blur = np.sqrt(0.05 * rows.var(0))
    return End(among(rows, weights, blur), rows, weights)


def heavy_row(random, place=(-3, 3)):
    rows, weights = clusters(random, 2000), np.ones(2000)
    rows[8], weights[8] = place, 2000
    return rows, weights


def _formula(law, sampler):
    return lambda random: (End(law), sampler)


def _file(law, sampler, count=2000):
    """The marginal has the sampler's fault, so that only the file's rows can show it."""
    return lambda random: (End(sampler, law(random, count)), sampler)


def _smoothing(make):
    """The sampler draws the very marginal that `make` gives."""
    return lambda random: (end := make(random), end.marginal)


def _trained(make):
    """The sampler moves 2 points of the marginal's mass by three spreads."""

    def case(random):
        end = make(random)
        points = end.marginal(random, 1000)
        offset = 3 * points.std(0) * np.eye(len(points.T))[0]
        return end, mixed(end.marginal, shifted(end.marginal, offset), 0.02)

    return case


def _lighter(random):
    rows, weights = heavy_row(random)
    return End(among(rows, np.minimum(weights, 128), 0.05), rows, weights)


def _collapsed(random):
    rows = clusters(random, 3)
    return End(among(rows[:1], blur=1e-4), rows)


def _heavy(place):
    def make(random):
        rows, weights = heavy_row(random, place)
        return smoothed(rows, 0.1, weights)

    return make


_FAULTS = {
    "a missing mode of 4%, 2 dimensions": (with_mode(2, 0.04), normal(2)),
    "a missing mode of 4%, 30 dimensions": (with_mode(30, 0.04), normal(30)),
    "one of 25 modes missing": (
        among(lattice, blur=0.08),
        among(np.delete(lattice, 12, 0), blur=0.08),
    ),
    "4% far away, 2 dimensions": (normal(2), with_mode(2, 0.04)),
    "4% far away in all directions, 12 dimensions": (
        normal(12),
        mixed(normal(12), normal(12, 4), 0.04),
    ),
    "a spurious correlation of 0.5, 12 dimensions": (normal(12), correlated(12, 0.5)),
    "two identical axes of 30": (normal(30), correlated(30, 1)),
    "two identical axes of 30 set free": (correlated(30, 1), normal(30)),
    "one axis 50 times too wide": (clusters, changed(clusters, lambda x: x * [1, 50])),
    "all axes 16 times too wide": (clusters, lambda r, n: clusters(r, n) + normal(2, 16)(r, n)),
    "whole numbers of spread 2.0 become 2.6": (integers, normal(2, 2.6)),
    "two of five sites missing": (among(SITES), among(SITES[2:], blur=0.01)),
    "blocks of 40 m blurred to 191 m": (among(BLOCKS, blur=40), among(BLOCKS, blur=195)),
}
FAULTY = {
    **{f"{name}, formula": _formula(*pair) for name, pair in _FAULTS.items()},
    **{f"{name}, file": _file(*pair) for name, pair in _FAULTS.items()},
    "three rows become one point, file": _smoothing(_collapsed),
    "a row of half the weight keeps 6%, file": _smoothing(_lighter),
}
_GOOD_ENDS = {
    "two clusters": lambda random: smoothed(clusters(random, 2000)),
    "30 rows": lambda random: smoothed(clusters(random, 30)),
    "three rows": lambda random: smoothed(clusters(random, 3)),
    "one row": lambda random: smoothed(clusters(random, 1), 0.05),
    "a square": lambda random: smoothed(random.random((20_000, 2))),
    "whole numbers": lambda random: smoothed(integers(random, 3000), 1 / 8),
    "one column of whole numbers": lambda random: smoothed(
        np.c_[random.integers(5, size=5000), random.normal(size=5000)], np.array([1 / 8, 0.05])
    ),
    "a constant column": lambda random: smoothed(clusters(random, 2000) * [1, 0] + 7, 0.05),
    "five sites": lambda random: smoothed(among(SITES)(random, 5000), 8**0.5 / 8),
    "a heavy row apart": _heavy((-3, 3)),
    "a heavy row in a cluster": _heavy((1, 0.5)),
    "heavy tails": lambda random: smoothed(heavy_tails(2)(random, 2000), 0.2),
    "city blocks": lambda random: smoothed(among(BLOCKS, blur=40)(random, 3000), 15.0),
    "30 dimensions": lambda random: smoothed(normal(30)(random, 2000)),
}
GOOD = {name: _trained(make) for name, make in _GOOD_ENDS.items()}
GOOD["a mode of 4% keeps 2%"] = _formula(with_mode(2, 0.04), with_mode(2, 0.02))

LAWS = {
    "normal, 1": normal(1),
    "clusters, 2": clusters,
    "five sites, 2": among(SITES),
    "whole numbers, 2": integers,
    "Cauchy, 3": heavy_tails(3),
    "normal, 12": normal(12),
    "two modes, 30": with_mode(30, 0.04),
}
ROWS = (None, 3, 20, FEWEST_ROWS, 2000, 100_000)
SAMPLES = (16, 64, 256, 1024, 4096, 32_768)


def perfect_trials(law, rows, samples, random, repeats, size=None):
    """The failed checks of each trial, by sampler.

    The rows of a small file are all of its distribution, so fresh draws are tried on others only.
    """
    points = law(random, rows) if rows else None
    samplers = {"own rows": among(points)} if rows else {}
    if not rows or rows >= FEWEST_ROWS:
        samplers["fresh draws"] = law
    judge = End(samplers.get("fresh draws") or among(points), points).judge(random, samples, size)
    for name, sampler in samplers.items():
        for _ in range(repeats):
            yield name, failures(judge, sampler(random, samples))


def false_alarms(bench):
    """Each seed makes a new file and reference for every sample size, and judges 3 samples."""
    for name, rows in itertools.product(bench.wanted(LAWS), ROWS):
        trials, failed, checks = Counter(), Counter(), Counter()
        for seed, samples in itertools.product(bench.seeds, SAMPLES):
            random = np.random.default_rng([seed, samples, rows or 0])
            for sampler, names in perfect_trials(LAWS[name], rows, samples, random, 3):
                trials[sampler] += 1
                failed[sampler] += bool(names)
                checks.update(f"{check} at {samples}" for check in names)
        rates = {key: f"{failed[key]} of {trials[key]}" for key in ("fresh draws", "own rows")}
        yield {"law, dimensions": name, "rows": rows or "", **rates, "by": ", ".join(checks)}


def whole_verdict(bench):
    """The closed-form bridge on T², which also meets the grid solution: 50 runs a seed."""
    for samples in SAMPLES[:-1]:
        evaluator = Evaluator(compiled(evaluation={"samples": samples}))
        bridges = [GaussianBridge(seed=seed) for seed in range(50 * len(bench.seeds))]
        failed = sum(not evaluator.final(bridge)[0]["verdict"]["ok"] for bridge in bridges)
        yield {"samples": samples, "failed": f"{failed} of {len(bridges)}"}


def detection(bench):
    """At a run's default number of samples, with a new file and reference for each seed."""
    for kind, cases in (("faulty", FAULTY), ("good", GOOD)):
        for name in bench.wanted(cases):
            found = []
            for seed in bench.seeds:
                random = np.random.default_rng(seed)
                end, sampler = cases[name](random)
                found.append(failures(end.judge(random, 32_768), sampler(random, 32_768)))
            checks = Counter(itertools.chain(*found)).most_common()
            yield {
                kind: name,
                "failed": f"{sum(map(bool, found))} of {len(found)}",
                "by": ", ".join(f"{check} {count}" for check, count in checks),
            }
