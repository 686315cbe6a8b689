"""Default runs on awkward files and on a known pairing, judged against the raw rows."""

import sys

import numpy as np

from tests.benchmarks.harness import REFEREE
from tests.problems import awkward_files, file_problem


def scales(bench):
    """The worst errors of 100,000 samples, at the default steps and at ten."""
    cases = awkward_files(2000, seed=1)
    for name in bench.wanted(cases):
        (folder := bench.folder / f"{name}-file").mkdir(exist_ok=True)
        case = cases[name]
        spec = file_problem(folder, case.rows, case.manifold, case.weights)
        run, cost = bench.train(name, spec | {"evaluation": {"required": False}})
        for steps in (run.spec.time.steps, 10):
            arrived = run.sample(100_000, steps=steps, frames=2).paths[:, 0]
            yield {
                "file": name,
                "steps": run.bridge.steps_for(steps),
                **case.errors(run.datasets["data"], arrived),
                "verdict": run.metrics["verdict"]["ok"],
                **cost,
            }


def pairing(bench):
    """The conditional error, in per cent, from 100,000 unpaired rows at each end."""
    sys.path.insert(0, str(REFEREE))
    from mixture_pairs import MixturePair

    for seed in bench.seeds:
        pair, random, ends = MixturePair(16, 0.1, seed), np.random.default_rng([seed, 1]), {}
        draws = pair.starts(random, 100_000), pair.ends(random, pair.starts(random, 100_000))
        for side, rows in zip(("data", "prior"), draws, strict=True):
            np.save(path := bench.folder / f"pairing-{seed}-{side}.npy", rows)
            ends[side] = {"kind": "file", "path": str(path)}
        manifold, time = {"kind": "euclidean", "dim": 16}, {"volatility": 0.1**0.5}
        run, cost = bench.train(
            f"pairing-{seed}", {"manifold": manifold, "marginals": ends, "time": time}
        )
        starts = np.repeat(tested := pair.starts(random, 500), 1000, axis=0)
        found = run.sample(origin="data", start=starts, frames=2).paths[:, 1]
        errors = {
            name: pair.conditional_error(tested, arrived.reshape(500, 1000, 16))
            for name, arrived in (("error", found), ("exact sampler", pair.ends(random, starts)))
        }
        yield {"seed": seed, **errors, "iterations": len(run.metrics["iterations"]), **cost}
