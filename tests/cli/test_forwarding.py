"""Each option reaches the right parameter of the Python API, whose behaviour is tested itself."""

from pathlib import Path
from unittest.mock import DEFAULT, Mock, patch

import pytest

from rdsb.runs.reproduce import Summary


@pytest.fixture
def reproduce():
    with patch("rdsb.runs.reproduce.reproduce", autospec=True) as mock:
        mock.return_value = Summary(Path())
        yield mock


@pytest.fixture
def load_run():
    with patch("rdsb.runs.run.Run", autospec=True) as mock:
        mock.return_value.bridge = Mock()
        yield mock


def test_run_joins_the_other_hosts_first(cli, first):
    hosts = "--coordinator localhost:8476 --processes 2 --process-id 1"
    options = f"--out o --set seed=1 --device cpu --devices 4 --continue-from . {hosts}"
    with (
        patch("rdsb.runtime.configure", autospec=True) as configure,
        patch("rdsb.runs.training.train", autospec=True) as train,
    ):

        def joined(*_, **__):
            configure.assert_called_once_with(
                "cpu", coordinator="localhost:8476", processes=2, process_id=1
            )
            return DEFAULT

        train.side_effect, train.return_value.shortfall = joined, None
        cli("run", first, *options.split())
    train.assert_called_once_with(
        Path(first), Path("o"), overrides=("seed=1",), device="cpu", devices=4, continue_from=Path()
    )


def test_run_hands_a_sweep_to_reproduce(cli, first, reproduce):
    reproduce.return_value.fell_short = {"a": "its verdict"}
    cli("run", first, "--set", "sweep.seed=[1]", code=3)
    reproduce.assert_called_once_with(
        [Path(first)], None, overrides=("sweep.seed=[1]",), device=None
    )


def test_reproduce_exits_1_if_a_run_failed(cli, first, reproduce):
    reproduce.return_value.failures = {"a": "its cause"}
    reproduce.return_value.fell_short = {"b": "its verdict"}
    cli("reproduce", first, ".", "--jobs", 2, "--slurm", "gres=gpu:1", "--slurm", "a=b=c", code=1)
    slurm = {"gres": "gpu:1", "a": "b=c"}
    reproduce.assert_called_once_with(
        (Path(first), Path()), None, overrides=(), jobs=2, slurm=slurm, device=None
    )


def test_sample(cli, first, load_run):
    options = f"--from data --start {first} --steps 7 --frames 3 --solver walk --seed 5"
    with patch("rdsb.runs.export.write_samples", autospec=True) as write_samples:
        cli("sample", ".", "-n", 9, "--out", "a.npz", "--device", "cpu", *options.split())
    load_run.assert_called_once_with(Path(), "cpu")
    write_samples.assert_called_once_with(
        load_run.return_value, Path("a.npz"), 9, "data", 7, 3, 5, "walk", Path(first)
    )


def test_logprob(cli, first, load_run):
    with patch("rdsb.runs.export.write_log_density", autospec=True) as write_log_density:
        cli("logprob", ".", first, "--out", "a.csv", "--tolerance", 1e-4)
    write_log_density.assert_called_once_with(
        load_run.return_value, Path(first), Path("a.csv"), 1e-4
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [("", (("png",), True)), ("--format pdf --format svg --no-animation", (("pdf", "svg"), False))],
)
def test_plot(cli, load_run, options, expected):
    load_run.return_value.plot.return_value = [Path("report.html")]
    assert cli("plot", ".", *options.split()).stdout == "report.html\n"
    load_run.return_value.plot.assert_called_once_with(*expected)
