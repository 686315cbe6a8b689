import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

import rdsb
from rdsb.cli import main

MANUAL = Path(__file__).parents[2] / "docs" / "cli.md"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "rdsb", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.startswith("Usage: rdsb ")
    imported = set(re.findall(r"\| +(\w+)", result.stderr))
    assert "click" in imported
    assert not imported & {"jax", "numpy", "pydantic", "matplotlib", "rich", "scipy"}


def test_output_survives_an_encoding_without_its_letters():
    environment = {**os.environ, "PYTHONIOENCODING": "cp1251"}
    output = subprocess.check_output([sys.executable, "-m", "rdsb", "--help"], env=environment)
    assert rb"Schr\xf6dinger" in output


def test_version(cli):
    assert cli("--version").stdout == f"rdsb {rdsb.__version__}\n"


def test_every_public_name_can_be_imported():
    for name in rdsb.__all__:
        assert getattr(rdsb, name).__name__ == name
    assert not hasattr(rdsb, "no_such_name")


@pytest.mark.parametrize("name", main.commands)
def test_every_option_has_help_and_is_in_the_manual(cli, name):
    assert "Options:" in cli(name, "--help").stdout
    manual = MANUAL.read_text(encoding="utf-8")
    assert f"rdsb {name}" in manual
    for option in main.commands[name].params:
        if isinstance(option, click.Option):
            assert option.help
            assert f"`{option.opts[0]}" in manual


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_scripts(cli, shell):
    assert f"_RDSB_COMPLETE={shell}_complete" in cli("completion", shell).stdout


@pytest.mark.parametrize(
    ("words", "expected"), [("rdsb rep", "reproduce"), ("rdsb init --from sph", "sphere_harmonics")]
)
def test_completion_answers(words, expected):
    asked = {"_RDSB_COMPLETE": "bash_complete", "COMP_CWORD": str(words.count(" "))}
    environment = {**os.environ, **asked, "COMP_WORDS": words}
    answer = subprocess.check_output([sys.executable, "-m", "rdsb"], env=environment, text=True)
    assert f"plain,{expected}" in answer.splitlines()


@pytest.mark.parametrize(
    ("failure", "code", "message"),
    [
        (rdsb.InputError("wrong key"), 2, "Error: wrong key"),
        (rdsb.NumericalError("loss is nan"), 1, "Error: loss is nan"),
        (OSError(errno.ENOSPC, "No space left", "runs/a"), 1, "Error: runs/a: No space left"),
        (PermissionError(errno.EACCES, "Denied", "runs/a"), 2, "Error: runs/a: Denied"),
        (MemoryError(), 1, "out of memory"),
        (KeyboardInterrupt(), 130, "The same command resumes"),
    ],
)
def test_failures_end_in_words(cli, first, monkeypatch, failure, code, message):
    def fail(*arguments, **options):
        raise failure

    monkeypatch.setattr("rdsb.runs.training.train", fail)
    result = cli("run", first, code=code)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run none.toml", "does not exist"),
        ("run first.toml --set sede=1", "did you mean seed?"),
        ("run first.toml --processes 2", "Give all of"),
        ("run first.toml --coordinator localhost --processes 2 --process-id 0", "HOST:PORT"),
        ("run first.toml --coordinator localhost:1 --processes 2 --process-id 2", "below 2"),
        ("run first.toml --set sweep.seed=[1,2] --devices 2", "are for one run"),
        ("run first.toml --plugin none.py", "no such file"),
        ("reproduce first.toml --slurm partition", "KEY=VALUE"),
        ("reproduce first.toml --jobs 0", "--jobs"),
        ("sample . -n 0 --out a.npz", "-n"),
        ("sample . -n 1 --frames 1 --out a.npz", "--frames"),
        ("sample . -n 1 --out a.npz", "run"),
        ("logprob . first.toml --out a.csv --tolerance 0", "--tolerance"),
    ],
)
def test_wrong_options_exit_2_and_write_nothing(cli, first, arguments, message):
    assert message in cli(*arguments.split(), code=2).stderr
    assert os.listdir() == [first]
