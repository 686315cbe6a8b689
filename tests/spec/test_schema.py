import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from rdsb import dump_spec, load_spec, load_sweep
from rdsb.spec.reference import key_reference
from rdsb.spec.schema import json_schema
from rdsb.spec.shipped import shipped_specs, standalone_text

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def validator():
    schema = json_schema()
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_every_key_has_a_description(validator):
    for table in [validator.schema, *validator.schema["$defs"].values()]:
        for name, key in table["properties"].items():
            assert key.get("description") or "const" in key, f"{table['title']}.{name}"


@pytest.mark.parametrize("name", shipped_specs())
def test_a_shipped_spec_is_valid_and_can_be_copied_anywhere(name, validator, write):
    path = shipped_specs()[name]
    validator.validate(tomllib.loads(path.read_text(encoding="utf-8")))
    assert load_sweep(write("copy.toml", standalone_text(name))) == load_sweep(path)


def test_the_schema_accepts_a_dump(base, validator):
    validator.validate(tomllib.loads(dump_spec(load_spec(base))))


@pytest.mark.parametrize(
    "text",
    [
        "ipf.itertions = 3",
        'ipf.method = "sinkorn"',
        'manifold.kind = "spehre"',
        'manifold = { kind = "so3", dim = 3 }',
        "time.steps = 0",
        "time.volatility = -1",
    ],
)
def test_the_schema_finds_mistakes(validator, text):
    assert validator.is_valid({"extends": "base.toml"})
    assert not validator.is_valid({"extends": "base.toml", **tomllib.loads(text)})


def test_the_manual_has_the_current_keys(empty_registry):
    page = (DOCS / "spec.md").read_text(encoding="utf-8")
    assert page[page.index("## Keys") :] == key_reference() + "\n", (
        "replace docs/spec.md from '## Keys' on with the output of `rdsb schema --markdown`"
    )
