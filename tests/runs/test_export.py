import csv
import tracemalloc

import numpy as np
import pytest

from rdsb.compiler.experiment import compile_spec
from rdsb.errors import InputError
from rdsb.runs.check import check
from rdsb.runs.export import write_log_density, write_samples
from rdsb.spec.load import load_spec


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def unit_vectors(rows):
    lat, lon = np.radians([[float(row["Lat"]), float(row["Lon"])] for row in rows]).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def test_an_archive_holds_what_python_samples(finished, tmp_path):
    with np.load(write_samples(finished.path, tmp_path / "x.npz", 3000, seed=5)) as archive:
        times, paths = finished.sample(3000, seed=5)
        np.testing.assert_array_equal(archive["times"], times)
        np.testing.assert_array_equal(archive["paths"], paths)
    assert paths.shape == (3000, 5, 3)
    assert (times[0], times[-1]) == (0, 1)


def test_frames_default_to_what_the_steps_allow(finished):
    assert [finished.default_frames(steps) for steps in (1, 2, None, 100)] == [2, 3, 5, 5]


@pytest.mark.parametrize(("origin", "frame"), [("prior", 0), ("data", -1)])
def test_a_table_holds_the_arrivals_in_the_users_columns(finished, tmp_path, origin, frame):
    rows = read_rows(write_samples(finished, tmp_path / "x.csv", 50, origin))
    arrived = finished.sample(50, origin=origin, frames=2).paths[:, frame]
    np.testing.assert_allclose(unit_vectors(rows), arrived, atol=1e-5)


def test_own_points_are_carried_with_their_other_columns(finished, spec, tmp_path):
    start = spec.parent / "places.csv"
    before = read_rows(start)
    after = read_rows(write_samples(finished, tmp_path / "x.csv", origin="data", start=start))
    assert [row["name"] for row in after] == [row["name"] for row in before]
    paths = finished.sample(start=unit_vectors(before), origin="data", frames=2).paths
    np.testing.assert_allclose(paths[:, 0], unit_vectors(before), atol=1e-6)
    np.testing.assert_allclose(paths[:, 1], unit_vectors(after), atol=1e-4)
    assert [(row["start_Lat"], row["start_Lon"]) for row in after] == [
        (row["Lat"], row["Lon"]) for row in before
    ]


def test_starting_points_need_their_end(finished, spec, tmp_path):
    with pytest.raises(InputError, match=r"--from data.*--from prior"):
        write_samples(finished, tmp_path / "x.csv", start=spec.parent / "places.csv")
    with pytest.raises(InputError, match='origin="data"'):
        finished.sample(start=np.eye(3))


def test_log_densities_follow_the_rows_in_order(finished, spec, tmp_path):
    points = spec.parent / "places.csv"
    rows = read_rows(write_log_density(finished, points, tmp_path / "x.csv"))
    written = [float(row.pop("log_density")) for row in rows]
    assert rows == read_rows(points)
    np.testing.assert_allclose(written, finished.log_density(unit_vectors(rows)), atol=1e-3)


def test_memory_does_not_grow_with_the_sample(finished, tmp_path):
    write_samples(finished, tmp_path / "warm.npz", 70_000)
    tracemalloc.start()
    out = write_samples(finished, tmp_path / "x.npz", 500_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < out.stat().st_size / 3


def test_what_cannot_fit_is_refused_at_once(finished, tmp_path):
    with pytest.raises(InputError, match="GiB free"):
        write_samples(finished, tmp_path / "x.npz", 10**15)
    with pytest.raises(InputError, match="memory"):
        finished.sample(10**15)
    assert not list(tmp_path.iterdir())


def test_no_input_or_run_file_is_overwritten(finished, spec, copy):
    points = spec.parent / "places.csv"
    with pytest.raises(InputError, match="input file"):
        write_log_density(finished, points, points)
    with pytest.raises(InputError, match="input file"):
        write_samples(finished, finished.spec.marginals.data.path, 5)
    for out in (finished.folder.gallery, copy / "datasets" / "data.npz"):
        with pytest.raises(InputError, match="among the files of the run"):
            write_samples(finished, out, 5)
    assert write_samples(copy, copy / "samples.npz", 5).exists()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("x.txt", {"count": 5}, ".npz or .csv"),
        ("x.npz", {}, "1 or more"),
        ("x.npz", {"count": 5, "frames": 6}, "frames"),
        ("x.csv", {"count": 5, "frames": 3}, "frames"),
    ],
)
def test_a_mistaken_request_is_refused(finished, tmp_path, name, options, cause):
    with pytest.raises(InputError, match=cause):
        write_samples(finished, tmp_path / name, **options)


def test_check_reads_the_data_and_gives_the_noise_in_km(spec, finished):
    summary = check(spec)
    assert summary["identity"] == finished.manifest.identity
    assert summary["marginals"]["data"]["count"] == 200
    assert summary["marginals"]["data"]["centre"] == pytest.approx([40, 10], abs=4)
    assert summary["noise"]["units"] == "km"
    assert summary["noise"]["length"] == pytest.approx(6371, rel=1e-3)


@pytest.mark.parametrize("kind", ["linear", "triangular"])
def test_check_and_the_compiler_agree_on_the_variance(spec, kind):
    overrides = ["time.horizon=3", f'time.volatility={{kind="{kind}", squared=[0.1, 0.5]}}']
    clock = compile_spec(load_spec(spec, overrides)).process.clock
    assert check(spec, overrides)["noise"]["total_variance"] == pytest.approx(clock.total, rel=0.05)
