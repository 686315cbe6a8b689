"""Print the test NLL of a spec's smoothed data beside the kernel estimate's, over five seeds.

Usage: python tests/marginals/compare_smoothing.py SPEC...
"""

import sys
from pathlib import Path

import numpy as np

from rdsb.compiler.experiment import compile_spec
from rdsb.evaluation.held_out import HeldOutJudge
from rdsb.spec.load import load_spec


def scores(path, split_by, seed):
    keys = f"marginals.data.split_by={split_by}", "marginals.data.train_on=split"
    spec = load_spec(path, [f"seed={seed}", *keys])
    experiment = compile_spec(spec)
    judge = HeldOutJudge(experiment.manifold, experiment.datasets["data"], seed)
    likelihood = judge.likelihood(experiment.data.log_densities).metrics
    return likelihood["test_nll"], likelihood["kernel_test_nll"]


if __name__ == "__main__":
    print("| data | split | smoothed law | kernel estimate |\n|---|---|---|---|")
    for path in map(Path, sys.argv[1:]):
        for split_by in ("row", "location"):
            smoothed, plain = np.mean([scores(path, split_by, seed) for seed in range(5)], axis=0)
            print(f"| {path.stem} | {split_by} | {smoothed:.2f} | {plain:.2f} |", flush=True)
