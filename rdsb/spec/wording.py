"""The pieces of which messages about mistakes are made."""

import difflib
import json
from collections.abc import Iterable, Sequence
from typing import Any

from rdsb import registry

_SHOWN = 60
# What people write for a name when they have not misspelt it but know it by another.
_OTHER_NAMES = {
    "gaussian": "normal",
    "vmf": "von_mises_fisher",
    "von_mises": "wrapped_normal",
    "harmonic": "spherical_harmonic",
    "csv": "file",
    "flat": "euclidean",
    "poincare": "hyperbolic",
    "ou": "ornstein_uhlenbeck",
    "type": "kind",
    "dimension": "dim",
    "kappa": "concentration",
    "sigma": "scale",
    "std": "scale",
    "mu": "mean",
    "l": "degree",
    "m": "order",
    "g": "volatility",
    "lr": "learning_rate",
    "file": "path",
}


def shown(value: Any) -> str:
    """A value much as TOML spells it, on one line and cut short."""
    if isinstance(value, dict):
        return "a table"
    if isinstance(value, float):
        return repr(value)
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _SHOWN else text[: _SHOWN - 1] + "…"


def either(choices: Iterable[str]) -> str:
    """'a, b or c'."""
    *rest, last = dict.fromkeys(choices)
    return f"{', '.join(rest)} or {last}" if rest else last


def closest(word: Any, known: Iterable[str]) -> str | None:
    """The known name that `word` most likely stands for, if any."""
    if not isinstance(word, str):
        return None
    word, known = word[:_SHOWN].strip().lower(), list(known)
    if _OTHER_NAMES.get(word) in known:
        return _OTHER_NAMES[word]
    return next(iter(difflib.get_close_matches(word, known, n=1)), None)


def unknown_kind(kind: Any, built_in: Sequence[str], category: registry.Category) -> str:
    """What to say of a `kind` that is neither built in nor registered."""
    known = [*built_in, *registry.names(category)]
    choices = either(map(shown, known))
    if kind is None:
        return f"is missing; add one of {choices}"
    if kind in registry.BUILT_IN[category]:
        return f"{shown(kind)} cannot stand here; use {choices}"
    if match := closest(kind, known):
        return f"{shown(kind)} is no {category}; did you mean {shown(match)}?"
    return f"{shown(kind)} is no {category}; use {choices}, or load your own with --plugin"
