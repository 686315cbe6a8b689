"""One tiny problem, of one shape throughout, so that each program is compiled once."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rdsb.runs.training import train

TINY = (Path(__file__).parent / "tiny.toml").read_text()


@pytest.fixture(scope="session")
def write_spec():
    """Write the tiny spec, and the file of places that it names, into a folder."""

    def write(folder, name="tiny.toml", head=""):
        folder.mkdir(parents=True, exist_ok=True)
        places = np.random.default_rng(0).normal([40, 10], 15, (200, 2)).clip(-89, 89)
        rows = [f"site {i},{lat:.4f},{lon:.4f}" for i, (lat, lon) in enumerate(places)]
        (folder / "places.csv").write_text("\n".join(["name,Lat,Lon", *rows, ""]))
        (folder / name).write_text(head + TINY)
        return folder / name

    return write


@pytest.fixture(scope="session")
def finished(write_spec, tmp_path_factory):
    """An unbroken run, which no test may change."""
    folder = tmp_path_factory.mktemp("unbroken")
    return train(write_spec(folder), folder / "run", progress=False)


@pytest.fixture
def spec(write_spec, tmp_path):
    return write_spec(tmp_path / "specs")


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished.path, tmp_path / "copy")


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes longer than the tiny training, and most tests are not about it."""
    monkeypatch.setattr("rdsb.runs.drawing.draw_run", lambda *arguments: [])


@pytest.fixture
def evaluate_like(monkeypatch):
    """Have each evaluation give a run's results at once, under the number of samples asked for."""

    def patch(run):
        def final(self, bridge, twin):
            return run.metrics | {"samples": self._samples}, run.read_gallery()

        monkeypatch.setattr("rdsb.evaluation.evaluator.Evaluator.final", final)

    return patch


@pytest.fixture(scope="session")
def assert_same_bits(finished):
    def timeless(run):
        return {
            key: value for key, value in run.metrics.items() if key not in ("seconds", "choices")
        }

    def compare(run):
        assert run.folder.weights.read_bytes() == finished.folder.weights.read_bytes()
        assert timeless(run) == timeless(finished)

    return compare


@pytest.fixture
def python():
    """Start a Python program in a process of its own, which ends with the test."""
    started = []

    def start(program, *arguments, **environment):
        process = subprocess.Popen(
            [sys.executable, "-c", program, *map(str, arguments)],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()
