"""Held-out likelihood on real files. They are downloaded, or read from RDSB_DATA_DIR."""

import tomllib

import jax
import numpy as np

from tests.benchmarks.harness import SPECS


def _likelihood(run):
    found = run.metrics["likelihood"]
    gap = found["test_nll"] - found["kernel_test_nll"]
    return {"test NLL": found["test_nll"], "kernel": found["kernel_test_nll"], "gap": gap}


def _strays(run):
    shares = {"100": run.metrics, "10": run.metrics["few_step"]}
    return {f"% stray at {steps}": 100 * found["stray_share"] for steps, found in shares.items()}


def _soundness(run):
    """The density's mass, by importance sampling, and the NLL's move at a tighter tolerance."""
    law, data = run.experiment.data, run.datasets["data"]
    draws, test = law.draw(jax.random.key(1), 20_000), data.points[data.test]
    weights = np.exp(run.log_density(draws) - law.log_densities(draws))
    tight = -run.log_density(test, run.spec.evaluation.tolerance / 10).mean()
    return {
        "mass": f"{weights.mean():.3f} ± {weights.std() / len(weights) ** 0.5:.3f}",
        "NLL moves": abs(tight + run.log_density(test).mean()),
    }


def earth(bench):
    names = [
        f"{data}-{split}"
        for split in ("row", "location")
        for data in ("earthquake", "fire", "flood", "volcano")
    ]
    for seed in bench.seeds:
        for name in bench.wanted(names):
            data, split = name.split("-")
            settings = f"seed={seed}", f"marginals.data.split_by={split}"
            run, cost = bench.train(f"{name}-{seed}", SPECS / "earth" / f"{data}.toml", *settings)
            checks = _strays(run) | _soundness(run) if (seed, split) == (0, "row") else {}
            yield {"data": data, "split": split, "seed": seed, **_likelihood(run), **cost, **checks}


def rna(bench):
    for seed in bench.seeds:
        run, cost = bench.train(f"rna-{seed}", SPECS / "rna.toml", f"seed={seed}")
        validation = run.metrics["likelihood"]["validation_nll"]
        yield {"seed": seed, "validation": validation, **_likelihood(run), **cost}


def smoothing(bench):
    """The learned density against the jitter, on other sizes and kinds of file."""

    def shipped(name):
        return tomllib.loads((SPECS / name).read_text(encoding="utf-8"))["marginals"]["data"]

    alanine = shipped("alanine.toml")
    distances = {key: alanine[key] for key in ("kind", "url", "sha256")}
    cases = {
        "rna-380-rows": ("torus", 7, shipped("rna.toml") | {"split": [0.04, 0.06, 0.9]}),
        "alanine-torsions": ("torus", 4, alanine | {"columns": ["phi", "psi", "theta", "xi"]}),
        "alanine-distances": ("euclidean", 16, distances | {"columns": list(range(6, 22))}),
    }
    for name in bench.wanted(cases):
        kind, dim, data = cases[name]
        for law in ("jitter", "learned"):
            spec = {
                "manifold": {"kind": kind, "dim": dim},
                "marginals": {"data": data | {"smoothing": law}},
                "few_step": {"steps": 0},
            }
            run, cost = bench.train(f"{name}-{law}", spec)
            validation = run.metrics["likelihood"]["validation_nll"]
            yield (
                {"data": name, "smoothing": law, "validation": validation} | _likelihood(run) | cost
            )
