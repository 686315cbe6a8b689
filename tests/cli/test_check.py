import json

import pytest

SPEC = """\
manifold = { kind = "sphere", dim = 2 }
marginals.data = { kind = "file", path = "places.csv", drop_bad_rows = true }
time.volatility = 0.1
"""


@pytest.fixture
def places(write):
    write("places.csv", "lon,lat\n30,10\n30,20\n30,15\n30,15\n30,x\n")
    return write("places.toml", SPEC)


def test_json_has_the_count_and_centre(cli, places):
    data = json.loads(cli("check", places, "--json").stdout)["marginals"]["data"]
    assert data["count"] == 4
    assert data["centre"] == pytest.approx([15, 30], abs=1e-3)


def test_text_shows_rows_and_noise_in_km(cli, places):
    text = " ".join(cli("check", places).stdout.split())
    for expected in ("kept 4", "dropped bad rows: 1", "duplicates 1", "noise: length 637.1 km"):
        assert expected in text


def test_every_run_of_a_sweep_is_checked(cli, first):
    sweep = ("--set", "sweep.time.volatility=[0.5, 2]")
    runs = json.loads(cli("check", first, *sweep, "--json").stdout)["sweep"]
    assert [run["noise"]["total_variance"] for run in runs] == [0.25, 4]
    assert "time.volatility=0.5" in cli("check", first, *sweep).stdout


def test_a_layout_is_checked_with_its_specs(cli, first, write):
    panel = f'{{ kind = "samples", spec = "{first}" }}'
    layout = write("figures.toml", f"[[figures.one.rows]]\npanels = [{panel}]")
    assert first in cli("check", layout).stdout
    cli("check", layout, "--set", "seed=-1", code=2)


def test_a_plugin_makes_its_names_known(cli, first, write, empty_registry):
    plugin = write("mine.py", "import rdsb\nrdsb.register_network('mine', dict)")
    command = ("check", first, "--set", "network.kind=mine")
    assert "--plugin" in cli(*command, code=2).stderr
    cli(*command, "--plugin", plugin)
    network = json.loads(cli("schema").stdout)["$defs"]["NetworkSpec"]
    assert "mine" in network["properties"]["kind"]["enum"]


def test_diff_shows_only_what_differs(cli, first, write):
    write("other.toml", f'extends = "{first}"\ntime.volatility = 0.30000001')
    assert cli("diff", first, first).stdout == "No differences.\n"
    assert cli("diff", first, "other.toml").stdout.split() == [
        *("spec:", "time.volatility", "0.3", "→", "0.30000001")
    ]
    changes = json.loads(cli("diff", first, "other.toml", "--json").stdout)
    assert changes == {"spec": {"time.volatility": [0.3, 0.30000001]}}
