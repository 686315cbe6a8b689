"""Turn what pydantic objects to into one line for each key, with the fix."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rdsb.errors import InputError
from rdsb.spec.base import Key, Model, Table, dotted, kinds_of, models_at, of_kind, value_at
from rdsb.spec.wording import closest, either, shown, unknown_kind

M = TypeVar("M", bound=Model)

_MOST_LISTED = 40
_MOST_EXPLAINED = 400  # Finding a suggestion is slow, and a union objects several times.
_EXPECTED = {
    "int_type": "a whole number",
    "float_type": "a number",
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
    "model_attributes_type": "a table",
}
_BOUNDS = {
    "greater_than": "must be above {gt:g}",
    "greater_than_equal": "must be at least {ge:.10g}",
    "less_than": "must be below {lt:g}",
    "less_than_equal": "must be at most {le:.10g}",
    "finite_number": "must be a finite number",
    "too_short": "needs a length of at least {min_length}",
    "too_long": "needs a length of at most {max_length}",
    "string_too_long": "must have at most {max_length} characters",
}


class Mistake(NamedTuple):
    """What is wrong at a key, and the fix."""

    key: Key
    problem: str


class MistakesError(InputError):
    """One error that lists each distinct mistake on a line."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = list(dict.fromkeys(lines))
        super().__init__(self.lines)

    def __str__(self) -> str:
        if len(self.lines) == 1:
            return self.lines[0]
        count = len(self.lines)
        heading = f"The first {_MOST_LISTED}" if count > _MOST_LISTED else count
        return "\n  ".join([f"{heading} mistakes:", *self.lines[:_MOST_LISTED]])


def refusal(mistakes: Iterable[Mistake], source: Callable[[Key], str]) -> InputError:
    """One error for all the mistakes; `source` names the file or option that gave a key."""
    return MistakesError(
        f"{source(key)}: {dotted(key)}: {problem}" if key else f"{source(key)}: {problem}"
        for key, problem in mistakes
    )


def validate(model: type[M], table: Table, source: str) -> M:
    """`table` as a `model`, or one InputError for all its mistakes."""
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise refusal(explain(error, model, table), lambda key: source) from None


def explain(error: ValidationError, model: type[Model], table: Table) -> list[Mistake]:
    """The mistakes behind `error`, which `model` raised for `table`."""
    by_key: dict[Key, list[ErrorDetails]] = defaultdict(list)
    for details in error.errors(include_url=False)[:_MOST_EXPLAINED]:
        by_key[_key(details, table)].append(details)
    # A union objects once for each member. The member that looked deepest was the one meant.
    entered = {key[:depth] for key in by_key for depth in range(len(key))}
    mistakes = []
    for key, errors in by_key.items():
        specific = [details for details in errors if not _expected(details)]
        if specific:
            mistakes += _specific(key, specific[0], model, table)
        elif key not in entered:
            mistakes.append(Mistake(key, _wrong_type(errors)))
    return mistakes


def _key(details: ErrorDetails, table: Table) -> Key:
    """An error's location without the names of union members, which are no keys."""
    key: Key = ()
    for part in details["loc"]:
        if value_at(table, (*key, part)) is not None:
            key = (*key, part)
    return (*key, details["loc"][-1]) if details["type"] == "missing" else key


def _expected(details: ErrorDetails) -> list[str]:
    if details["type"] == "literal_error":
        choices = re.split(", | or ", details["ctx"]["expected"])
        return [choice.replace("'", '"') for choice in choices]
    return [_EXPECTED[details["type"]]] if details["type"] in _EXPECTED else []


def _wrong_type(errors: list[ErrorDetails]) -> str:
    value = errors[0]["input"]
    choices = [choice for details in errors for choice in _expected(details)]
    problem = f"must be {either(choices)}, not {shown(value)}"
    if match := closest(value, [choice.strip('"') for choice in choices if choice[0] == '"']):
        return f"{problem}; did you mean {shown(match)}?"
    if isinstance(value, float) and value.is_integer() and _EXPECTED["int_type"] in choices:
        return f"{problem}; write {value:.0f}"
    if isinstance(value, str) and re.fullmatch(r"true|false|-?\d+(\.\d+)?(e-?\d+)?", value):
        return f"{problem}; leave out the quotes"
    return problem


def _specific(key: Key, details: ErrorDetails, root: type[Model], table: Table) -> list[Mistake]:
    value, context = details["input"], details.get("ctx", {})
    match details["type"]:
        case "extra_forbidden":
            problem = _unknown_key(key, root, table)
        case "missing":
            return _missing(key, root, table)
        case "unknown_kind" if not isinstance(value, dict):
            problem = f'must be a table such as {{ kind = "…" }}, not {shown(value)}'
        case "unknown_kind":
            return [_bad_kind(key, value, context["category"], root, table)]
        case "value_error":
            problem = str(context["error"])
        case bound if bound in _BOUNDS:
            problem = f"{_BOUNDS[bound].format(**context)}, not {shown(value)}"
        case _:
            problem = f"{details['msg']}; it is {shown(value)}"
    return [Mistake(key, problem)]


def _bad_kind(key: Key, value: Table, category: Any, root: type[Model], table: Table) -> Mistake:
    kinds = [kind for model in models_at(root, table, key) for kind in kinds_of(model)]
    return Mistake((*key, "kind"), unknown_kind(value.get("kind"), kinds, category))


def _fields_beside(key: Key, root: type[Model], table: Table) -> Table:
    models = of_kind(models_at(root, table, key[:-1]), value_at(table, key[:-1]))
    return {f.alias or name: f for model in models for name, f in model.model_fields.items()}


def _unknown_key(key: Key, root: type[Model], table: Table) -> str:
    known = list(_fields_beside(key, root, table))
    homes = [home for home in _homes(str(key[-1]), root, table) if home != key]
    if not homes and (match := closest(key[-1], known)):
        return f"unknown key; did you mean {match}?"
    if homes:
        tables = (
            f"in [{dotted(home[:-1])}]" if home[:-1] else "above all tables" for home in homes
        )
        return f"unknown key here; it belongs {either(tables)}"
    return f"unknown key; remove it, or use {either(known)}" if known else "unknown key; remove it"


def _homes(name: str, root: type[Model], table: Table) -> list[Key]:
    """Where a key of this name is at home, at the top or one table down."""
    places: list[Key] = [(name,), *((section, name) for section in root.model_fields)]
    return [place for place in places if name in _fields_beside(place, root, table)]


def _missing(key: Key, root: type[Model], table: Table) -> list[Mistake]:
    fields = _fields_beside(key, root, table)
    unknown = [name for name in value_at(table, key[:-1]) or () if name not in fields]
    if any(closest(name, fields) == key[-1] for name in unknown[:_MOST_LISTED]):
        return []  # It is there but misspelt, and is reported as that.
    description = getattr(fields.get(str(key[-1])), "description", None)
    return [Mistake(key, f"is missing; add it. {description or ''}".strip())]
