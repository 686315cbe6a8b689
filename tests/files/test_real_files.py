"""Published files, against counts and means that were worked out independently."""

from pathlib import Path

import numpy as np
import pytest

from rdsb.compiler.datasets import load_datasets, read_points
from rdsb.errors import InputError
from rdsb.spec.load import load_spec

SPECS = Path(__file__).resolve().parents[2] / "specs"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("earth/volcano", {"data": {"count": 827, "distinct": 267}}),
        ("earth/earthquake", {"data": {"count": 6120, "distinct": 5447}}),
        ("earth/flood", {"data": {"count": 4875}}),
        ("earth/fire", {"data": {"count": 12809}}),
        ("rna", {"data": {"count": 9478, "read_as": "angles in degrees"}}),
        ("storms", {"data": {"count": 693, "rows": 20778}, "prior": {"count": 693}}),
        (
            "alanine",
            {
                "data": {"count": 5001, "centre": pytest.approx([-106, 109], abs=0.6)},
                "prior": {"count": 5001, "centre": pytest.approx([59, -40], abs=0.6)},
            },
        ),
    ],
)
def test_shipped_specs(shared_data, monkeypatch, name, expected):
    monkeypatch.setenv("RDSB_DATA_DIR", str(shared_data))
    datasets = load_datasets(load_spec(SPECS / f"{name}.toml"))
    assert datasets.keys() == expected.keys()
    for side, facts in expected.items():
        summary = datasets[side].summary()
        assert {key: summary[key] for key in facts} == facts


@pytest.mark.parametrize(
    ("name", "keys", "count", "first"),
    [
        ("usgs_all_month.csv", {}, 11413, [61.992, -149.1053]),
        ("hurdat2_pacific.csv", {}, 23957, [14.5, -144.5]),
        ("Basin.NI.ibtracs_wmo.v03r08.csv", {}, 3707, [8.5, 87]),
        ("D_Bahnhof_2020_alle.csv", {"drop_bad_rows": True}, 6518, [10.0245, 53.5345]),
        ("simplemaps-worldcities-basic.csv", {}, 7322, [34.98300013, 63.13329964]),
        ("fire.csv", {"columns": {"latitude": 0, "longitude": 1}}, 12809, [-25.088, 152.358]),
        ("rna.tsv", {"manifold": "torus 2", "columns": [2, 8]}, 9478, [-69.168933, -167.619661]),
        ("ala2_stateA.COLVAR", {"manifold": "torus 2"}, 5001, [-2.36867, 2.64432]),
    ],
)
def test_samples(shared_data, spec_for, name, keys, count, first):
    spec = spec_for(shared_data / name, **keys)
    dataset = load_datasets(spec)["data"]
    assert len(dataset.points) == count
    np.testing.assert_allclose(dataset.convention.encode(dataset.points[:1]), [first])
    again = read_points(spec, shared_data / name, "data", dataset.convention)
    np.testing.assert_array_equal(again.points, dataset.points)


def test_usgs(shared_data, load):
    month = shared_data / "usgs_all_month.csv"
    assert len(load(month, where={"mag": {"min": 4.5}}).points) == 452
    week = load(shared_data / "usgs_all_week.geojson").summary()
    assert week["count"] == 1513
    assert 30 < week["centre"][0] < 60 and -140 < week["centre"][1] < -110


def test_poses(shared_data, load):
    poses = load(shared_data / "tum_freiburg1_xyz-groundtruth.txt", "so3 x euclidean 3").points
    assert len(poses) == 3000
    first = [0.3986, -0.6132, -0.5962, 0.3311, 1.3563, 0.6305, 1.638]
    np.testing.assert_allclose(poses[0], first, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("D_Bahnhof_2020_alle.csv", {}, "line 6, column 'Breite'"),
        ("simplemaps-worldcities-basic.csv", {"weight": "pop"}, "'-99' is negative.*min = 0"),
        ("usgs_all_month.csv", {"weight": "mag", "where": {"mag": {"max": 9}}}, "negative"),
        ("fire.csv", {}, "which column is the latitude"),
    ],
)
def test_refusals(shared_data, load, name, keys, message):
    with pytest.raises(InputError, match=message):
        load(shared_data / name, **keys)
