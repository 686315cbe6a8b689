"""Every geometry gets its figures, in every format, with users' text left as text."""

import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

from rdsb.errors import InputError
from rdsb.figures import coastlines, sheet
from rdsb.figures.curves import convergence
from rdsb.figures.run import draw_run, paths
from rdsb.figures.scene import Scene
from rdsb.marginals.files.charts import Angles
from rdsb.marginals.files.convention import Convention
from rdsb.spec.manifolds import RegisteredManifold

SPHERE = {"kind": "sphere", "dim": 2}
LINE = {"kind": "euclidean", "dim": 1}
POSES = {"kind": "product", "factors": [{"kind": "so3"}, LINE]}


@pytest.fixture(autouse=True)
def draft(monkeypatch):
    monkeypatch.setattr(sheet, "DPI", 50)


def blue_share(path):
    red, _, blue = np.asarray(Image.open(path).convert("RGB"), dtype=int).T
    return np.mean(blue > red + 40)


@pytest.mark.parametrize(
    ("manifold", "names"),
    [
        (SPHERE, "samples paths"),
        ({"kind": "sphere", "dim": 1}, "samples paths"),
        ({"kind": "sphere", "dim": 3}, "pairs"),
        ({"kind": "torus", "dim": 2}, "samples paths"),
        ({"kind": "euclidean", "dim": 50}, "pairs"),
        ({"kind": "hyperbolic", "dim": 2}, "samples paths"),
        ({"kind": "hyperbolic", "dim": 3}, "pairs"),
        ({"kind": "so3"}, "samples pairs"),
        (POSES, "samples pairs"),
    ],
    ids=lambda value: "-".join(map(str, value.values()))[:14] if isinstance(value, dict) else "",
)
def test_each_geometry_gets_its_figures(make_run, tmp_path, manifold, names):
    files = draw_run(replace(make_run(manifold), metrics={}), tmp_path)
    assert [file.stem for file in files] == ["interpolation", *names.split()]
    assert all(blue_share(file) > 0.0005 for file in files)


def test_a_registered_manifold_is_shown_by_its_coordinates(make_run):
    run = make_run({"kind": "euclidean", "dim": 3})
    spec = run.spec.model_copy(update={"manifold": RegisteredManifold(kind="saddle")})
    view = Scene(replace(run, spec=spec)).wide
    assert [coordinate.name for coordinate in view.coordinates] == ["x₁", "x₂", "x₃"]


@pytest.mark.parametrize("manifold", [SPHERE, {"kind": "euclidean", "dim": 2}], ids=["S2", "R2"])
def test_data_that_are_one_point_and_samples_that_miss_it_are_drawn(make_run, tmp_path, manifold):
    run = make_run(manifold, count=16)
    gallery = replace(run.gallery, data=-run.gallery.data[:1])
    assert len(draw_run(replace(run, gallery=gallery, metrics={}), tmp_path)) == 3


def test_formats_and_animation(make_run, tmp_path):
    run = make_run(LINE)
    gallery = replace(run.gallery, movie=run.gallery.movie[:, ::5], movie_times=run.gallery.times)
    files = draw_run(replace(run, gallery=gallery), tmp_path, ("pdf", "svg"), animation=True)
    assert {"convergence.pdf", "interpolation.svg", "bridge.gif"} <= {file.name for file in files}
    assert (tmp_path / "samples.pdf").read_bytes().startswith(b"%PDF")
    assert ElementTree.parse(tmp_path / "samples.svg").getroot().tag.endswith("svg")
    with Image.open(tmp_path / "bridge.gif") as animation:
        assert animation.n_frames == 5


def test_an_unknown_format_is_refused(make_run, tmp_path):
    with pytest.raises(InputError, match="use png, pdf, svg"):
        draw_run(make_run(LINE), tmp_path, ("bmp",))


def test_drawing_again_gives_the_same_bytes(make_run, tmp_path):
    figure = paths(Scene(make_run(LINE)))
    first, second = (figure.save(tmp_path / name, ("png", "pdf", "svg")) for name in "ab")
    assert [file.read_bytes() for file in first] == [file.read_bytes() for file in second]


def test_convergence_shows_each_error_beside_its_noise_floor(make_run):
    run = make_run(LINE)
    ends = convergence(run).figure().axes[0]
    assert ends.get_ylim()[0] == 0
    drawn = [np.interp([1, 2, 3, 4], *line.get_data()).tolist() for line in ends.lines]
    assert drawn == [
        [entry[key] for entry in run.iterations]
        for key in ("data_error", "data_noise_floor", "prior_error", "prior_noise_floor")
    ]


def test_geographic_data_are_drawn_over_coastlines(make_run, earth, tmp_path):
    run = make_run(SPHERE, convention=earth)
    assert "density.png" in [file.name for file in draw_run(run, tmp_path)]
    assert Scene(run).near.globe.subject.coastlines.shape == (6, 3)
    assert coastlines.CREDIT in paths(Scene(run)).note
    assert Scene(make_run(SPHERE)).near.globe.subject.coastlines is None


def test_without_coastlines_the_map_is_drawn_and_says_so(make_run, earth, tmp_path, island):
    island.unlink()
    scene = Scene(make_run(SPHERE, convention=earth))
    figure = paths(scene)
    assert "No coastlines" in figure.note
    assert blue_share(*figure.save(tmp_path / "paths", ["png"])) > 0
    assert scene.near.globe.subject.coastlines is None


def test_the_real_coastlines_are_read(shared_data, monkeypatch):
    monkeypatch.undo()  # the made-up island
    monkeypatch.setenv("RDSB_OFFLINE", "1")
    monkeypatch.setenv("RDSB_DATA_DIR", str(shared_data))
    cape_of_good_hope = coastlines.unit_vectors(*np.radians([18.47, -34.36]))
    assert np.nanmax(coastlines.coastlines() @ cape_of_good_hope) > np.cos(np.radians(0.5))


def test_a_column_name_stays_text_whatever_the_matplotlib_settings(make_run, tmp_path):
    name = r"$\nosuch{a}$ <b>"
    convention = Convention((Angles((name, "psi")),), (0, 1), 2)
    scene = Scene(make_run({"kind": "torus", "dim": 2}, convention=convention))
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "none"}):
        (file,) = paths(scene).save(tmp_path / "paths", ["svg"])
    assert name in ElementTree.parse(file).getroot().itertext()


def test_drawing_needs_neither_jax_nor_pyplot():
    modules = "rdsb.figures.run, rdsb.figures.report, rdsb.figures.layouts"
    code = f"import sys, {modules}; print({{'jax', 'matplotlib.pyplot'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
