from types import SimpleNamespace

import pytest

from rdsb import InputError, dump_spec, load_spec, registry
from rdsb.spec.base import kinds_of, models_in
from rdsb.spec.manifolds import ManifoldSpec
from rdsb.spec.marginals import MarginalSpec

pytestmark = pytest.mark.usefixtures("empty_registry")

PLUGIN = "import rdsb\nrdsb.register_marginal('ring', dict)\n"


@pytest.mark.parametrize(
    ("category", "union"), [("manifold", ManifoldSpec), ("marginal", MarginalSpec)]
)
def test_the_reserved_names_are_those_of_the_models(category, union):
    kinds = {kind for model in models_in(union) for kind in kinds_of(model)}
    assert kinds == set(registry.BUILT_IN[category])


def test_registered_names_can_stand_in_a_spec(base, write):
    registry.register_manifold("cone", lambda closed: SimpleNamespace(compact=closed))
    registry.register_marginal("ring", dict)
    registry.register_network("linear", dict)
    settings = [
        'manifold={kind="cone", options={closed=true}}',
        'marginals.data={kind="mixture", components=[{kind="ring", weight=2, options={r=[1]}}]}',
        "network.kind=linear",
    ]
    spec = load_spec(base, settings)
    assert spec.marginals.data.components[0].options == {"r": [1]}
    assert spec.marginals.prior.kind == "uniform"
    assert load_spec(write("dump.toml", dump_spec(spec))) == spec


def test_wrong_options_and_misspelt_names_are_mistakes(base, refusal):
    registry.register_manifold("cone", lambda closed: SimpleNamespace(compact=closed))
    assert 'did you mean "cone"?' in refusal(base, "manifold.kind=cnoe")
    assert "manifold.options do not suit" in refusal(base, "manifold.kind=cone")
    open_cone = 'manifold={kind="cone", options={closed=false}}'
    assert "marginals.prior.mean: is missing" in refusal(base, open_cone)


def test_a_spec_cannot_import_code(base, write, refusal, monkeypatch, tmp_path):
    write("rings.py", PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    for kind in ("rings", "rings.py", "rings:ring"):
        assert "is no marginal" in refusal(base, f"marginals.data.kind={kind}")
    assert registry.names("marginal") == []


@pytest.mark.parametrize(("name", "factory"), [("sphere", dict), ("a b", dict), ("cone", 3)])
def test_a_wrong_registration_is_refused(name, factory):
    with pytest.raises(InputError, match=name):
        registry.register_manifold(name, factory)


def test_a_plugin_file_is_loaded_once_and_remembered(write, tmp_path, monkeypatch, capsys):
    path = write("random.py", PLUGIN + "print('loaded')")
    monkeypatch.chdir(tmp_path)
    registry.load_plugin("random.py")
    registry.load_plugin(str(path))
    assert capsys.readouterr().out == "loaded\n"
    assert registry.lookup("marginal", "ring") is dict
    assert registry.loaded_plugins() == (str(path),)


def test_a_broken_plugin_is_reported_with_its_line(write):
    with pytest.raises(InputError, match=r"bad\.py, line 2: ZeroDivisionError"):
        registry.load_plugin(str(write("bad.py", "x = 0\n1 / x")))
    assert registry.loaded_plugins() == ()


@pytest.mark.parametrize("reference", ["no_such_file.py", "no_such_module"])
def test_a_missing_plugin_is_refused(reference):
    with pytest.raises(InputError, match=reference):
        registry.load_plugin(reference)


def test_installed_plugins_are_found_by_their_entry_point(write, tmp_path, monkeypatch):
    write("installed_rings.py", "import rdsb\ndef add(): rdsb.register_marginal('ring', dict)")
    write("rings-1.dist-info/METADATA", "Name: rings\nVersion: 1\n")
    write("rings-1.dist-info/entry_points.txt", "[rdsb.plugins]\nrings = installed_rings:add\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry._load_entry_points.cache_clear()
    assert registry.names("marginal") == ["ring"]
