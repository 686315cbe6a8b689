"""The methods side by side on the shipped problem, and the baseline for speed."""

from tests.benchmarks.harness import HARMONICS, referee_scores

METHODS = ["sinkhorn", "markovian", "implicit", "mean_matching", "exact"]
# The paper's method on the paper's networks.
BASELINE = [
    *("ipf.method=implicit", "ipf.iterations=5", "ipf.steps=2000", "ipf.batch=512"),
    *("ipf.optimizer=adam", "ipf.learning_rate=0.001", "ipf.paths=8192", "ipf.refresh=2000"),
    *("network.width=512", "network.depth=4", "time.solver=walk", "time.grid=uniform"),
]
SHORT = ["ipf.iterations=1", "few_step.steps=0", "evaluation.samples=8192", "ipf.cells=1024"]


def _row(bench, name, *settings, cold=False):
    run, cost = bench.train(name, HARMONICS, *settings, cold=cold)
    by_iteration = " ".join(f"{i['marginal_error']:.3f}" for i in run.metrics["iterations"])
    floor = run.metrics["iterations"][0]["noise_floor"]
    training = run.metrics["seconds"]["training"]
    history = f"{by_iteration} (floor {floor:.3f})"
    return run, {
        "run": name,
        "training seconds": round(training, 1),
        **cost,
        "by iteration": history,
    }


def methods(bench):
    for method in bench.wanted(METHODS):
        run, row = _row(bench, method, f"ipf.method={method}")
        yield referee_scores(run) | row


def baseline(bench):
    """The baseline's whole schedule, then short cold runs of the default method."""
    if bench.wanted(["baseline"]):
        run, row = _row(bench, "baseline", *BASELINE, cold=True)
        yield row | {
            "marginal": run.metrics["exact"]["marginal_error"],
            "floor": run.metrics["exact"]["noise_floor"],
        }
    for name in bench.wanted(["short-250", "short-1000"]):
        run, row = _row(bench, name, *SHORT, f"ipf.steps={name.removeprefix('short-')}", cold=True)
        yield row | referee_scores(run)
