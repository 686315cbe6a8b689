"""The reference of all keys as Markdown, made from the models so that it cannot go stale."""

import inspect
from collections.abc import Iterator
from typing import Any

from pydantic.fields import FieldInfo

from rdsb.spec import limits
from rdsb.spec.base import Model, Table, kinds_of, models_in
from rdsb.spec.marginals import Weighted
from rdsb.spec.models import Spec
from rdsb.spec.schema import json_schema
from rdsb.spec.wording import shown

_TYPES = {"integer": "integer", "number": "number", "string": "text", "boolean": "boolean"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_LIMITS = {
    "Bytes of a spec file, and of the spec with its defaults written out": limits.SPEC_BYTES,
    "Nesting of tables and lists": limits.NESTING,
    "Files in a chain of `extends`, below the first": limits.EXTENDS_DEPTH,
    "Keys in a sweep": limits.SWEEP_KEYS,
    "Runs in a sweep": limits.SWEEP_RUNS,
    "Dimension of the manifold, products included": limits.DIMENSION,
    'Dimension for a `"learned"` smoothing': limits.LEARNED_DIMENSION,
    "Factors of a product": limits.FACTORS,
    "Components of a mixture, those of inner mixtures included": limits.COMPONENTS,
    "Size of a coordinate, length, time or volatility": limits.LARGEST,
    "Smallest length, time or volatility": limits.SMALLEST,
}


def key_reference() -> str:
    """A table of keys for each table of a spec, and the limits."""
    schema = json_schema()
    schemas = {**schema["$defs"], Spec.__name__: schema}
    lines = ["## Keys"]
    for place, model in _tables("", Spec, set()):
        lines += _section(place, model, schemas)
    lines += ["", "## Limits", "", "| what | limit |", "|---|---|"]
    lines += [f"| {what} | {_number(limit)} |" for what, limit in _LIMITS.items()]
    return "\n".join(lines)


def _tables(place: str, model: type[Model], seen: set[type]) -> Iterator[tuple[str, type[Model]]]:
    """Each model once, at the first place that takes it."""
    seen.add(model)
    yield place, model
    for name, field in model.model_fields.items():
        inner = list(dict.fromkeys(models_in(field.annotation)))
        if inner and all(issubclass(each, Weighted) for each in inner):
            inner = [Weighted]
        fresh = [each for each in inner if each not in seen]
        seen.update(fresh)
        for each in fresh:
            yield from _tables(f"{place}.{name}".lstrip("."), each, seen)


def _section(place: str, model: type[Model], schemas: Table) -> list[str]:
    place = place.replace("marginals.data", "marginals.*")
    heading = f"`[{place}]`" if place else "Top level"
    fields = dict(model.model_fields)
    if len(kinds_of(model)) == 1:
        heading += f" `kind = {shown(fields.pop('kind').default)}`"
    elif model.__name__.startswith("Registered"):
        heading += " of a registered kind"
    # A component's own keys stand in the schema of each of its kinds.
    source = model.__subclasses__()[0] if model is Weighted else model
    properties = schemas[source.__name__]["properties"]
    rows = [
        f"| `{name}` | {_type(properties[name])} | {_default(field, properties[name])} "
        f"| {field.description} |"
        for name, field in fields.items()
    ]
    table = ["", "| key | type | default | meaning |", "|---|---|---|---|", *rows] if rows else []
    return ["", f"### {heading}", "", inspect.getdoc(model) or "", *table]


def _default(field: FieldInfo, schema: Table) -> str:
    if field.is_required():
        return "required"
    default = schema.get("default", {})
    return "" if isinstance(default, dict) else f"`{shown(default)}`"


def _type(schema: Table) -> str:
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(" or ".join(map(_type, schema["anyOf"])).split(" or ")))
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return ", ".join(f"`{shown(choice)}`" for choice in choices)
    if schema.get("type") == "array":
        fixed = schema.get("minItems") if schema.get("minItems") == schema.get("maxItems") else None
        return f"list of {fixed}" if fixed else "list"
    if schema.get("type") not in _TYPES:
        return "table"
    bounds = [_bound(sign, schema[name]) for name, sign in _BOUNDS.items() if name in schema]
    return f"{_TYPES[schema['type']]} {', '.join(filter(None, bounds))}".strip()


def _bound(sign: str, value: Any) -> str:
    if abs(value) == limits.LARGEST:
        return ""
    return "> 0" if value == limits.SMALLEST else f"{sign} {_number(value)}"


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:g}"
