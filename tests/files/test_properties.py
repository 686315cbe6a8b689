"""Damaged files give points or an InputError, and nothing else."""

import contextlib
import io
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rdsb.compiler.datasets import load_datasets, read_points
from rdsb.errors import InputError
from rdsb.marginals.files.writing import write_table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SEEDED = settings(
    max_examples=120,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|\"'#-.09eNS([{}]:\0\xff"),
    *(b"nan", b"1e999", b"1e200", b"null", b"[]", b"lat", b"\\ud800", b"\xff\xfe", b"Total"),
]
EDITS = st.lists(
    st.tuples(st.integers(0, 999), st.integers(0, 12), st.sampled_from([b"", *PIECES])), max_size=5
)


def saved(save, *arrays, **named):
    stream = io.BytesIO()
    save(stream, *arrays, **named)
    return stream.getvalue()


FEATURE = {"geometry": {"type": "Point", "coordinates": [10.5, 20, 3]}, "properties": {"w": 1}}
SAMPLES = {
    "csv": (
        b'Title\nid,lat,lon,w\n,deg,deg,\n"a,b",10.5,20,1\nc,30N,40W,2\nc,5,6,"1,000"\n',
        {"weight": "w", "where": {"w": {"min": 0}}, "group_by": "id", "keep": "last"},
    ),
    "positions": (
        b"1,5;2;a\n3;4,25;b\n5;6;c\n",
        {"manifold": "euclidean 2", "columns": [0, 1], "split_by": 2, "drop_bad_rows": True},
    ),
    "colvar": (
        b"#! FIELDS t phi psi\n#! SET max_phi pi\n 0 1.5 2\n 1 -3 0.1\n",
        {"manifold": "torus 2", "drop_bad_rows": True},
    ),
    "matrices": (
        b"0 -1 0 1 0 0 0 0 1 0.5\n1 0 0 0 1 0 0 0 1 0.1\n",
        {"manifold": "so3 x hyperbolic 1", "rotation": "matrix", "drop_bad_rows": True},
    ),
    "geojson": (json.dumps({"features": [FEATURE] * 2}).encode(), {"weight": "w"}),
    "npy": (saved(np.save, np.eye(3)), {}),
    "npz": (saved(np.savez_compressed, lat=[10.0], lon=[20.0]), {}),
}


@pytest.mark.parametrize("sample", SAMPLES)
@SEEDED
@given(edits=EDITS)
def test_damage_never_ends_in_a_traceback(spec_for, tmp_path, sample, edits):
    content, keys = SAMPLES[sample]
    for place, length, piece in edits:
        start = place % (len(content) + 1)
        content = content[:start] + piece + content[start + length :]
    spec = spec_for(content, **keys)
    with contextlib.suppress(InputError):
        dataset = load_datasets(spec)["data"]
        assert np.isfinite(dataset.points).all() and len(dataset.train)
        json.dumps(dataset.summary(), allow_nan=False)
        table = read_points(spec, spec.marginals.data.path, "data", dataset.convention)
        write_table(tmp_path / "out.csv", table, points=table.points)


@SEEDED
@given(
    rows=st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6)), min_size=1, max_size=5),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    header=st.sampled_from(["", "x,y\n", "A title\n\nX (m),Y (m)\n", "# x,y\n"]),
)
def test_numbers_survive_any_separator_and_decimal_mark(load, rows, marks, header):
    text = header + "".join(f"{x:.6f},{y:.6f}\n" for x, y in rows)
    dataset = load(text.translate(str.maketrans(",.", marks)), "euclidean 2")
    np.testing.assert_allclose(dataset.points, rows, atol=1e-6)
