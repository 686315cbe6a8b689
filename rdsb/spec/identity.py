"""What makes two runs the same experiment, and how two differ."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rdsb.spec.base import Key, Table, dotted, value_at
from rdsb.spec.load import spec_table
from rdsb.spec.models import Spec


class Difference(NamedTuple):
    """A dotted key and its two values; None where the key is absent."""

    key: str
    a: Any
    b: Any


def identity(spec: Spec, digests: Mapping[str, str]) -> Table:
    """What two specs are compared by. `digests` has the SHA-256 of each file marginal, by side."""
    return addressless(spec_table(spec), digests)


def addressless(table: Table, digests: Mapping[str, str]) -> Table:
    """A spec's table with no title, and each file's content in place of its address."""
    table = _canonical(table)
    table.pop("title", None)
    for side, digest in digests.items():
        if isinstance(marginal := value_at(table, ("marginals", side)), dict):
            marginal.pop("path", None)
            marginal.pop("url", None)
            marginal["sha256"] = digest
    return table


def fingerprint(spec: Spec, digests: Mapping[str, str]) -> str:
    """The hash of an experiment."""
    return training_hash(identity(spec, digests))


def training_hash(table: Table) -> str:
    """How a run is measured changes no weight, so `[evaluation]` makes no other experiment."""
    return hash_table({name: value for name, value in table.items() if name != "evaluation"})


def hash_table(table: Table) -> str:
    text = json.dumps(_canonical(table), sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def differences(a: Table, b: Table) -> list[Difference]:
    """Every key at which two nested tables differ, in the order in which they hold them."""
    return list(_differences(a, b, ()))


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _canonical(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _differences(a: Any, b: Any, key: Key) -> Iterator[Difference]:
    left, right = _entries(a), _entries(b)
    if left is not None and right is not None:
        for name in {**left, **right}:
            yield from _differences(left.get(name), right.get(name), (*key, name))
    elif a != b:
        yield Difference(dotted(key), a, b)


def _entries(value: Any) -> dict[Any, Any] | None:
    """What to compare one by one in a table or a list of tables; None for a plain value."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return dict(enumerate(value))
    return {} if value is None else value if isinstance(value, dict) else None
