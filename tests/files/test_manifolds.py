"""Each manifold's ways of writing a point, against points worked out by hand."""

import zipfile

import numpy as np
import pytest

from rdsb import registry
from rdsb.errors import InputError

HALF = np.sqrt(0.5)
QUARTER_TURN_ABOUT_Z = [HALF, 0, 0, HALF]
COLVAR = "#! FIELDS time phi psi\n#! SET max_phi pi\n#! SET max_psi pi\n 0 -1 2\n"


@pytest.mark.parametrize(
    ("manifold", "content", "keys", "point"),
    [
        ("sphere 2", "lat,lon\n0,90\n", {}, [0, 1, 0]),
        ("sphere 2", "z,y,x\n0.6,0,0.8\n", {}, [0.8, 0, 0.6]),
        ("sphere 3", "0.5 0.5 -0.5 0.5\n", {}, [0.5, 0.5, -0.5, 0.5]),
        ("torus 2", COLVAR, {}, [2 * np.pi - 1, 2]),
        ("torus 2", "ψ (°),φ (°)\n90,-90\n", {}, [1.5 * np.pi, 0.5 * np.pi]),
        ("torus 2", "a,b\n180,-90\n", {}, [np.pi, 1.5 * np.pi]),
        ("torus 1", "a\n1,5\n", {"units": "radians", "columns": ["a"]}, [1.5]),
        ("torus 1", "a\n-1e-20\n", {"units": "radians"}, [0]),
        ("euclidean 2", ",p,q\n0,3.5,4\n", {}, [3.5, 4]),
        ("hyperbolic 2", "0.5,0\n", {}, [5 / 3, 4 / 3, 0]),
        ("hyperbolic 2", "1.25,0,0.75\n", {}, [1.25, 0, 0.75]),
        ("so3", f"qx,qy,qz,qw\n0,0,{-HALF},{-HALF}\n", {}, QUARTER_TURN_ABOUT_Z),
        ("so3", "0,0,0.707,0.707\n", {"rotation": "xyzw"}, QUARTER_TURN_ABOUT_Z),
        ("so3", "0.707,0,0,0.707\n", {"rotation": "wxyz"}, QUARTER_TURN_ABOUT_Z),
        ("so3", "0,0,1,0\n", {"columns": dict(w=3, x=0, y=1, z=2)}, [0, 0, 0, 1]),
        ("so3", f"0,0,{np.pi / 2}\n", {"rotation": "rotation_vector"}, QUARTER_TURN_ABOUT_Z),
        ("so3", "0,-1,0,1,0,0,0,0,1\n", {"rotation": "matrix"}, QUARTER_TURN_ABOUT_Z),
        ("so3", np.array([[[0, -1, 0], [1, 0, 0], [0, 0, 1]]]), {}, QUARTER_TURN_ABOUT_Z),
        # (1 + k)(1 + j)/2 and (1 + j)(1 + k)/2
        ("so3", "90,90,0\n", {"rotation": "intrinsic ZYX"}, [0.5, -0.5, 0.5, 0.5]),
        ("so3", "90,90,0\n", {"rotation": "extrinsic zyx"}, [0.5, 0.5, 0.5, 0.5]),
        ("so3", "roll,pitch,yaw\n0,90,90\n", {"rotation": "intrinsic ZYX"}, [0.5, -0.5, 0.5, 0.5]),
        ("so3 x euclidean 1", "t,x,qx,qy,qz,qw\n9,5,0,0,0,1\n", {}, [1, 0, 0, 0, 5]),
        ("euclidean 1 x sphere 2", "lon,lat,h\n90,0,7\n", {"columns": [2, 0, 1]}, [7, 0, 1, 0]),
        (
            "sphere 2 x euclidean 1",
            "7,90,0\n",
            {"columns": [{"latitude": 2, "longitude": 1}, [0]]},
            [0, 1, 0, 7],
        ),
        ("euclidean 2", np.array([[1, 2]]), {}, [1, 2]),
        ("euclidean 2", {"a": np.array([[1, 2]]), "b": np.zeros(3)}, {"array": "a"}, [1, 2]),
        ("sphere 2", {"lon": np.array([90.0]), "lat": np.array([0.0])}, {}, [0, 1, 0]),
        ("sphere 2", np.array([(90, 0)], [("lon", "f4"), ("lat", "i4")]), {}, [0, 1, 0]),
    ],
)  # fmt: skip
def test_points(load, manifold, content, keys, point):
    np.testing.assert_allclose(load(content, manifold, **keys).points, [point], atol=1e-12)


@pytest.mark.parametrize(
    ("manifold", "content", "keys", "message"),
    [
        ("sphere 2", "x,y,z\n10,20,30\n", {}, "line 2.*length 1"),
        ("torus 2", "phi,psi\n1,2\n", {}, "degrees or in radians"),
        ("torus 2", "phi,psi\n170,2\n", {"units": "radians"}, "no angle in radians"),
        ("torus 2", "phi (deg),psi (rad)\n1,2\n", {}, "one unit"),
        ("torus 2", "time,phi\n1,2\n", {"units": "radians"}, "cannot tell"),
        ("torus 3", COLVAR, {"columns": ["phi", "psi"]}, "a list of 3"),
        ("euclidean 1", "1e300\n", {}, "beyond the limit"),
        ("hyperbolic 2", "0.8,0.8\n", {}, "unit ball"),
        ("hyperbolic 2", "0,0.75,1.25\n", {}, "x0 first"),
        ("so3", "q0,q1,q2,q3\n1,0,0,0\n", {}, "Set `rotation`"),
        ("so3", "a,b,c\n1,0,0\n", {"columns": ["a", "b", "c"]}, "Set `rotation`"),
        ("so3", "x,y,z,w\n1,0,0,0\n", {"columns": [0, 1, 2, 3], "rotation": "wxyz"}, "contradicts"),
        ("so3", "1,0,0,0,1,0,0,0,-1\n", {"rotation": "matrix"}, "not a rotation matrix"),
        ("so3", "1,2,3\n", {"rotation": "intrinsic ZYX"}, "degrees or in radians"),
        ("so3", "1,2,3\n", {"rotation": "ZYX"}, "intrinsic ZYX"),
        (
            "so3",
            "roll,pitch,yaw\n10,20,30\n",
            {"rotation": "intrinsic ZYX", "columns": ["roll", "pitch", "yaw"]},
            "order of the axes",
        ),
        ("hyperbolic 1 x hyperbolic 1", "1,0,0\n", {"columns": [0, 1, 2]}, "each factor"),
        ("euclidean 1", np.array([{}], object), {}, "pickled"),
        ("euclidean 1", np.array([1j]), {}, "real numbers"),
        ("euclidean 1", np.array([1, np.nan]), {}, "row 2"),
        ("euclidean 2", np.zeros((2, 2, 2)), {}, "shape"),
        ("euclidean 2", {"a": np.ones((1, 2)), "b": np.ones(3)}, {}, "array ="),
        ("euclidean 2", {"a": np.ones((1, 2))}, {"array": "b"}, "It holds a"),
    ],
)
def test_refusals(load, manifold, content, keys, message):
    with pytest.raises(InputError, match=message):
        load(content, manifold, **keys)


def test_a_workbook_is_named_as_such(load, tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(InputError, match="Save the sheet as CSV"):
        load(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("manifold", "content", "distinct"),
    [
        ("sphere 2", "lat,lon\n10,180\n10,-180\n90,5\n90,77\n0,0\n-0,360\n0,0.000001\n", 4),
        ("torus 1", "a (deg)\n0\n360\n-180\n180\n-1e-12\n", 2),
        ("so3", "w,x,y,z\n0,.6,.8,0\n0,-.6,-.8,0\n1,0,0,0\n-1,0,0,0\n0,.6,-.8,0\n", 3),
        ("euclidean 2", "1,2\n2,1\n-1,-2\n1,2\n", 3),
    ],
)
def test_duplicates(load, manifold, content, distinct):
    assert load(content, manifold).summary()["distinct"] == distinct


@pytest.mark.parametrize(
    ("manifold", "content", "centre", "spread", "units"),
    [
        ("sphere 2", "lat,lon\n0,169\n0,-171\n", [0, 179], 1111.95, "km"),
        ("torus 1", "a (deg)\n350\n20\n", [5], 15, "degrees"),
        ("euclidean 2", "0,0\n6,8\n", [3, 4], 5, ""),
        ("hyperbolic 1", "0.5\n-0.5\n", [0], np.log(3), ""),
        ("so3", f"w,x,y,z\n{HALF},0,0,{HALF}\n{-HALF},0,0,{HALF}\n1,0,0,0\n1,0,0,0\n",
         [1, 0, 0, 0], 90 * HALF, "degrees"),
    ],
)  # fmt: skip
def test_centre_and_spread(load, manifold, content, centre, spread, units):
    summary = load(content, manifold).summary()
    assert summary["centre"] == pytest.approx(centre, abs=1e-9)
    assert (summary["spread"], summary["spread_units"]) == (pytest.approx(spread, rel=1e-5), units)


def test_a_registered_manifold_judges_its_own_points(load, monkeypatch):
    from rdsb.geometry.sphere import Sphere

    monkeypatch.setitem(registry._factories["manifold"], "ring", lambda: Sphere(1))
    np.testing.assert_allclose(load("0.603,0.804\n", "ring").points, [[0.6, 0.8]], atol=1e-12)
    with pytest.raises(InputError, match="not a point of ring"):
        load("3,4\n", "ring")
