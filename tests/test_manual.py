"""The manual's tutorials, run as written but with a few training steps."""

import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from click.testing import CliRunner

from rdsb import load_run, load_spec
from rdsb.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BRIEF = {
    "ipf": {"iterations": 1, "steps": 300, "batch": 256, "cells": 64, "optimizer": "adam"},
    "evaluation": {"samples": 512, "required": False},
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def shorten(path):
    path.write_text(
        tomli_w.dumps(tomllib.loads(path.read_text(encoding="utf-8")) | BRIEF), encoding="utf-8"
    )


def run_commands(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *words = shlex.split(line, comments=True)
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert (program, result.exit_code) == ("rdsb", 0), f"{line}\n{result.output}"
        if words[0] == "init":
            shorten(Path(words[1]))


def test_the_first_run_and_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_commands(ROOT / "docs/first-run.md")
    assert np.load("paths.npz")["paths"].shape == (1000, 11, 3)
    assert np.isfinite(np.genfromtxt("scored.csv", delimiter=",", names=True)["log_density"]).all()
    names = {}
    exec("".join(blocks(ROOT / "docs/python.md", "python")), names)
    assert names["carried"].shape == (3, 3)
    np.testing.assert_array_equal(
        names["bridge"].sample(9, steps=10, frames=3).paths,
        names["run"].sample(9, steps=10, frames=3).paths,
    )


def test_the_extending_page(tmp_path, monkeypatch, empty_registry):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/extending.md"
    for text in blocks(page, "python") + blocks(page, "toml"):
        Path(text.split()[1]).write_text(text, encoding="utf-8")
    shorten(Path("gamma.toml"))
    run_commands(page)
    arrived = np.loadtxt("gamma.csv", skiprows=1)
    assert (arrived.mean(), arrived.std()) == pytest.approx((5, 5**0.5), rel=0.15)
    assert load_run("runs/gamma").log_density([[5.0]])[0] == pytest.approx(
        np.log(5**5 * np.exp(-5) / 24), abs=0.15
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_their_options(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
    for name, rest in re.findall(r"^rdsb (\w+)(.*)", "".join(blocks(page, "sh")), re.MULTILINE):
        text = CliRunner().invoke(main, [name, "--help"]).output
        assert all(option in text for option in re.findall(r"--[\w-]+", rest.split("#")[0])), rest
    for text in blocks(page, "toml"):
        tomllib.loads(text)


@pytest.mark.parametrize(
    "path",
    sorted([*ROOT.glob("specs/*.toml"), *ROOT.glob("specs/earth/*.toml")]),
    ids=lambda path: path.stem,
)
def test_shipped_specs_load_and_have_titles(path):
    assert load_spec(path).title
