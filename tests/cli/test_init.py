import os
import re
from pathlib import Path

import pytest

from rdsb import load_spec, load_sweep
from rdsb.spec.shipped import shipped_specs

PLACES = "name,lon,lat\n" + "".join(f"p{i},{20 + i},{10 - i}\n" for i in range(9))
POINTS = '{"type": "MultiPoint", "coordinates": [[1, 2], [3, 4], [5, 6]]}'
COLVAR = "#! FIELDS time phi psi chi1 energy\n" + "".join(
    f"#! SET min_{name} -pi\n#! SET max_{name} pi\n" for name in ("phi", "psi", "chi1")
)
COLVAR += "".join(f" {i}.0 0.{i} -1.{i} 2.{i} 7.5\n" for i in range(9))
QUATERNIONS = "tx,ty,tz,qx,qy,qz,qw\n1,2,3,0,0,0,1\n1,2,3,0,0.6,0,0.8\n1,2,3,1,0,0,0\n"
UNNAMED = "a,b\n0.1,0.2\n0.3,0.5\n0.2,0.1\n"


def test_the_starters_suggestions_work_once_uncommented(cli, first, write):
    write("a.csv", PLACES)
    cli("init", "mine.toml", "--data", "a.csv")
    for name in (first, "mine.toml"):
        text = re.sub(r'^# (\[|[\w"]+ = )', r"\1", Path(name).read_text(), flags=re.MULTILINE)
        assert [variant.spec.seed for variant in load_sweep(write("all.toml", text))] == [0, 1, 2]


def test_nothing_is_overwritten(cli, write, tmp_path):
    path = write("mine.toml", "precious")
    assert "never overwrites" in cli("init", path, code=2).stderr
    assert path.read_text() == "precious"
    (tmp_path / "link.toml").symlink_to("elsewhere.toml")
    cli("init", "link.toml", code=2)
    assert not (tmp_path / "elsewhere.toml").exists()


def test_shipped_specs_are_listed_and_copied(cli):
    assert set(shipped_specs()) <= set(cli("init", "--list").stdout.split())
    cli("init", "new/copy.toml", "--from", "sphere_harmonics")
    assert load_spec("new/copy.toml") == load_spec(shipped_specs()["sphere_harmonics"])
    misspelt = cli("init", "b.toml", "--from", "sphere_harmonic", code=2)
    assert "did you mean sphere_harmonics?" in misspelt.stderr


@pytest.mark.parametrize(
    ("content", "options", "kind", "dimension", "columns"),
    [
        (PLACES, "", "sphere", 2, None),
        (PLACES, "--columns lon,lat", "sphere", 2, ["lon", "lat"]),
        (POINTS, "", "sphere", 2, None),
        (COLVAR, "", "torus", 2, None),
        (COLVAR, "--columns phi,psi,chi1", "torus", 3, ["phi", "psi", "chi1"]),
        (QUATERNIONS, "", "so3", 3, None),
        (
            QUATERNIONS,
            "--columns tx,ty,tz --manifold euclidean",
            "euclidean",
            3,
            ["tx", "ty", "tz"],
        ),
        (UNNAMED, "--manifold hyperbolic", "hyperbolic", 2, None),
        (UNNAMED, "--manifold torus --set marginals.data.units=radians", "torus", 2, None),
        (UNNAMED, "--columns 1,0 --manifold sphere", "sphere", 2, {"latitude": 1, "longitude": 0}),
    ],
    ids=range(10),
)
def test_a_spec_is_fitted_to_a_file(cli, write, content, options, kind, dimension, columns):
    path = write("points", content)
    cli("init", "mine.toml", "--data", "points", *options.split())
    spec = load_spec("mine.toml")
    assert (spec.manifold.kind, spec.manifold.dimension) == (kind, dimension)
    assert (spec.marginals.data.path, spec.marginals.data.columns) == (str(path), columns)


def test_a_second_file_is_the_prior_and_the_folder_can_move(cli, write, tmp_path):
    names = ['it\'s "a" \\ $x #1.csv', "~\n[ipf].csv"]
    for name in names:
        write(f"old/{name}", PLACES)
    cli("init", "old/specs/a.toml", *(f"--data=old/{name}" for name in names))
    os.rename("old", "new")
    marginals = load_spec("new/specs/a.toml").marginals
    assert [marginals.data.path, marginals.prior.path] == [str(tmp_path / "new" / n) for n in names]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (UNNAMED, "", "Give --columns and --manifold"),
        ("x,y,z\n1,0,0\n0,1,0\n", "", "Give --columns and --manifold"),
        (UNNAMED, "--manifold sphere", "which column is the latitude"),
        (COLVAR, "--columns phi,energy", "--manifold"),
        (COLVAR, "--columns phi,pssi", "Did you mean 'psi'?"),
        (PLACES + "bad,1,x\n", "", "drop_bad_rows"),
        (PLACES, "--from sphere_harmonics", "Give --from, or --data"),
    ],
    ids=range(7),
)
def test_no_spec_is_written_on_a_guess(cli, write, content, options, message):
    write("points", content)
    assert message in cli("init", "a.toml", "--data", "points", *options.split(), code=2).stderr
    assert os.listdir() == ["points"]
