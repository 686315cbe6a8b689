"""`extends` and `--set`."""

import pytest

from rdsb import load_spec
from rdsb.spec import limits

FILE = 'extends = "../base.toml"\n[marginals.data]\nkind = "file"\npath = "points.csv"\n'
MIXTURE = 'marginals.prior={kind="mixture", components=[{kind="uniform"}, {kind="uniform"}]}'


def test_a_child_changes_only_the_keys_it_names(base, write):
    child = write("child.toml", 'extends = "base.toml"\n[marginals.data]\ndegree = 6\n')
    data = load_spec(child).marginals.data
    assert (data.degree, data.order) == (6, 2)


def test_a_table_of_another_kind_is_replaced(base, write):
    child = write("child.toml", 'extends = "base.toml"\n[marginals.data]\nkind = "uniform"\n')
    assert load_spec(child).marginals.data.model_dump() == {"kind": "uniform"}


def test_a_path_is_relative_to_what_says_it(base, write, tmp_path, monkeypatch):
    write("a/file.toml", FILE)
    child = write(
        "b/c/child.toml", 'extends = "../../a/file.toml"\nmarginals.data.split_by = "row"'
    )
    monkeypatch.chdir(tmp_path / "b")
    assert load_spec("c/child.toml").marginals.data.path == str(tmp_path / "a/points.csv")
    overridden = load_spec(child, ["marginals.data.path=../b/mine.csv"])
    assert overridden.marginals.data.path == str(tmp_path / "b/mine.csv")


def test_a_path_and_a_url_replace_each_other(base, write, tmp_path):
    write("a/file.toml", FILE)
    address = f'url = "https://example.org/a.csv"\nsha256 = "{"0" * 64}"'
    child = write("child.toml", f'extends = "a/file.toml"\n[marginals.data]\n{address}')
    assert load_spec(child).marginals.data.path is None
    local = load_spec(child, [f"marginals.data.path={tmp_path / 'b.csv'}"]).marginals.data
    assert (local.path, local.url, local.sha256) == (str(tmp_path / "b.csv"), None, None)


def test_a_cycle_is_refused(write, refusal):
    write("b.toml", 'extends = "./a.toml"')
    assert "a.toml → b.toml → a.toml" in refusal(write("a.toml", 'extends = "b.toml"'))


def test_the_depth_of_extends_is_limited(base, write, refusal):
    chain = [base]
    for depth in range(limits.EXTENDS_DEPTH + 1):
        chain.append(write(f"{depth}.toml", f'extends = "{chain[-1].name}"'))
    assert load_spec(chain[-2]) == load_spec(base)
    assert "deeper than the limit" in refusal(chain[-1])


@pytest.mark.parametrize(
    ("value", "expected"), [('"none.toml"', "there is no file"), ('["a"]', "path of one spec")]
)
def test_a_wrong_base_is_refused(write, refusal, value, expected):
    assert expected in refusal(write("a.toml", f"extends = {value}"))


@pytest.mark.parametrize(
    ("text", "title"),
    [("a b", "a b"), ("a=b", "a=b"), ('"12"', "12"), (r"C:\x", r"C:\x"), ("run #2", "run #2")],
)
def test_bare_words_are_text(base, text, title):
    assert load_spec(base, [f"title={text}"]).title == title


def test_a_value_cannot_set_a_second_key(base, refusal):
    assert "seed: must be a whole number" in refusal(base, "seed=1\ntitle='x'")


def test_the_last_setting_wins(base):
    assert load_spec(base, ["seed=1", "seed = 2"]).seed == 2


@pytest.mark.parametrize("key", ["components.1.weight", "components[1].weight"])
def test_numbers_index_lists(base, key):
    prior = load_spec(base, [MIXTURE, f"marginals.prior.{key}=3"]).marginals.prior
    assert [component.weight for component in prior.components] == [1, 3]


def test_a_number_can_become_a_table_key_by_key(base):
    settings = [
        "time.volatility=0.3",
        "time.volatility.kind=linear",
        "time.volatility.squared=[1,2]",
    ]
    assert load_spec(base, settings).time.volatility.squared == [1, 2]


def test_setting_a_kind_keeps_what_the_new_kind_also_has(base):
    spec = load_spec(base, ["manifold.kind=torus", "marginals.data.kind=uniform"])
    assert spec.manifold.model_dump() == {"kind": "torus", "dim": 2}
    settings = ["network.kind=mlp", "network.width=7", "network.kind=multiresolution"]
    assert load_spec(base, settings).network.width == 7


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("seed", "write KEY=VALUE"),
        ("seed=", "write KEY=VALUE"),
        ("a..b=1", "is no key"),
        ("ipf.steps=[1, 2", "is not a TOML value"),
        ("marginals.prior.components.2.weight=1", "is a list of length 2"),
        ("marginals.prior.components.weight=1", "is a list of length 2"),
        ("ipf.steps.0=1", "ipf.steps is no list"),
        ("extends=a.toml", "only be written in a spec file"),
    ],
)
def test_a_wrong_setting_is_refused(base, refusal, setting, expected):
    assert expected in refusal(base, MIXTURE, setting)
