"""Lay a spec over those it extends, and settings over that, remembering who said what."""

import copy
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli

from rdsb.errors import InputError
from rdsb.spec import limits
from rdsb.spec.base import Key, Table, dotted, models_at, of_kind, value_at
from rdsb.spec.models import Spec
from rdsb.spec.reading import parse_toml, read_toml, require_text
from rdsb.spec.wording import shown

# A file is named in one way: giving either of these keys withdraws the other way.
_WITHDRAWS = {"path": ("url", "sha256"), "url": ("path", "sha256")}


@dataclass(frozen=True)
class Layer:
    """A value given to a key; a whole file has the empty key."""

    source: str
    folder: Path
    key: Key
    value: Any

    def reach(self, key: Key) -> int:
        """How many leading parts of `key` this layer speaks of."""
        own = len(self.key)
        depth = min(own, len(key))
        if self.key[:depth] != key[:depth]:
            return 0
        while depth < len(key) and value_at(self.value, key[own : depth + 1]) is not None:
            depth += 1
        return depth


def origin(layers: list[Layer], key: Key) -> Layer:
    """The layer that gave `key` its value or, for a missing key, the table around it."""
    speaking = [layer for layer in layers if not layer.key or layer.reach(key)]
    return max(reversed(speaking), key=lambda layer: layer.reach(key))


def file_layers(path: Path) -> list[Layer]:
    """A spec file and those it extends, the most basic first."""
    layers: list[Layer] = []
    seen: list[str] = []
    while True:
        table = read_toml(path)
        seen.append(os.path.realpath(path))
        base = table.pop("extends", None)
        layers.insert(0, Layer(str(path), path.absolute().parent, (), table))
        if base is None:
            return layers
        path = _base_path(path, base, seen)


def _base_path(path: Path, base: Any, seen: list[str]) -> Path:
    place = f"{path}: extends"
    if not isinstance(base, str):
        raise InputError(f"{place}: must be the path of one spec, in quotes, not {shown(base)}")
    target = path.parent / os.path.expanduser(base)
    if not os.path.isfile(target):
        raise InputError(
            f"{place}: there is no file {target}; give the path from the folder of {path.name}"
        )
    if os.path.realpath(target) in seen:
        cycle = " → ".join(Path(name).name for name in [*seen, str(target)])
        raise InputError(f"{place}: makes a cycle, {cycle}; remove one `extends`")
    if len(seen) > limits.EXTENDS_DEPTH:
        raise InputError(
            f"{place}: goes deeper than the limit of {limits.EXTENDS_DEPTH} files; merge some"
        )
    return target


def setting_layer(setting: str) -> Layer:
    """The layer of one `--set KEY=VALUE`."""
    require_text(setting, "--set")
    name, equals, text = (part.strip() for part in setting.partition("="))
    if not equals or not text:
        raise InputError(f"--set {shown(setting)}: write KEY=VALUE, as in --set ipf.iterations=3")
    key = parse_key(name, "--set")
    if key[0] == "extends":
        raise InputError("--set: extends: can only be written in a spec file")
    try:
        value = parse_toml(f"value = {text}", "--set")
    except tomli.TOMLDecodeError as error:
        if text[0] in "[{\"'":
            raise InputError(
                f"--set: {name}: {shown(text)} is not a TOML value ({error.msg}); quote it for the "
                """shell, as in --set 'marginals.prior={kind="uniform"}'"""
            ) from error
        value = {}
    return Layer("--set", Path.cwd(), key, value["value"] if len(value) == 1 else text)


def parse_key(name: str, source: str) -> Key:
    """The parts of `a.b.0.c` or `a.b[0].c`; numbers index lists."""
    parts = [part.strip("\"' ") for part in name.replace("[", ".").replace("]", "").split(".")]
    if not all(parts) or len(parts) > limits.NESTING:
        raise InputError(f"{source}: {shown(name)} is no key; write one like ipf.iterations")
    return tuple(int(part) if part.isdecimal() and len(part) < 10 else part for part in parts)


def combine(layers: Iterable[Layer]) -> Table:
    """The tables that result when each layer is laid over those before it."""
    table: Table = {}
    for layer in layers:
        before = table
        table = _assign(table, layer, 0)
        if len(layer.key) > 1 and layer.key[-1] == "kind":
            _drop_keys_of_old_kind(before, table, layer.key[:-1])
    return copy.deepcopy(table)


def _assign(old: Any, layer: Layer, depth: int) -> Any:
    """A copy of `old`, which lies `depth` parts down the layer's key, with the layer applied."""
    if depth == len(layer.key):
        return _merge(old, layer.value)
    part = layer.key[depth]
    if isinstance(part, str) and not isinstance(old, list):
        # A key below a plain value, as in time.volatility.kind, makes a table of it.
        table = _without_withdrawn(old, {part}) if isinstance(old, dict) else {}
        return {**table, part: _assign(table.get(part), layer, depth + 1)}
    if isinstance(part, int) and isinstance(old, list) and part < len(old):
        return [*old[:part], _assign(old[part], layer, depth + 1), *old[part + 1 :]]
    found = f"is a list of length {len(old)}" if isinstance(old, list) else "is no list"
    raise InputError(
        f"{layer.source}: {dotted(layer.key)}: {dotted(layer.key[:depth]) or 'the spec'} {found}; "
        "name an entry that exists, counting from 0, or set the whole list"
    )


def _merge(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    if "kind" in old and "kind" in new and old["kind"] != new["kind"]:
        return new
    kept = _without_withdrawn(old, set(new))
    return {**kept, **{name: _merge(kept.get(name), value) for name, value in new.items()}}


def _without_withdrawn(table: Table, given: set[str]) -> Table:
    if table.get("kind") != "file":
        return table
    withdrawn = {name for key in given for name in _WITHDRAWS.get(key, ())}
    return {name: value for name, value in table.items() if name not in withdrawn}


def _drop_keys_of_old_kind(before: Table, after: Table, key: Key) -> None:
    """After a `kind` is set alone, keep of the table what the new kind also has."""

    def fields(table: Table) -> set[str]:
        models = of_kind(models_at(Spec, table, key), value_at(table, key))
        return {name for model in models for name in model.model_fields}

    if value_at(before, (*key, "kind")) is not None:
        for name in fields(before) - fields(after):
            value_at(after, key).pop(name, None)
