"""Kill `rdsb run` at random moments, and compare each resumed run with an unbroken one.

python tests/benchmarks/kills.py [--spec SPEC] [--kills 20] [--seed 0]
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import numpy as np

from rdsb.errors import FELL_SHORT
from rdsb.runs.folder import RunFolder

SMALL = """
manifold = { kind = "sphere", dim = 2 }
marginals.data = { kind = "von_mises_fisher", mean = [0, 0, 1], concentration = 5 }
time = { steps = 10, volatility = 1.0 }
network = { width = 16, depth = 2 }
ipf = { method = "sinkhorn", iterations = 4, steps = 1500, refresh = 500, batch = 256, cells = 128 }
evaluation = { samples = 2048, required = false }
"""


def run_for(seconds: float | None, spec: Path, folder: RunFolder) -> bool:
    """Whether the command ended by itself before it was killed."""
    command = [sys.executable, "-c", "from rdsb.cli import main; main()", "run", str(spec)]
    try:
        ended = subprocess.run(
            [*command, "--out", str(folder.path)], timeout=seconds, capture_output=True, text=True
        )
    except subprocess.TimeoutExpired:  # subprocess has sent SIGKILL.
        return False
    if ended.returncode not in (0, FELL_SHORT):
        raise click.ClickException(f"{folder.path} was lost:\n{ended.stderr}")
    return True


def stage(folder: RunFolder) -> str:
    last_written = {
        "exiting": folder.report,
        "drawing": folder.metrics,
        "evaluating": folder.weights,
        "training": folder.spec,
    }
    return next((name for name, path in last_written.items() if path.exists()), "starting")


def bits(folder: RunFolder) -> tuple:
    metrics = folder.read_metrics() | {"seconds": None}
    with np.load(folder.gallery) as gallery:
        samples = {name: gallery[name].tobytes() for name in gallery}
    return folder.weights.read_bytes(), folder.spec.read_bytes(), metrics, samples


@click.command()
@click.option("--spec", type=click.Path(exists=True, path_type=Path), help="[default: a small one]")
@click.option("--kills", default=20, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(spec: Path | None, kills: int, seed: int) -> None:
    """Exit with 0 if no run is lost and no bit changes."""
    chance, stages, equal = random.Random(seed), Counter(), []
    with tempfile.TemporaryDirectory() as scratch:
        if spec is None:
            spec = Path(scratch, "small.toml")
            spec.write_text(SMALL)
        # The second has the compilation cache, as the killed ones will, and gives their pace.
        unbroken, warm = (RunFolder(Path(scratch, name)) for name in ("unbroken", "warm"))
        run_for(None, spec, unbroken)
        started = time.monotonic()
        run_for(None, spec, warm)
        duration = time.monotonic() - started
        while stages.total() < kills:
            folder = RunFolder(Path(scratch, f"killed{len(equal)}"))
            # Resumed runs have less to do: short waits let more of the kills land.
            while not run_for(
                chance.uniform(0, 0.7 * duration) if stages.total() < kills else None, spec, folder
            ):
                stages[stage(folder)] += 1
            equal.append(bits(folder) == bits(unbroken))
    click.echo(json.dumps({"kills": stages, "runs": len(equal), "identical": sum(equal)}))
    sys.exit(0 if all(equal) else 1)


if __name__ == "__main__":
    main()
