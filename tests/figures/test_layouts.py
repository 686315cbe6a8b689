"""Layouts: their mistakes, and the figures and tables that they declare."""

import csv
import json
import re
from dataclasses import replace
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from markdown_it import MarkdownIt

from rdsb.errors import InputError
from rdsb.figures import sheet
from rdsb.figures.layouts import build_layout, sheet_of
from rdsb.geometry.quadrature import sphere_quadrature
from rdsb.spec.layouts import is_layout, load_layout
from rdsb.spec.load import load_sweep

SWEEP = """
manifold = { kind = "sphere", dim = 2 }
marginals.data = { kind = "uniform" }
sweep = { "ipf.method" = ["implicit", "sinkhorn"], seed = [0, 1, 2] }
"""
NLL = '{ metric = "likelihood.test_nll", label = "NLL", digits = 2 }'


@pytest.fixture
def load(tmp_path):
    (tmp_path / "sweep.toml").write_text(SWEEP)

    def load(text):
        (tmp_path / "layout.toml").write_text(text)
        return load_layout(tmp_path / "layout.toml")

    return load


@pytest.fixture
def results(make_run, load, tmp_path):
    path = (tmp_path / "sweep.toml").resolve()
    return {
        path: [
            replace(
                make_run({"kind": "sphere", "dim": 2}, count=200, seed=spec.seed),
                spec=spec,
                settings=settings,
            )
            for _, settings, spec in load_sweep(path)
        ]
    }


def table(runs='{ spec = "sweep.toml" }', columns=NLL, more=""):
    return f"[tables.scores]\nruns = [{runs}]\ncolumns = [{columns}]\n{more}"


def figure(*rows, name="maps", more=""):
    panels = (f"[[figures.{name}.rows]]\npanels = [{row}]\n" for row in rows)
    return f"[figures.{name}]\n{more}\n{''.join(panels)}"


def add_exact_bridge(results):
    (runs,), grid = results.values(), sphere_quadrature(24)
    density = np.full((5, *grid.areas.shape), 1 / (4 * np.pi))
    solution = {"exact_points": grid.points, "exact_areas": grid.areas, "exact_density": density}
    runs[0] = replace(runs[0], gallery=replace(runs[0].gallery, **solution))


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_a_layout_names_its_specs_from_its_own_folder(load, tmp_path):
    layout = load(table() + figure('{ kind = "data", spec = "./sweep.toml" }'))
    assert layout.specs == [(tmp_path / "sweep.toml").resolve()]
    assert is_layout(tmp_path / "layout.toml")
    assert not is_layout(tmp_path / "sweep.toml")


def test_all_mistakes_are_reported_together_with_their_fixes(load):
    panels = '{ kind = "sample", spec = "sweep.toml" }, { kind = "data", spce = "sweep.toml" }'
    with pytest.raises(InputError) as error:
        load(figure(panels, more='titel = "x"') + table(more='rows = "iteration"'))
    message = str(error.value)
    assert message.count("layout.toml") == 4
    assert "figures.maps.rows.0.panels.1.spce" in message
    for meant in ('"samples"', "spec", "title", '"iterations"'):
        assert f"did you mean {meant}?" in message


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ('{ spec = "absent.toml" }', "there is no file"),
        ('{ spec = "a\\u0000b" }', "there is no file"),
        ('{ spec = "layout.toml" }', "is a layout"),
        ('{ spec = "sweep.toml", where = { seed = 7 } }', "picks no run"),
    ],
)
def test_a_source_that_gives_no_run_is_refused_on_reading(load, runs, message):
    with pytest.raises(InputError, match=rf"tables\.scores\.runs\.0: .*{message}"):
        load(table(runs))


def test_a_row_that_cannot_fit_the_page_is_refused(load):
    with pytest.raises(InputError, match="move some to another row"):
        load(figure(", ".join(['{ kind = "interpolation", spec = "sweep.toml" }'] * 3)))


@pytest.mark.parametrize("name", ["../up", "/tmp/x", "a/b", "a\\b", "..", "", "C:x", "a\n"])
def test_output_names_cannot_leave_the_output_folder(load, name):
    with pytest.raises(InputError, match="names a file of the output folder"):
        load(figure('{ kind = "data", spec = "sweep.toml" }', name=json.dumps(name)))


def test_a_table_has_the_mean_and_sample_sd_over_seeds_for_each_setting(load, results, tmp_path):
    stray = '{ metric = "stray_share", percent = true, digits = 1 }'
    markdown, values, latex = build_layout(
        load(table(columns=f"{NLL}, {stray}")), results, tmp_path
    )
    header, *lines = read_csv(values)
    assert header[:5] == ["run", "ipf.method", "seeds", "NLL mean", "NLL sd"]
    assert [line[:3] for line in lines] == [["sweep", m, "3"] for m in ("implicit", "sinkhorn")]
    np.testing.assert_allclose(np.array(lines[0][3:], float), [-2, 1, 2, 1])
    assert "| sweep | implicit | 3 | −2.00 ± 1.00 | 2.0 ± 1.0 |" in markdown.read_text("utf-8")
    assert r"sweep & implicit & 3 & $-$2.00 $\pm$ 1.00 & 2.0 $\pm$ 1.0 \\" in latex.read_text(
        "utf-8"
    )


def test_a_table_by_iteration_of_one_seed(load, results, tmp_path):
    runs = '{ spec = "sweep.toml", label = "A", where = { ipf.method = "implicit", seed = 0 } }'
    layout = load(table(runs, '{ metric = "loss.backward" }', 'rows = "iterations"'))
    lines = read_csv(build_layout(layout, results, tmp_path)[1])
    assert lines[0][:3] == ["run", "iteration", "seeds"]
    assert lines[1:3] == [["A", "1", "1", "3.0", ""], ["A", "2", "1", "2.5", ""]]


def test_a_metric_that_some_runs_lack_is_marked(load, results, tmp_path):
    (runs,) = results.values()
    for run in runs[2:]:
        del run.metrics["likelihood"]
    text = build_layout(load(table()), results, tmp_path)[0].read_text("utf-8")
    assert "| implicit | 3 | −1.50 ± 0.71 (2 of 3) |" in text
    assert "| sinkhorn | 3 | – |" in text


def test_a_metric_that_no_run_has_is_refused_with_the_likely_one(load, results, tmp_path):
    layout = load(table(columns='{ metric = "likelihood.test_nl" }'))
    with pytest.raises(InputError, match=r'tables\.scores.*did you mean "likelihood\.test_nll"'):
        build_layout(layout, results, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_markup_stays_text_in_tables(load, results, tmp_path, markup):
    text = json.dumps(f"{markup}\n\\input{{x}}")
    runs, column = f'{{ spec = "sweep.toml", label = {text} }}', NLL.replace('"NLL"', text)
    layout = load(table(runs, column, f"title = {text}"))
    markdown, values, latex = build_layout(layout, results, tmp_path)

    page = MarkdownIt("commonmark").enable("table").render(markdown.read_text("utf-8"))
    cells = [unescape(cell) for cell in re.findall(r"<(?:h3|t[dh] [^>]*)>([^<]*)</", page)]
    assert cells.count(markup + r" \input{x}") == 4

    header, line, _ = read_csv(values)
    assert line[0] == f"'{json.loads(text)}"
    assert header[3].startswith("'=")

    comment, *body = latex.read_text("utf-8").splitlines()
    assert comment.startswith("% ")
    commands = set(re.findall(r"\\([A-Za-z]+)", "\n".join(body)))
    assert {c for c in commands if not c.startswith("text")} == {"begin", "end", "hline", "pm"}
    unescaped = re.sub(r"\\.|\$-\$", "", body[4].replace(r"$\pm$", ""))
    assert unescaped.count("&") == 3
    assert not set(unescaped) & set("$%#_^~")


def test_a_metric_panel_has_means_over_seeds_and_levels(load, results):
    one = 'spec = "sweep.toml", where = { "ipf.method" = "implicit" }'
    panel = (
        '{ kind = "metric", metric = "stray_share", percent = true, marks = { ideal = 0.01 }, '
        'curves = [{ spec = "sweep.toml", label = "_A" }], levels = ['
        f'{{ {one}, label = "last" }}, {{ {one}, label = "final", metric = "stray_share" }}] }}'
    )
    (axes,) = sheet_of("maps", load(figure(panel)).figures["maps"], results).figure().axes
    names = [text.get_text() for text in axes.get_legend().get_texts()]
    assert names == [
        "_A, ipf.method = implicit",
        "_A, ipf.method = sinkhorn",
        "last",
        "final",
        "ideal",
    ]
    np.testing.assert_allclose(axes.lines[0].get_ydata(), [14, 8, 6, 5])
    np.testing.assert_allclose([line.get_ydata()[0] for line in axes.lines[2:]], [5, 2, 1])


def test_every_kind_of_picture_is_drawn(load, results, tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "DPI", 50)
    ends, learned, exact = (
        ", ".join(f'{{ kind = "{kind}", spec = "sweep.toml" }}' for kind in kinds.split())
        for kinds in ("data samples density", "interpolation", "exact")
    )
    layout = load(figure(ends, learned, exact))
    with pytest.raises(InputError, match="has no exact bridge"):
        build_layout(layout, results, tmp_path)

    add_exact_bridge(results)
    rows = sheet_of("maps", layout.figures["maps"], results).rows
    assert [len(row.cells) for row in rows] == [3, 5, 5]
    assert rows[1].scale is rows[2].scale
    assert build_layout(layout, results, tmp_path) == [tmp_path / "maps.pdf", tmp_path / "maps.png"]


def test_markup_stays_text_in_figures(load, results, tmp_path):
    text = r"$\nosuch$ <b>"
    quoted = json.dumps(text)
    curves = f'[{{ spec = "sweep.toml", label = {quoted}, where = {{ ipf.method = "implicit" }} }}]'
    texts = f"title = {quoted}, axis = {quoted}"
    panel = f'{{ kind = "metric", metric = "test_nll", {texts}, curves = {curves} }}'
    layout = load(figure(panel, more=f"title = {quoted}") + f"label = {quoted}")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        (file,) = sheet_of("maps", layout.figures["maps"], results).save(tmp_path / "a", ["svg"])
    assert list(ElementTree.parse(file).getroot().itertext()).count(text) == 5


def test_the_layout_in_the_manual_is_built(load, results, tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "DPI", 50)
    manual = (Path(__file__).parents[2] / "docs" / "figures.md").read_text("utf-8")
    sweep, layout = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "sweep.toml").write_text(sweep)
    add_exact_bridge(results)
    files = build_layout(load(layout), results, tmp_path / "out")
    assert [file.name for file in files] == [
        "methods.pdf",
        "methods.png",
        "errors.md",
        "errors.csv",
        "errors.tex",
    ]
