"""Output in the user's convention, and further files of points for a run."""

import csv

import numpy as np
import pytest

from rdsb.compiler.datasets import default_convention, load_datasets, read_points
from rdsb.errors import InputError
from rdsb.marginals.files.writing import as_text, write_points, write_table
from rdsb.spec.load import parse_spec

FILES = [
    ("sphere 2", "Laenge,Breite\n350.5,-10\n20,30\n", {}),
    ("sphere 2", "p,q\n-170.5,-10\n20,30\n", {"columns": {"latitude": "q", "longitude": "p"}}),
    ("sphere 3", "a,b,c,d\n0.5,0.5,-0.5,0.5\n", {}),
    ("torus 2", "psi,phi\n-170,10\n20,350\n", {"units": "degrees"}),
    ("torus 2", "a,b\n-3,1\n2,2\n", {"units": "radians"}),
    ("hyperbolic 2", "u,v\n0,-0.99999999\n", {}),
    ("hyperbolic 1", "t,s\n1.25,0.75\n", {}),
    ("so3", "a,b,c,d\n0,-0.6,0,0.8\n", {"rotation": "xyzw"}),
    ("so3", "a,b,c\n300,100,20\n", {"rotation": "intrinsic ZXZ"}),
    ("so3", "roll,pitch,yaw\n-100,-20,30\n", {"rotation": "intrinsic ZYX"}),
    ("so3", "a,b,c\n10,-20,30\n", {"rotation": "rotation_vector", "units": "degrees"}),
    ("so3", "a,b,c,d,e,f,g,h,i\n0,-1,0,1,0,0,0,0,1\n", {"rotation": "matrix"}),
    ("so3 x euclidean 3", "tx,ty,tz,qx,qy,qz,qw\n1,2,3,0,0.6,0,0.8\n", {}),
]


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream))


@pytest.fixture
def reader(spec_for, save):
    """For a run on one file, the function that reads another."""

    def reader(*arguments, **keys):
        spec = spec_for(*arguments, **keys)
        convention = load_datasets(spec)["data"].convention
        return lambda content: read_points(spec, save(content, "more"), "data", convention)

    return reader


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("manifold", "content", "keys"), FILES)
def test_output_is_the_input_again(load, reader, tmp_path, manifold, content, keys, dtype):
    dataset, out = load(content, manifold, **keys), tmp_path / "out.csv"
    write_points(
        out, np.array_split(dataset.points.astype(dtype), len(dataset.points)), dataset.convention
    )
    (header, *rows), (names, *expected) = rows_of(out), csv.reader(content.splitlines())
    assert header == names
    tolerance = 10 * np.finfo(dtype).eps
    np.testing.assert_allclose(
        np.array(rows, float), np.array(expected, float), atol=360 * tolerance
    )
    again = reader(content, manifold, **keys)(out).points
    np.testing.assert_allclose(again, dataset.points, rtol=max(tolerance, 1e-7), atol=tolerance)


@pytest.mark.parametrize(
    ("manifold", "names", "point"),
    [
        ({"kind": "sphere", "dim": 2}, "latitude,longitude", [0.6, 0, -0.8]),
        ({"kind": "torus", "dim": 2}, "angle1,angle2", [6, 1]),
        ({"kind": "hyperbolic", "dim": 1}, "x", [1.25, 0.75]),
        (
            {"kind": "product", "factors": [{"kind": "torus", "dim": 1}] * 2},
            "angle1_1,angle1_2",
            [6, 1],
        ),
    ],
)
def test_a_run_without_files_reads_what_it_writes(tmp_path, manifold, names, point):
    spec = parse_spec(
        {"manifold": manifold, "marginals": {"data": {"kind": "wrapped_normal", "scale": 1}}}
    )
    convention = default_convention(spec.manifold)
    write_points(tmp_path / "out.csv", [np.array([point], float)], convention)
    assert rows_of(tmp_path / "out.csv")[0] == names.split(",")
    again = read_points(spec, tmp_path / "out.csv", "data", convention).points
    np.testing.assert_allclose(again, [point], atol=1e-14)


@pytest.mark.parametrize(
    "content",
    [
        "a,90,0,b\n",
        "latitude,longitude\n0,90\n",
        "Title\nLNG;LAT\n90,0;0\n",
        np.array([[0.0, 1, 0]]),
    ],
)
def test_other_files_of_points(reader, content):
    read = reader("a,20,10,b\n", columns={"latitude": 2, "longitude": 1})
    np.testing.assert_allclose(read(content).points, [[0, 1, 0]], atol=1e-15)


def test_points_are_never_taken_in_a_guessed_order(reader):
    with pytest.raises(InputError, match="header lat,lon"):
        reader("lat,lon\n10,20\n")("10,20\n")
    with pytest.raises(InputError, match="header latitude,longitude"):
        reader("10,20\n", columns={"latitude": 0, "longitude": 1})("1,10,20,5\n")


def test_units_are_the_runs_unless_the_header_differs(reader):
    read = reader("phi,psi\n170,20\n", "torus 2")
    np.testing.assert_allclose(read("psi,phi\n1,2\n").points, np.radians([[2, 1]]))
    np.testing.assert_allclose(read("psi (rad),phi (rad)\n1,2\n").points, [[2, 1]])


def test_every_row_is_kept_in_order_with_its_other_columns(reader, tmp_path):
    content = 'id;lon;lat;=note\n007;10,5;20;=1+1\n008;x;20;-3,5\n009;30;40;Köln, "Dom"\n'
    table = reader(content, where={"id": 9}, drop_bad_rows=True)(content)
    write_table(tmp_path / "out.csv", table, extra={"log_density": np.array([-1.5, -np.inf])})
    assert rows_of(tmp_path / "out.csv") == [
        ["id", "lon", "lat", "'=note", "log_density"],
        ["007", "10,5", "20", "'=1+1", "-1.5"],
        ["008", "x", "20", "-3,5", ""],
        ["009", "30", "40", 'Köln, "Dom"', "-inf"],
    ]


def test_carried_points_replace_the_coordinates_in_the_runs_range(reader, tmp_path):
    table = reader("lat,lon\n0,350\n")("lon,name,lat\n20,a,10\n")
    write_table(tmp_path / "out.csv", table, points=np.array([[0.0, -1, 0]], np.float32))
    assert rows_of(tmp_path / "out.csv") == [
        ["lon", "name", "lat", "start_lon", "start_lat"],
        ["270", "a", "0", "20", "10"],
    ]


@pytest.mark.parametrize(
    ("manifold", "own", "start", "added"),
    [
        ("sphere 2", "lat,lon\n1,2\n", "lat,lon,Start Lat\n1,2,x\n", "start_lat_2,start_lon_2"),
        ("sphere 2", "start_lat,start_lon\n1,2\n", "lat,lon\n1,2\n", "start_lat_2,start_lon_2"),
        ("sphere 2", "lat,lon\n1,2\n", "a_lat,a_lon\n1,2\n", "start_a_lat,start_a_lon"),
        ("euclidean 2", "a,b\n1,2\n", "u,v\n1,2\n", "start_u,start_v"),
        ("euclidean 2", "a,b\n1,2\n", "1,2\n", "start_x,start_y"),
    ],
)
def test_starts_displace_no_column_and_are_not_read_as_the_points(
    load, reader, tmp_path, manifold, own, start, added
):
    read, out = reader(own, manifold), tmp_path / "out.csv"
    table, reserved = read(start), load(own, manifold).convention.names
    write_table(out, table, points=-table.points, reserved=reserved)
    header, row = rows_of(out)
    assert (header[-2:], row[-2:]) == (added.split(","), ["1", "2"])
    carried = read(out)
    np.testing.assert_allclose(carried.points, -table.points)
    write_table(out, carried, points=table.points, reserved=reserved)
    assert len(set(rows_of(out)[0])) == len(header) + 2
    np.testing.assert_allclose(read(out).points, table.points)


def test_formulas_stay_text_and_numbers_stay_numbers():
    for cell in ["=A1", "+cmd|x", "-1+2", "@SUM(A1)", " =1", "\t1"]:
        assert as_text(cell) == "'" + cell
    for cell in ["-1.5", "+2", "-1e-05", "-3,5", "a=b", ""]:
        assert as_text(cell) == cell
