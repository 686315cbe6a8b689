"""Time and memory of every command, and how near the numerics come to the hardware's limit."""

import time

import jax
import numpy as np

from rdsb import runtime
from rdsb.spec.load import spec_table
from tests.benchmarks.harness import HARMONICS, SPECS
from tests.ipf.test_methods import MANIFOLDS, NEURAL
from tests.problems import compiled, problem, wrapped

API = """
import sys, time, numpy, rdsb
run, count = rdsb.load_run(sys.argv[1]), int(sys.argv[2])
points = run.sample(count // 200, steps=10, frames=2).paths[:, 0]
for call in (lambda: run.sample(count, steps=10, frames=2), lambda: run.log_density(points)):
    for _ in range(2):
        started = time.perf_counter()
        call()
    print(round(time.perf_counter() - started, 2))
"""


def _cost(bench, *arguments):
    cold = bench.rdsb(*arguments, cold=True)
    bench.rdsb(*arguments)
    warm = bench.rdsb(*arguments)
    return {"cold seconds": cold.seconds, "warm seconds": warm.seconds, "MB": warm.megabytes}


def commands(bench):
    """Whole processes at a usual size and at ten times it, and the same calls in Python."""
    runs = {
        "harmonics-0": [HARMONICS],
        "earthquake-row-0": [SPECS / "earth/earthquake.toml", "marginals.data.split_by=row"],
    }
    samples, points = bench.folder / "samples.npz", bench.folder / "points.csv"
    for name in bench.wanted(runs):
        run = bench.train(name, *runs[name])[0].path
        for count, steps in ((200_000, 10), (2_000_000, 10), (200_000, 100)):
            sample = "sample", run, "-n", count, "--steps", steps, "--frames", 2, "--out", samples
            yield {
                "run": name,
                "command": f"sample {count:,} × {steps} steps",
                **_cost(bench, *sample),
            }
        for count in (1_000, 10_000):
            bench.rdsb("sample", run, "-n", count, "--steps", 10, "--out", points)
            cost = _cost(bench, "logprob", run, points, "--out", bench.folder / "scored.csv")
            yield {"run": name, "command": f"logprob {count:,}", **cost}
        yield {"run": name, "command": "check", **_cost(bench, "check", runs[name][0])}
        yield {"run": name, "command": "plot", **_cost(bench, "plot", run, "--no-animation")}
        for count in (200_000, 2_000_000):
            sampling, scoring = bench.python("-c", API, run, count).output.split()[-2:]
            yield {
                "run": name,
                "command": f"Python: sample {count:,} × 10 steps",
                "warm seconds": sampling,
            }
            yield {
                "run": name,
                "command": f"Python: log_density {count // 200:,}",
                "warm seconds": scoring,
            }


def rows(bench):
    """Reading and training on a file of clustered points, for 1,000 steps."""
    random = np.random.default_rng(0)
    centres = random.uniform([-60, -170], [60, 170], (300, 2))
    for count in (10_000, 1_000_000):
        path = bench.folder / f"rows-{count}.csv"
        points = random.choice(centres, count) + random.normal(size=(count, 2)) * random.uniform(
            0, 1, (count, 1)
        )
        np.savetxt(path, points, "%.5f", ",", header="latitude,longitude", comments="")
        spec = {
            "manifold": {"kind": "sphere", "dim": 2},
            "marginals": {"data": {"kind": "file", "path": str(path)}},
        }
        _, cost = bench.train(f"rows-{count}", spec, "ipf.steps=200", cold=True)
        check = bench.rdsb("check", bench.folder / f"rows-{count}.toml")
        yield {"rows": count, "check seconds": check.seconds, **cost}


def _timed(call):
    call()
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _product_rate():
    """Floating-point operations a second in large float32 matrix products."""
    matrix, square = jax.numpy.ones((2048, 2048)), jax.jit(lambda a: a @ a)
    return 2 * 2048**3 / min(_timed(lambda: square(matrix).block_until_ready()) for _ in range(5))


def _products(model):
    """Operations in the matrix products of one evaluation."""
    weights = jax.tree.leaves_with_path(model)
    return 2 * sum(
        leaf.size for path, leaf in weights if jax.tree_util.keystr(path).endswith(".weight")
    )


def throughput(bench):
    """Every method and manifold on its default network, compiled, with pools and all."""
    runtime.configure()
    peak = _product_rate()
    yield {"case": f"matrix products: {peak / 1e9:.0f} GFLOP/s"}
    cases = {f"{name} {method}": (name, method) for name in MANIFOLDS for method in NEURAL}
    for case in bench.wanted(cases):
        name, method = cases[case]
        manifold, data, prior = MANIFOLDS[name]
        tables = {
            "ipf": {"method": method, "iterations": 1, "steps": 500},
            "few_step": {"steps": 0},
        }
        table = problem(
            manifold,
            wrapped(data, 0.3),
            wrapped(prior, 0.5),
            1.0,
            reference={"kind": "brownian"},
            **tables,
        )
        yield {"case": case, **_rates(compiled(table), peak)}


def _rates(experiment, peak):
    trainer, ipf = experiment.trainer, spec_table(experiment.spec)["ipf"]
    state, block = trainer.initial_state(), trainer.blocks[0]
    bridge = trainer.bridge(trainer.weights(state))
    trained = (
        block.steps
        * ipf["batch"]
        * len(block.directions)
        / _timed(lambda: trainer.advance(state, 0, lambda steps: None))
    )
    evaluated = 16_384 * bridge.steps / _timed(lambda: bridge.sample(16_384))
    work = _products(bridge.drifts["backward"]) / peak
    return {
        "million samples trained a second": trained / 1e6,
        "% of peak in training": round(300 * trained * work),
        "million steps sampled a second": evaluated / 1e6,
        "% of peak in sampling": round(100 * evaluated * work),
    }
