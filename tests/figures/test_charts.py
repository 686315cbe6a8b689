"""Charts put points where they belong, and their densities are densities."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from rdsb.figures.charts.maps import Globe, Region, Subject, map_of, unit_vectors
from rdsb.figures.densities import Density, scale_of, shaded
from rdsb.figures.scene import Scene
from rdsb.figures.views import view_of
from rdsb.geometry.quadrature import sphere_quadrature, torus_quadrature
from rdsb.marginals.files.charts import Angles
from rdsb.marginals.files.convention import Convention
from rdsb.spec.load import parse_spec

SPHERE = {"kind": "sphere", "dim": 2}
PLAIN = Subject(np.asarray)


def place(longitude, latitude):
    return unit_vectors(np.radians(longitude), np.radians(latitude))


def cloud(centre, scale, count=4000):
    points = centre + scale * np.random.default_rng(0).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def view(manifold, points, convention=None):
    spec = parse_spec({"manifold": manifold, "marginals": {"data": {"kind": "wrapped_normal"}}})
    return view_of(spec, convention, points)


def labels(chart):
    axes = Figure().add_subplot()
    chart.finish(axes)
    return {
        text.get_text() for text in (*axes.get_xticklabels(), *axes.get_yticklabels(), *axes.texts)
    }


@pytest.mark.parametrize("points", [cloud(np.zeros(3), 1), cloud(place(40, 50), 0.2)])
def test_maps_keep_areas_and_handedness(points):
    chart = map_of(PLAIN, points)
    longitude, latitude, step = np.array([20.0, 40, 70]), np.array([35.0, 50, 70]), 1e-4

    def on_paper(east, north):
        return chart.project(chart.locate(place(longitude + east, latitude + north)))

    jacobian = np.stack([on_paper(step, 0), on_paper(0, step)], axis=1) - on_paper(0, 0)[:, None]
    areas = np.linalg.det(jacobian) / np.radians(step) ** 2
    np.testing.assert_allclose(areas, np.cos(np.radians(latitude)), rtol=1e-4)


@pytest.mark.parametrize(
    ("longitude", "latitude", "scale", "expected"),
    [
        (10, 51, 0.01, {"10°E", "50°N"}),
        (180, -17, 0.05, {"170°E", "180°", "170°W", "20°S"}),
        (0, 90, 0.1, {"80°N", "0°"}),
        (30, -89, 0.1, {"80°S", "180°"}),
    ],
)
def test_regional_data_get_a_map_of_their_region(longitude, latitude, scale, expected):
    points = cloud(place(longitude, latitude), scale)
    chart = map_of(PLAIN, points)
    assert isinstance(chart, Region)
    assert chart.outside(points) < 0.002
    assert chart.x.span < 10 * scale
    assert expected <= labels(chart)


def test_a_few_strays_do_not_undo_the_zoom():
    points = np.concatenate([cloud(place(10, 51), 0.01), place([-150, 100], [-40, 0])])
    assert map_of(PLAIN, points).x.span < 0.1


def test_paths_are_split_at_the_antimeridian():
    chart = Globe(PLAIN, 0.0)
    line = chart.trace(chart.locate(place([[160, 170, -170, -160]], [[0, 0, 0, 0]])))
    degrees = 180 * line[:, 0] / chart.extent[1]
    np.testing.assert_allclose(degrees, [160, 170, 190, np.nan, -190, -170, -160, np.nan])


def test_the_density_on_the_globe_is_per_steradian_even_at_the_poles():
    """Against the closed form of the law whose density is (1 + z) / 4π."""
    random = np.random.default_rng(0)
    height = 2 * np.sqrt(random.random(60_000)) - 1
    chart = Globe(PLAIN, 0.0)
    density = Density.of(
        chart, unit_vectors(random.uniform(0, 7, 60_000) * 2 * np.pi / 7, np.arcsin(height))
    )
    expected = (1 + np.sin(chart.y.centres))[:, None] / (4 * np.pi)
    assert np.abs(density.values - expected).max() < 0.012
    assert np.sum(density.values * chart.areas) == pytest.approx(1, abs=0.01)


def test_the_density_in_the_disc_is_per_hyperbolic_area():
    random = np.random.default_rng(0)
    height, angle = random.uniform(1, np.cosh(2), 60_000), random.uniform(0, 2 * np.pi, 60_000)
    radius = np.sqrt(height**2 - 1)
    points = np.stack([height, radius * np.cos(angle), radius * np.sin(angle)], axis=-1)
    (chart,) = view({"kind": "hyperbolic", "dim": 2}, points).charts
    inner = np.hypot(chart.x.centres, chart.y.centres[:, None]) < np.tanh(0.8)
    values = chart.density(chart.mass(points), 6)[inner]
    np.testing.assert_allclose(values.mean(), 1 / (2 * np.pi * (np.cosh(2) - 1)), rtol=0.03)
    assert values.std() < 0.1 * values.mean()


@pytest.mark.parametrize(
    ("manifold", "grid", "volume"),
    [
        (SPHERE, sphere_quadrature(24), 4 * np.pi),
        ({"kind": "torus", "dim": 2}, torus_quadrature(2, 37), 4 * np.pi**2),
        ({"kind": "torus", "dim": 1}, torus_quadrature(1, 37), 2 * np.pi),
    ],
)
def test_the_exact_bridge_is_drawn_without_its_grid_showing(make_run, manifold, grid, volume):
    run = make_run(manifold, *[grid.points.reshape(-1, grid.points.shape[-1])] * 2)
    uniform = np.full((5, *grid.areas.shape), 1 / volume)
    exact = {"exact_points": grid.points, "exact_areas": grid.areas, "exact_density": uniform}
    scene = Scene(replace(run, gallery=replace(run.gallery, **exact)))
    frames = scene.frames(scene.wide.charts[0], "exact")
    np.testing.assert_allclose(frames[0].values, 1 / volume, rtol=0.06)


def test_rows_of_one_quantity_share_a_scale_which_is_logarithmic_only_for_sharp_peaks():
    chart = Globe(PLAIN, 0.0)
    broad, sharp = (Density.of(chart, cloud(place(0, 0), scale)) for scale in (0.5, 0.02))
    assert not isinstance(scale_of([broad]).norm, LogNorm)
    first, second = shaded([("", [broad]), ("", [sharp])])
    assert first.scale is second.scale
    assert isinstance(first.scale.norm, LogNorm)
    assert first.scale.norm.vmax == sharp.values.max()


def test_a_ramachandran_plot_has_the_names_units_and_ranges_of_the_file():
    convention = Convention((Angles(("phi", "chi"), "degrees", (False, True)),), (0, 1), 2)
    points = np.radians([[300.0, 300.0]])
    (chart,) = view({"kind": "torus", "dim": 2}, points, convention).charts
    assert (chart.across.name, chart.up.name) == ("phi", "chi")
    assert chart.extent == (-180, 180, 0, 360)
    np.testing.assert_allclose(chart.locate(points), [[-60, 300]])


def test_rotations_are_shown_by_their_axes_whatever_the_sign_of_the_quaternion():
    noise = 0.1 * np.random.default_rng(0).normal(size=(500, 3))
    rotations = Rotation.from_rotvec([0, np.pi, 0]) * Rotation.from_rotvec(noise)
    quaternions = rotations.as_quat(canonical=True, scalar_first=True)
    shown = view({"kind": "so3"}, quaternions)
    for signed in (quaternions, -quaternions):
        axes = np.stack([chart.subject.read(signed) for chart in shown.charts], axis=-1)
        np.testing.assert_allclose(axes, rotations.as_matrix(), atol=1e-12)
        vectors = np.stack([coordinate.read(signed) for coordinate in shown.coordinates], axis=-1)
        assert Rotation.from_rotvec(vectors).approx_equal(rotations).all()
        assert vectors.std(axis=0).max() < 0.3  # the cluster at a half turn is in one piece


def test_each_factor_of_a_product_reads_its_own_numbers():
    factors = [{"kind": "euclidean", "dim": 1}, SPHERE, {"kind": "torus", "dim": 1}]
    points = np.array([[7.0, 0.0, 1.0, 0.0, 2.0]])
    shown = view({"kind": "product", "factors": factors}, points)
    assert [coordinate.read(points)[0] for coordinate in shown.coordinates] == [7, 0, 1, 0, 2]
    assert shown.globe is None
