"""Made-up runs: the figures need samples and metrics, not a trained model."""

import hashlib
import json

import numpy as np
import pytest

from rdsb.evaluation.gallery import Gallery
from rdsb.figures import coastlines
from rdsb.figures.results import RunResults
from rdsb.marginals.files.charts import Geographic
from rdsb.marginals.files.convention import Convention
from rdsb.spec.load import parse_spec

MOVIE_TIMES = np.linspace(0, 1, 21)


def unit(points):
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def on_hyperboloid(points):
    space = points[..., 1:]
    return np.concatenate([np.sqrt(1 + (space**2).sum(-1, keepdims=True)), space], axis=-1)


def settle(manifold, points):
    """Ambient points, put on the manifold that a spec's table describes."""
    kind = manifold["kind"]
    if kind == "product":
        ends = np.cumsum([size_of(factor) for factor in manifold["factors"]])[:-1]
        parts = zip(manifold["factors"], np.split(points, ends, axis=-1), strict=True)
        return np.concatenate([settle(*part) for part in parts], axis=-1)
    if kind == "torus":
        return points % (2 * np.pi)
    return {"sphere": unit, "so3": unit, "hyperbolic": on_hyperboloid}.get(kind, np.copy)(points)


def size_of(manifold):
    if manifold["kind"] == "product":
        return sum(map(size_of, manifold["factors"]))
    return manifold.get("dim", 3) + (manifold["kind"] in ("sphere", "so3", "hyperbolic"))


def made_up_metrics(seed, iterations=4):
    history = [
        {
            "iteration": i,
            "loss": {"backward": 2 + 1 / i, "forward": 1.5 + 1 / i},
            "data_error": 0.03 + 0.1 / i**2,
            "data_noise_floor": 0.028,
            "prior_error": 0.035 + 0.2 / i**2,
            "prior_noise_floor": 0.033,
            "stray_share": 0.01 * (seed + 1) + 0.12 / i,
            "test_nll": -0.5 + 1 / i + 0.1 * seed,
        }
        for i in range(1, iterations + 1)
    ]
    return {
        "verdict": {"ok": True, "text": "The run worked: data error 0.021 (noise floor 0.015)."},
        "data_error": 0.021,
        "data_noise_floor": 0.015,
        "prior_error": 0.019,
        "prior_noise_floor": 0.016,
        "stray_share": 0.01 * (seed + 1),
        "samples": 65_536,
        "likelihood": {
            "test_nll": -1.0 - seed,
            "test_nll_se": 0.08,
            "kernel_test_nll": -0.77,
            "measure": "area on the unit sphere",
        },
        "few_step": {"steps": 10, "data_error": 0.027, "prior_error": 0.025},
        "choices": {"time.volatility": "matches the distance between the marginals"},
        "iterations": history,
    }


def made_up_run(manifold, data=None, prior=None, *, count=2000, seed=0, convention=None, **keys):
    """Noisy straight paths between two clouds: two blobs and one, unless they are given."""
    random, size = np.random.default_rng(seed), size_of(manifold)

    def blobs(centres, scale):
        centres = random.normal(size=(centres, size))
        return settle(
            manifold, random.choice(centres, count) + scale * random.normal(size=(count, size))
        )

    data = blobs(2, 0.25) if data is None else data
    prior = blobs(1, 0.5) if prior is None else prior
    spread = 0.2 * min(data.std(axis=0).max(), 1)

    def paths(number, times):
        start, end = (random.choice(side, number)[:, None] for side in (data, prior))
        step = (
            (end - start + np.pi) % (2 * np.pi) - np.pi
            if manifold["kind"] == "torus"
            else end - start
        )
        walk = np.cumsum(random.normal(size=(number, len(times), size)), axis=1) / len(times) ** 0.5
        noise = spread * (walk * np.sqrt(times * (1 - times))[:, None] + 0.02 * walk[:, -1:])
        return settle(manifold, start + times[:, None] * step + noise).astype(np.float32)

    times = MOVIE_TIMES[::5]
    movie = paths(min(count, 2000), MOVIE_TIMES)
    gallery = Gallery(
        times,
        paths(count, times),
        paths(count, times),
        MOVIE_TIMES,
        movie,
        data[:20_000],
        prior[:20_000],
    )
    law = {"kind": "file", "path": "points.csv"} if convention else {"kind": "wrapped_normal"}
    spec = parse_spec({"manifold": manifold, "marginals": {"data": law}, "seed": seed, **keys})
    return RunResults("made-up", spec, made_up_metrics(seed), gallery, {}, convention)


@pytest.fixture(scope="session")
def make_run():
    return made_up_run


@pytest.fixture(autouse=True)
def island(tmp_path, monkeypatch):
    """Serve a small coastline from the data folder, so that no test asks the network for one."""
    shore = [[175, 10], [-175, 10], [-175, 20], [175, 20], [175, 10]]
    file = tmp_path / "data" / "ne_110m_coastline.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"features": [{"geometry": {"coordinates": shore}}]}))
    monkeypatch.setenv("RDSB_DATA_DIR", str(file.parent))
    monkeypatch.setenv("RDSB_OFFLINE", "1")
    monkeypatch.setattr(coastlines, "SHA256", hashlib.sha256(file.read_bytes()).hexdigest())
    coastlines.coastlines.cache_clear()
    yield file
    coastlines.coastlines.cache_clear()


@pytest.fixture(scope="session")
def markup():
    """Text that means something to HTML, JavaScript, mathtext, Markdown, LaTeX or a spreadsheet."""
    return r"=1+1 </script><img src=x onerror=alert(1)> $\nosuch{a}$ *b* [c](d) | 5% & #_~^ {{7*7}}"


@pytest.fixture(scope="session")
def earth():
    """The convention of a file of latitudes and longitudes."""
    return Convention((Geographic(("lat", "lon"), "degrees"),), (0, 1), 2)
