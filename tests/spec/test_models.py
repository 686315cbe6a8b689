import subprocess
import sys
import tomllib

import pydantic
import pytest

from rdsb import dump_spec, load_spec, parse_spec

POSES = {"kind": "product", "factors": [{"kind": "so3"}, {"kind": "euclidean", "dim": 3}]}


def spec_of(manifold, data, **tables):
    return parse_spec({"manifold": manifold, "marginals": {"data": data}, **tables})


def test_a_manifold_and_data_make_a_spec(base):
    spec = load_spec(base)
    assert (spec.seed, spec.precision, spec.ipf.method) == (0, "auto", "auto")
    assert (spec.time.horizon, spec.time.steps, spec.time.volatility) == (1.0, 100, "auto")
    assert (spec.marginals.data.part, spec.marginals.prior.kind) == ("positive", "uniform")


def test_a_spec_cannot_be_changed(base):
    with pytest.raises(pydantic.ValidationError):
        load_spec(base).time.steps = 3


@pytest.mark.parametrize(
    ("manifold", "compact", "dimension", "origin"),
    [
        ({"kind": "sphere", "dim": 2}, True, 2, [0, 0, 1]),
        ({"kind": "torus", "dim": 3}, True, 3, [0, 0, 0]),
        ({"kind": "so3"}, True, 3, [1, 0, 0, 0]),
        ({"kind": "euclidean", "dim": 1}, False, 1, [0]),
        ({"kind": "hyperbolic", "dim": 2}, False, 2, [0, 0]),
        (POSES, False, 6, [1, 0, 0, 0, 0, 0, 0]),
    ],
)
def test_defaults_follow_the_manifold(manifold, compact, dimension, origin):
    spec = spec_of(manifold, {"kind": "wrapped_normal"})
    assert (spec.manifold.compact, spec.manifold.dimension) == (compact, dimension)
    assert spec.marginals.data.mean == origin
    expected = {"kind": "wrapped_normal", "mean": origin, "scale": 1}
    expected = expected if manifold["kind"] == "hyperbolic" else {"kind": "auto"}
    assert spec.marginals.prior.model_dump() == ({"kind": "uniform"} if compact else expected)


def test_one_number_is_the_mean_of_every_flat_axis():
    data = {"kind": "mixture", "components": [{"kind": "normal", "mean": 2}]}
    (component,) = spec_of({"kind": "euclidean", "dim": 3}, data).marginals.data.components
    assert (component.mean, component.weight) == ([2, 2, 2], 1)


def test_a_schedule_sets_the_number_of_iterations(base):
    assert load_spec(base, ["ipf.learning_rate=[0.01, 0.001, 0.001]"]).ipf.iterations == 3


@pytest.mark.parametrize(
    "overrides",
    [
        [],
        ['title="a \\"b\\" \\\\ $x$ <i> \\n ü"', "time.finest=[1e-4, 0.1]", "ipf.steps=[5, 6]"],
        ['time.volatility={kind="triangular", squared=[0, 0.05]}', "precision=float64"],
        ['marginals.prior={kind="file", path="a b.csv", where={mag={min=2020-01-01}, type="x"}}'],
        ['marginals.prior={kind="mixture", components=[{kind="uniform", weight=3}]}'],
        ["manifold.kind=euclidean", 'marginals.data={kind="normal", scale=[1, 2]}'],
    ],
)
def test_a_dump_loads_back_equal_from_elsewhere(base, write, overrides):
    spec = load_spec(base, overrides)
    assert load_spec(write("elsewhere/dump.toml", dump_spec(spec))) == spec


def test_a_dump_is_plain_toml_with_the_defaults_written_out():
    data = {"kind": "mixture", "components": [{"kind": "wrapped_normal", "scale": 0.5}]}
    table = tomllib.loads(dump_spec(spec_of({"kind": "torus", "dim": 2}, data)))
    assert table["marginals"] == {
        "data": {
            "kind": "mixture",
            "components": [{"kind": "wrapped_normal", "mean": [0, 0], "scale": 0.5, "weight": 1}],
        },
        "prior": {"kind": "uniform"},
    }
    assert table["time"]["horizon"] == 1


def test_reading_a_spec_imports_no_numerics(base):
    program = "import sys, rdsb; rdsb.load_spec(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program, base], text=True).split()
    assert "pydantic" in modules
    assert not {"jax", "numpy", "matplotlib"} & set(modules)
