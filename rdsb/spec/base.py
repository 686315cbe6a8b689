"""The base of every table in a spec, and the value types that tables share."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field

from rdsb import registry
from rdsb.spec import limits

Table = dict[str, Any]
Key = tuple[str | int, ...]

Auto = Literal["auto"]
Number = Annotated[float, Field(ge=-limits.LARGEST, le=limits.LARGEST)]
Positive = Annotated[float, Field(ge=limits.SMALLEST, le=limits.LARGEST)]

REGISTERED = "<registered>"


class Model(BaseModel):
    """A table of a spec: no unknown key, no coercion, no nan or inf, and no change once read."""

    model_config = ConfigDict(
        strict=True, frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )


def _plain(options: Table) -> Table:
    try:
        json.dumps(options, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError(
            "holds a date, nan or inf; use only text, finite numbers, true, false, lists and tables"
        ) from None
    return options


Options = Annotated[Table, AfterValidator(_plain)]


def by_kind(category: registry.Category) -> Discriminator:
    """Choose among models by `kind`. Each is tagged "<its kind>", or REGISTERED.

    The brackets keep a tag apart from the keys beside it in an error's location.
    """

    def tag(value: Any) -> str | None:
        kind = value.get("kind") if isinstance(value, dict) else getattr(value, "kind", None)
        if kind in registry.BUILT_IN[category]:
            return f"<{kind}>"
        return REGISTERED if kind in registry.names(category) else None

    return Discriminator(
        tag,
        custom_error_type="unknown_kind",
        custom_error_message="needs a known `kind`",
        custom_error_context={"category": category},
    )


def models_in(annotation: Any) -> Iterator[type[Model]]:
    """The models that a field's type admits, directly or as members of lists and unions."""
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def kinds_of(model: type[Model]) -> tuple[str, ...]:
    """The fixed values of a model's `kind`; none for a model that takes registered names."""
    field = model.model_fields.get("kind")
    return get_args(field.annotation) if field else ()


def models_at(root: type[Model], table: Table, key: Key) -> list[type[Model]]:
    """The models that may stand at `key`, given the kinds of the tables that lead there."""
    models = [root]
    for depth, part in enumerate(key):
        if isinstance(part, str):
            fields = [m.model_fields for m in of_kind(models, value_at(table, key[:depth]))]
            models = [m for f in fields if part in f for m in models_in(f[part].annotation)]
    return models


def of_kind(models: list[type[Model]], table: Any) -> list[type[Model]]:
    """Those of `models` that the table's `kind` selects, or all where it selects none."""
    kind = table.get("kind") if isinstance(table, dict) else None
    fixed = [model for model in models if kind in kinds_of(model)]
    return fixed or [model for model in models if not kinds_of(model)] or models


def value_at(value: Any, key: Key) -> Any:
    """The value under `key` in nested tables and lists, or None, which TOML cannot hold."""
    for part in key:
        if isinstance(value, dict):
            value = value.get(part)
        elif isinstance(value, list) and isinstance(part, int) and part < len(value):
            value = value[part]
        else:
            return None
    return value


def dotted(key: Key) -> str:
    """A key as it is written after `--set`."""
    return ".".join(map(str, key))
