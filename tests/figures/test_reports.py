"""Reports, as text and in a real browser."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import pytest
from PIL import Image

from rdsb.figures.report import write_report, write_reproduction_report
from rdsb.figures.tables import Table
from rdsb.marginals.files.charts import Angles
from rdsb.marginals.files.convention import Convention
from rdsb.spec.layouts import TableLayout

SPHERE = {"kind": "sphere", "dim": 2}

# Runs before the page's own script, to hear of its errors; then uses the page as a reader would.
DRIVER = """
<script>
const seen = { errors: [], stages: [] };
addEventListener("error", (event) => seen.errors.push(event.message));
addEventListener("securitypolicyviolation", (event) => seen.errors.push(event.blockedURI));
addEventListener("load", () => {
  const get = (id) => document.getElementById(id);
  const picture = () => document.querySelector("canvas").toDataURL();
  const changes = (act) => { const before = picture(); act(); return picture() !== before; };
  const slide = (value) => {
    get("time").value = value;
    get("time").dispatchEvent(new Event("input"));
  };
  const drag = (canvas) => ["pointerdown", "pointermove", "pointerup"].forEach((type, i) =>
    canvas.dispatchEvent(new PointerEvent(type, { pointerId: 1, clientX: 90 * i })));
  for (let run = 0; run < get("chooser").length; run++) {
    get("chooser").selectedIndex = run;
    get("chooser").dispatchEvent(new Event("change"));
    slide(0);
    seen.stages.push({
      canvases: document.querySelectorAll("canvas").length,
      slides: changes(() => slide(0.63)),
      clock: get("clock").textContent,
      turns: changes(() => drag(document.querySelector("canvas"))),
      hides: changes(() => get("with-data").click()),
      plays: (slide(0), changes(() => { get("play").click(); get("play").click(); })),
    });
  }
  seen.images = [...document.images].map((image) => image.naturalWidth);
  seen.names = [...get("chooser")].map((option) => option.textContent);
  document.body.innerHTML = "<output></output>";
  document.querySelector("output").textContent = JSON.stringify(seen);
});
</script>
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def picture(tmp_path):
    Image.new("RGB", (7, 5)).save(tmp_path / "convergence.png")
    return tmp_path / "convergence.png"


@pytest.fixture
def browse(tmp_path):
    """Open a page in headless Chromium, and return the document once it has loaded."""
    chromium = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if chromium is None:
        pytest.skip("needs Chromium on PATH")
    flags = "headless disable-gpu disable-quic no-first-run disable-sync no-proxy-server"
    flags += " disable-background-networking disable-component-update dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"  # Chromium does not start as root without it.
    command = [chromium, *(f"--{flag}" for flag in flags.split())]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]

    def browse(path):
        done = subprocess.run(
            [*command, path.as_uri()], capture_output=True, check=True, timeout=180
        )
        return done.stdout.decode()

    return browse


def test_a_run_report_holds_the_verdict_metrics_choices_and_spec(make_run, picture, tmp_path):
    run = make_run(SPHERE, time={"volatility": 0.25})
    write_report(run, [picture, tmp_path / "convergence.pdf"], tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    for expected in (
        run.metrics["verdict"]["text"],
        "Error at the data 0.021 0.015 0.027",
        "Test split −1.000 ± 0.080 −0.770",
        "time.volatility 0.25 matches the distance",
        '[manifold] kind = "sphere"',
    ):
        assert expected in page.text
    assert page.tags.count("img") == 1
    assert all(address.startswith("data:") for address in page.addresses)


def test_a_run_report_shows_each_check_beside_its_limit(make_run, tmp_path):
    run = make_run(SPHERE)
    check = {"name": "far share", "value": 0.04, "noise_floor": 0.0, "limit": 0.03, "ok": False}
    run.metrics["verdict"]["checks"] = {"data_far_share": check}
    run.metrics["few_step"] |= {"ok": False, "data_file_error": 0.3}
    run.metrics.update(data_file_error=0.014, data_file_noise_floor=0.031)
    write_report(run, [], tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert "Far share 0.040 0.000 0.030 fails" in text
    assert "data file's rows 0.014 0.031 0.300" in text
    assert "10 steps fails its checks" in text


def test_markup_stays_text_in_a_run_report(make_run, tmp_path, markup):
    convention = Convention((Angles((markup, "psi")),), (0, 1), 2)
    run = make_run({"kind": "torus", "dim": 2}, convention=convention, title=markup)
    run.metrics["verdict"]["text"] = run.metrics["choices"]["seed"] = markup
    write_report(run, [], tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert page.texts.count(markup) == 3
    assert page.tags.count("script") == 2
    assert "img" not in page.tags


def test_a_reproduction_report_owns_up_to_failures(make_run, picture, tmp_path, markup):
    good, short = (replace(make_run(SPHERE), name=name) for name in ("a#1", "javascript:b"))
    short.metrics["verdict"] = {"ok": False, "text": "The run fell short."}
    layout = TableLayout.model_validate(
        {"runs": [{"spec": "a", "label": markup}], "columns": [{"metric": "data_error"}]}
    )
    tables = Table.of("scores", layout, {Path("a"): [good]}).save(tmp_path / "scores")
    folders = {run.name: tmp_path / run.name for run in (good, short)}
    path = tmp_path / "report.html"
    write_reproduction_report([good, short], [picture, *tables], {"c": markup}, path, folders)
    page = Page(path)
    assert "2 runs finished. 1 of them fell short" in page.text
    assert "1 failure left work undone" in page.text
    assert page.texts.count(markup) == 2
    assert page.tags.count("img") == 1
    links = [address for address in page.addresses if not address.startswith("data:")]
    assert links == ["./a%231/report.html", "./javascript%3Ab/report.html"]


def test_a_reproduction_with_no_finished_run_still_has_a_report(tmp_path):
    write_reproduction_report([], [], {"a": "It broke."}, tmp_path / "report.html", {})
    assert "0 runs finished. 1 failure" in Page(tmp_path / "report.html").text


def test_in_a_browser_the_slider_plays_each_view_and_the_globe_turns(
    make_run, earth, picture, browse, tmp_path, markup
):
    flat = [
        {"kind": "torus", "dim": 2},
        {"kind": "hyperbolic", "dim": 2},
        {"kind": "euclidean", "dim": 1},
    ]
    runs = [make_run(SPHERE, convention=earth), *map(make_run, [*flat, {"kind": "so3"}])]
    runs = [replace(run, name=f"{markup} {i}") for i, run in enumerate(runs)]
    path = tmp_path / "report.html"
    write_reproduction_report(runs, [picture], {}, path, {run.name: tmp_path for run in runs})
    path.write_text(path.read_text("utf-8").replace("<body>", f"<body>{DRIVER}"), "utf-8")

    seen = json.loads(unescape(re.search("<output>(.*)</output>", browse(path))[1]))
    assert seen["errors"] == []
    assert seen["images"] == [7]
    assert seen["names"] == [run.name for run in runs]
    working = {"slides": True, "clock": "t = 0.630", "hides": True, "plays": True}
    assert seen["stages"] == [
        working | {"canvases": canvases, "turns": turns}
        for canvases, turns in [(1, True), (1, False), (1, False), (1, False), (3, False)]
    ]
