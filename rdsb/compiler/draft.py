"""A spec while its "auto" values are being chosen."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rdsb.errors import InputError
from rdsb.marginals.widths import rounded
from rdsb.spec.models import Spec


class Draft:
    """Keeps the reason for each choice. A value that is already given is never changed."""

    def __init__(self, spec: Spec):
        self.given = self.spec = spec
        self.choices: dict[str, str] = {}

    def copy(self) -> Draft:
        other = Draft(self.given)
        other.spec, other.choices = self.spec, dict(self.choices)
        return other

    def get(self, key: str) -> Any:
        return reduce(getattr, key.split("."), self.spec)

    def was_auto(self, key: str) -> bool:
        return reduce(getattr, key.split("."), self.given) == "auto"

    def set(self, key: str, value: Any, reason: str) -> None:
        self.spec, self.choices[key] = _updated(self.spec, key.split("."), value), reason

    def default(self, key: str, value: Any, reason: str) -> Any:
        """The value at `key`, which becomes `value` if it was "auto"."""
        return self.choose(key, lambda: (value, reason))

    def choose(self, key: str, decide: Callable[[], tuple[Any, str]]) -> Any:
        """As `default`, for a value and a reason that take work to find."""
        if self.get(key) == "auto":
            self.set(key, *decide())
        return self.get(key)


def _updated(table: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    inner = _updated(getattr(table, name), rest, value) if rest else value
    return table.model_copy(update={name: inner})


def written(values: ArrayLike) -> float | list[float]:
    """Sizes as a person would write them in a spec: three digits, and once if all are equal."""
    short = [rounded(value) for value in np.atleast_1d(values)]
    return short[0] if len(set(short)) == 1 else short


def one_each(value: float | list[float], count: int, key: str, what: str) -> np.ndarray:
    """The value of a key that takes one number, or one for each of `count` things."""
    if isinstance(value, list) and len(value) != count:
        raise InputError(
            f"{key}: has length {len(value)}, but the manifold has {count} {what}; give one "
            "number, or one for each"
        )
    return np.broadcast_to(np.asarray(value, float), count)
