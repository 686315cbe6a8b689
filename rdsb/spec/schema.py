"""The JSON Schema of spec files, with which editors complete and check them."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from rdsb import registry
from rdsb.spec.base import Table
from rdsb.spec.models import Spec

_REGISTERED: dict[str, registry.Category] = {
    "RegisteredManifold": "manifold",
    "RegisteredMarginal": "marginal",
    "_Registered": "marginal",
}
_FILE_KEYS = {
    "extends": {
        "type": "string",
        "description": "A spec to inherit from, relative to this file.",
    },
    "sweep": {
        "type": "object",
        "description": "Dotted keys, each with a list of values; every combination is a run.",
        "additionalProperties": {"type": ["array", "object"]},
    },
}


class _TomlSchema(GenerateJsonSchema):
    """TOML has no null, and a table that `extends` completes may lack any key."""

    def nullable_schema(self, schema: Any) -> Table:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Table:
        generated = super().default_schema(schema)
        if generated.get("default") in (None, []):
            generated.pop("default", None)
        return generated

    def tagged_union_schema(self, schema: Any) -> Table:
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}

    def field_is_required(self, field: Any, total: bool) -> bool:
        return False

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> Table:
    """The schema of one file. It knows the names registered so far, but no cross-key rule."""
    schema = Spec.model_json_schema(schema_generator=_TomlSchema)
    tables = schema["$defs"]
    for name, category in _REGISTERED.items():
        names = registry.names(category)
        allowed: Table = {"enum": names} if names else {"not": {}}
        tables[name]["properties"]["kind"] |= allowed
    tables["NetworkSpec"]["properties"]["kind"]["enum"] = [
        *registry.BUILT_IN["network"],
        *registry.names("network"),
    ]
    return {
        "$schema": _TomlSchema.schema_dialect,
        **schema,
        "title": "rdsb spec",
        "properties": {**schema["properties"], **_FILE_KEYS},
        "anyOf": [{"required": ["manifold", "marginals"]}, {"required": ["extends"]}],
    }
