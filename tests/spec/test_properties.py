"""Whatever it is given, the reader returns specs that round-trip or raises an InputError."""

import copy
import random
import tomllib
from datetime import date, time

import pytest
import tomli_w

from rdsb import InputError, dump_spec, load_spec, load_sweep
from rdsb.spec.base import dotted, value_at
from rdsb.spec.identity import fingerprint

TEXT = """\
title = "t"
manifold = { kind = "product", factors = [{ kind = "so3" }, { kind = "euclidean", dim = 1 }] }
marginals.data = { kind = "file", path = "a.csv", where = { m = { min = 1 } }, columns = [0] }
marginals.prior = { kind = "mixture", components = [{ kind = "wrapped_normal", weight = 2 }] }
time.volatility = { kind = "linear", squared = [0.1, 0.2] }
ipf.steps = [1, 2]
"""
VALUES = [
    *(0, 1, -1, 2, 2**63 - 1, 0.5, 1e308, 5e-324, float("nan"), float("-inf"), True),
    *("", "auto", "file", "sphere", "normal", "mixture", "a\0b", "~nobody/a", "é\n", "x" * 5000),
    *("http://[", date(2020, 1, 1), time(1, 2), [], [[]], [0, 0], [1, "a"], [{}], [{"kind": 1}]),
    *({}, {"kind": []}, {"kind": {}}, {"kind": "uniform"}, {"kind": "file"}, {"": {"": 1}}),
    *({"seed": [0, 1]}, {"kind": "torus", "dim": 2}, {"0": [1]}, {"kind": "mixture"}),
]
NAMES = ["kind", "path", "url", "mean", "extends", "sweep", "format", "options", "0", "", "<file>"]


def keys_of(value, key=()):
    items = value.items() if isinstance(value, dict) else []
    for name, item in enumerate(value) if isinstance(value, list) else items:
        yield (*key, name)
        yield from keys_of(item, (*key, name))


@pytest.fixture
def table(write):
    return tomllib.loads(dump_spec(load_spec(write("full.toml", TEXT))))


@pytest.fixture
def accepts(write):
    def accepts(content, overrides=()):
        try:
            variants = load_sweep(write("fuzzed.toml", content), overrides)
        except InputError as error:
            assert "fuzzed.toml" in str(error) or "--set" in str(error)
            return False
        for _, _, spec in variants:
            again = load_spec(write("again.toml", dump_spec(spec)))
            digests = {"data": "0", "prior": "0"}
            assert again == spec
            assert fingerprint(again, digests) == fingerprint(spec, digests)
        return True

    return accepts


def test_any_value_at_any_key(table, accepts):
    chance, outcomes = random.Random(0), set()
    for _ in range(500):
        changed = copy.deepcopy(table)
        for _ in range(chance.randint(1, 2)):
            *place, name = chance.choice(list(keys_of(changed)))
            parent = value_at(changed, place)
            if isinstance(parent, dict) and chance.random() < 0.3:
                name = chance.choice(NAMES)
            elif chance.random() < 0.2:
                del parent[name]
                continue
            parent[name] = copy.deepcopy(chance.choice(VALUES))
        outcomes.add(accepts(tomli_w.dumps(changed)))
    assert outcomes == {True, False}


def test_any_setting(table, accepts):
    chance, keys, outcomes = random.Random(1), list(keys_of(table)), set()

    def setting():
        key = chance.choice([(), (), (), ("sweep",)]) + chance.choice(keys)
        key = chance.choice([key, key, (*key[:-1], chance.choice(NAMES)), (*key, "kind")])
        text = tomli_w.dumps({"v": [chance.choice(VALUES)]})
        inline = text.removeprefix("v = [").strip().removesuffix("]").strip().removesuffix(",")
        return (
            f"{dotted(key)}={chance.choice([inline, inline, f'[{inline}]', 'word', chr(0xDC80)])}"
        )

    for _ in range(500):
        outcomes.add(accepts(TEXT, [setting() for _ in range(chance.randint(1, 2))]))
    assert outcomes == {True, False}


def test_any_damage_to_the_bytes(accepts):
    chance, outcomes = random.Random(2), set()
    for _ in range(500):
        content = bytearray(TEXT.encode())
        at = chance.randrange(len(content))
        content[at : at + chance.choice([0, 1, 9, 999])] = chance.randbytes(chance.randint(0, 1))
        outcomes.add(accepts(bytes(content)))
    assert outcomes == {True, False}
