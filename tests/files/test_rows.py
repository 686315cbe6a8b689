"""Filters, weights, groups and splits."""

import numpy as np
import pytest

from rdsb.errors import InputError
from rdsb.marginals.files.dataset import Dataset

EVENTS = """x,mag,type,storm,time
0,4.5,quake,A,2020-01-01T00:00Z
1,NA,Quake,B,2020-01-02T00:00Z
2,-1,blast,A,2020-01-02T23:00-05:00
3,6,quake,B,
4,0,slide,A,2020-01-05
"""


def parts(dataset):
    return dataset.train, dataset.validation, dataset.test


@pytest.mark.parametrize(
    ("keys", "kept"),
    [
        ({"where": {"mag": {"min": 4.5}}}, [0, 3]),
        ({"where": {"mag": {"above": -1, "below": 6}}}, [0, 4]),
        ({"where": {"1": {"max": 0}}}, [2, 4]),
        ({"where": {"mag": 6.0}}, [3]),
        ({"where": {"TYPE": "quake"}}, [0, 1, 3]),
        ({"where": {"type": ["blast", "slide"], "mag": {"none_of": 0}}}, [2]),
        ({"where": {"time": {"min": "2020-01-03"}}}, [2, 4]),
        ({"group_by": "storm", "keep": "first"}, [0, 1]),
        ({"group_by": ["storm"], "keep": "last"}, [3, 4]),
        ({"group_by": ["storm"], "keep": "last", "where": {"type": "quake"}}, [0, 3]),
        ({"weight": "mag", "where": {"mag": {"min": 0}}}, [0, 3]),
        ({"weight": "mag", "drop_bad_rows": True}, [0, 3]),
    ],
)
def test_selection(load, keys, kept):
    dataset = load(EVENTS, "euclidean 1", **keys)
    assert dataset.points[:, 0].tolist() == kept
    assert dataset.summary()["rows"] == 5


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"where": {"type": "flood"}}, "no row is left.*where.type: 5"),
        ({"where": {"type": {"min": 1}}}, "line 2, column 'type'"),
        ({"where": {"mag": {"min": "2020-01-01"}}}, "not an ISO date"),
        ({"where": {"mag": {"min": "4.5"}}}, "without quotes"),
        ({"where": {"mag": {}}}, "give one of"),
        ({"where": "mag > 4"}, "expected a table"),
        ({"weight": "mag", "where": {"storm": "A"}}, "line 4.*negative.*min = 0"),
        ({"keep": "first"}, "go together"),
        ({"group_by": "time", "keep": "first"}, "line 5.*no group"),
        ({"split": [0.5, 0.2, 0.2]}, "add up to 1"),
        ({"split": [0, 0.5, 0.5]}, "above 0"),
        ({"split_by": "rows"}, "`split_by` names 'rows'"),
        ({"sha256": "0" * 64}, "its sha256 is"),
        ({"url": "file:///points.csv"}, "http"),
    ],
)
def test_refusals(load, keys, message):
    with pytest.raises(InputError, match=message):
        load(EVENTS, "euclidean 1", **keys)


def test_a_filter_spares_the_rows_that_it_leaves_out(load):
    assert len(load("x,ok\n1,yes\nbroken,no\n", "euclidean 1", where={"ok": "yes"}).points) == 1


def test_weights_move_the_centre(load):
    dataset = load("x,w\n0,1e308\n4,1e308\n8,0\n4,1e308\n4,1e308\n", "euclidean 1", weight="w")
    assert dataset.weights.tolist() == [1, 1, 1, 1]
    assert load("x,w\n0,1\n4,3\n", "euclidean 1", weight="w").summary()["centre"] == [3]


@pytest.mark.parametrize(
    ("split", "sizes"),
    [([0.8, 0.1, 0.1], [800, 100, 100]), ([0.7, 0, 0.3], [700, 0, 300]), ([1, 0, 0], [1000, 0, 0])],
)
def test_a_split_by_row_is_exact(load, split, sizes):
    dataset = load(np.zeros(1000), "euclidean 1", split=split, split_by="row")
    assert [len(part) for part in parts(dataset)] == sizes
    assert sorted(np.concatenate(parts(dataset))) == list(range(1000))


@pytest.mark.parametrize(("split_by", "column"), [("location", 0), (1, 1)])
def test_groups_stay_together(load, split_by, column):
    table = np.random.default_rng(0).integers(100, size=(1000, 2))
    dataset = load(table, "euclidean 1", columns=[0], split_by=split_by)
    assert sum(len(set(table[part, column])) for part in parts(dataset)) == 100
    assert [len(part) for part in parts(dataset)] == pytest.approx([800, 100, 100], abs=20)


def test_the_split_follows_the_seed_and_not_the_order_of_rows(load):
    def held_out(values, seed):
        dataset = load(values, "euclidean 1", seed=seed)
        return set(dataset.points[dataset.test, 0])

    values = np.arange(200)
    assert held_out(values, 0) == held_out(values[::-1], 0) != held_out(values, 1)


@pytest.mark.parametrize("sizes", [[1, 0, 0], [1, 1, 0], [1, 1, 1], [2, 1, 1]])
def test_tiny_files_serve_training_first(load, sizes):
    assert [len(part) for part in parts(load(np.arange(sum(sizes)), "euclidean 1"))] == sizes


def test_a_saved_dataset_comes_back(load, tmp_path):
    dataset = load("lon,lat\n350,10\n20,30\nx,1\n", drop_bad_rows=True)
    dataset.save(tmp_path / "data.npz")
    again = Dataset.load(tmp_path / "data.npz")
    assert (again.summary(), again.convention) == (dataset.summary(), dataset.convention)
    (tmp_path / "data.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match="damaged"):
        Dataset.load(tmp_path / "data.npz")
