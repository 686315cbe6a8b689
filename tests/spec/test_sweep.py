import re

import pytest

from rdsb import InputError, load_spec, load_sweep


@pytest.fixture
def sweep(base, write):
    return lambda axes: write("sweep.toml", f'extends = "base.toml"\n[sweep]\n{axes}\n')


def test_a_plain_spec_is_one_variant(base):
    assert load_sweep(base) == [("", {}, load_spec(base))]


@pytest.mark.parametrize("key", ['"ipf.method"', "ipf.method"])
def test_every_combination_is_a_run(sweep, key):
    variants = load_sweep(sweep(f'seed = [0, 1]\n{key} = ["implicit", "exact"]'))
    assert [(v.spec.seed, v.spec.ipf.method) for v in variants] == [
        (0, "implicit"),
        (0, "exact"),
        (1, "implicit"),
        (1, "exact"),
    ]
    assert variants[1].label == "seed=0,ipf.method=exact"
    assert variants[1].settings == {"seed": 0, "ipf.method": "exact"}


def test_one_spec_is_not_taken_from_a_sweep(sweep):
    with pytest.raises(InputError, match="sweeps seed"):
        load_spec(sweep("seed = [0, 1]"))


def test_a_later_value_ends_the_sweep_over_its_key(sweep, write):
    path = sweep('seed = [0, 1]\n"time.steps" = [5, 6]')
    assert [(v.spec.seed, v.label) for v in load_sweep(path, ["seed=7"])] == [
        (7, "time.steps=5"),
        (7, "time.steps=6"),
    ]
    child = write("child.toml", 'extends = "sweep.toml"\n[time]\nsteps = 9')
    assert [v.label for v in load_sweep(child)] == ["seed=0", "seed=1"]
    assert load_spec(write("none.toml", 'extends = "sweep.toml"\n[sweep]')).time.steps == 100


def test_a_sweep_can_be_set_on_the_command_line(base):
    assert [v.spec.time.steps for v in load_sweep(base, ["sweep.time.steps=[3, 4]"])] == [3, 4]


def test_swept_tables_and_paths_are_relative_to_the_file(sweep, tmp_path):
    path = sweep('"marginals.data" = [{kind="file", path="a.csv"}, {kind="file", path="b.csv"}]')
    data = [v.spec.marginals.data for v in load_sweep(path, ["marginals.data.split_by=row"])]
    assert [(d.path, d.split_by) for d in data] == [
        (str(tmp_path / name), "row") for name in ("a.csv", "b.csv")
    ]


def test_labels_are_distinct_names_for_folders(sweep):
    titles = ["../../x", "a/b", "a b", "A B", "", "é", "x" * 400, "y" + "x" * 400]
    labels = [v.label for v in load_sweep(sweep(f"title = {titles}"))]
    assert len({label.lower() for label in labels}) == len(titles)
    assert all(re.fullmatch(r"title=[\w.+-]{1,60}", label) for label in labels)


@pytest.mark.parametrize(
    ("axes", "expected"),
    [
        ("seed = 3", "must be a list"),
        ("seed = []", "one or more values"),
        ("seed = [1, 1]", "lists 1 twice"),
        ("sead = [1, 2]", "sweep.toml [sweep]: sead: unknown key; did you mean seed?"),
        ("seed = [1, -2]", "[sweep]: seed: must be at least 0, not -2"),
        ('extends = ["a.toml"]', "cannot be swept"),
        pytest.param(
            "\n".join(f"k{axis} = {list(range(100))}" for axis in range(50)),
            "pass the limit of 1,000",
            id="huge",
        ),
        pytest.param("\n".join(f"k{i} = [1]" for i in range(99)), "limit of 64", id="wide"),
    ],
)
def test_a_wrong_sweep_is_refused(sweep, refusal, axes, expected):
    assert expected in refusal(sweep(axes))


def test_the_mistakes_of_all_runs_come_together_and_once(sweep, refusal):
    message = refusal(sweep('seed = [0, 1]\n"time.steps" = [0, 5, -1]'))
    assert message.startswith("2 mistakes")
    assert "not 0" in message
    assert "not -1" in message
