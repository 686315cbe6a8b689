"""A spec while its "auto" values are being chosen."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rdsb.spec.models import Spec


class Draft:
    """Keeps the reason for each choice. A value that is already given costs no work."""

    def __init__(self, spec: Spec):
        self.spec = spec
        self.choices: dict[str, str] = {}

    def set(self, key: str, value: Any) -> None:
        name, field = key.split(".")
        table = getattr(self.spec, name).model_copy(update={field: value})
        self.spec = self.spec.model_copy(update={name: table})

    def get(self, key: str) -> Any:
        name, field = key.split(".")
        return getattr(getattr(self.spec, name), field)

    def default(self, key: str, value: Any) -> Any:
        """The value at `key`, which becomes `value` if it was "auto"."""
        if self.get(key) == "auto":
            self.set(key, value)
        return self.get(key)

    def choose(self, key: str, decide: Callable[[], tuple[Any, str]]) -> Any:
        """As `default`, for a choice that takes work to make and whose reason users should see."""
        if self.get(key) == "auto":
            value, self.choices[key] = decide()
            self.set(key, value)
        return self.get(key)


def rounded(value: float) -> float:
    """Three digits, as a person would write them in a spec."""
    return float(f"{value:.3g}")
