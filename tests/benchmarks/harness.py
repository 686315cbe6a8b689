"""Running rdsb as a user does, with its time and peak memory, and scoring what it samples."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import NamedTuple

import tomli_w

ROOT = Path(__file__).resolve().parents[2]
SPECS, REFEREE = ROOT / "specs", ROOT.parent / "shared" / "referee"
HARMONICS = SPECS / "sphere_harmonics.toml"
PATHS = 400_000


class Cost(NamedTuple):
    seconds: float
    megabytes: int
    output: str


class Bench:
    """A scratch folder, with a compilation cache that is warm only for what has run in it."""

    def __init__(self, folder, only=(), seeds=1):
        self.folder, self.only, self.seeds = Path(folder), only, range(seeds)
        os.environ["RDSB_CACHE_DIR"] = str(self.folder / "cache")

    def wanted(self, cases):
        """The cases whose names hold one of the words asked for."""
        return [name for name in cases if not self.only or any(word in name for word in self.only)]

    def python(self, *arguments, cold=False):
        with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as log:
            environment = os.environ | ({"RDSB_CACHE_DIR": empty} if cold else {})
            started = time.perf_counter()
            command = [sys.executable, *map(str, arguments)]
            child = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - started
            log.seek(0)
            if status:
                raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()}")
            return Cost(round(seconds, 1), usage.ru_maxrss // 1024, log.read())

    def rdsb(self, *arguments, cold=False):
        return self.python("-m", "rdsb", *arguments, cold=cold)

    def train(self, name, spec, *settings, cold=False):
        """The run and its cost. A run that is already in the folder keeps the cost that it had."""
        from rdsb import load_run

        out, record = self.folder / name, self.folder / f"{name}.cost.json"
        if isinstance(spec, dict):
            text, spec = tomli_w.dumps(spec), self.folder / f"{name}.toml"
            spec.write_text(text, encoding="utf-8")
        if not record.exists():
            # A benchmark reports its errors itself, and many of its runs are brief on purpose.
            settings = (*settings, "evaluation.required=false")
            options = [word for setting in settings for word in ("--set", setting)]
            record.write_text(json.dumps(self.rdsb("run", spec, "--out", out, *options, cold=cold)))
        cost = Cost(*json.loads(record.read_text()))
        return load_run(out), {"seconds": cost.seconds, "MB": cost.megabytes}


@functools.cache
def _referee():
    if not REFEREE.is_dir():
        raise SystemExit("these benchmarks need the independent scorer in ../shared/referee")
    sys.path.insert(0, str(REFEREE))
    import score_paths

    solve, solved = score_paths.solve, {}

    def solve_once(grid, data, prior, variance):
        key = data.tobytes(), prior.tobytes(), variance
        return solved.get(key) or solved.setdefault(key, solve(grid, data, prior, variance))

    score_paths.solve = solve_once
    return score_paths.score


def referee_scores(run, steps=None, solver=None):
    """The worse of the two directions."""
    spec = tomllib.loads((run.path / "spec.toml").read_text(encoding="utf-8"))
    samples = (
        run.sample(PATHS, origin=side, steps=steps, solver=solver) for side in ("prior", "data")
    )
    scores = [_referee()(spec, times, paths.astype(float)) for times, paths in samples]
    names = {"marginal": "marginal_error", "floor": "noise_floor", "cost": "cost_error"}
    return {short: float(max(score[name] for score in scores)) for short, name in names.items()}
