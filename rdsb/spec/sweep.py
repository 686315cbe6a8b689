"""`[sweep]`: one spec for each combination of the listed values."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rdsb.errors import InputError
from rdsb.spec import limits
from rdsb.spec.base import Key, dotted, value_at
from rdsb.spec.layers import Layer, parse_key
from rdsb.spec.mistakes import MistakesError
from rdsb.spec.wording import shown

_LONGEST_LABEL = 120


def split_sweep(layers: list[Layer]) -> tuple[list[Layer], list[Layer]]:
    """The layers without their sweeps, and the axes: layers whose value lists the choices.

    A later layer that gives a swept key one value ends the sweep over it, and an empty `[sweep]`
    ends all of it.
    """
    plain: list[Layer] = []
    axes: dict[Key, Layer] = {}
    for layer in layers:
        sweep = None
        if layer.key[:1] == ("sweep",):
            sweep = {dotted(layer.key[1:]): layer.value} if layer.key[1:] else layer.value
        else:
            if not layer.key:
                rest = dict(layer.value)
                sweep, layer = rest.pop("sweep", None), replace(layer, value=rest)
            plain.append(layer)
            axes = {key: axis for key, axis in axes.items() if not _pins(layer, axis)}
        if sweep == {}:
            axes = {}
        elif sweep is not None:
            axes |= {axis.key: axis for axis in _axes(layer, sweep)}
    _check(list(axes.values()))
    return plain, list(axes.values())


def _pins(layer: Layer, axis: Layer) -> bool:
    if axis.key[: len(layer.key)] != layer.key:
        return False
    value = value_at(layer.value, axis.key[len(layer.key) :])
    return "kind" in value if isinstance(value, dict) else value is not None


def _axes(layer: Layer, sweep: Any, prefix: Key = ()) -> Iterator[Layer]:
    if not isinstance(sweep, dict):
        raise InputError(f'{layer.source}: sweep: must be a table, as in [sweep] "seed" = [0, 1]')
    for name, values in sweep.items():
        key = (*prefix, *parse_key(name, f"{layer.source}: sweep"))
        if isinstance(values, dict) and values:  # TOML nests a dotted key that has no quotes.
            yield from _axes(layer, values, key)
        else:
            yield Layer(f"{layer.source} [sweep]", layer.folder, key, values)


def _check(axes: list[Layer]) -> None:
    if len(axes) > limits.SWEEP_KEYS:
        raise InputError(
            f"{axes[-1].source}: {len(axes)} keys pass the limit of {limits.SWEEP_KEYS}; move "
            "those with one value out of the sweep"
        )
    problems = [(axis, _problem(axis)) for axis in axes]
    if lines := [f"{axis.source}: {dotted(axis.key)}: {text}" for axis, text in problems if text]:
        raise MistakesError(lines)
    if math.prod(len(axis.value) for axis in axes) > limits.SWEEP_RUNS:
        sizes = " × ".join(str(len(axis.value)) for axis in axes[:12])
        raise InputError(
            f"{axes[-1].source}: {sizes} runs pass the limit of {limits.SWEEP_RUNS:,}; sweep fewer "
            "values, or split it over several specs"
        )


def _problem(axis: Layer) -> str | None:
    if axis.key[0] in ("extends", "sweep"):
        return "cannot be swept; write one spec for each"
    if not isinstance(axis.value, list) or not axis.value:
        return f"must be a list of one or more values to try, not {shown(axis.value)}"
    values = axis.value[: limits.SWEEP_RUNS]
    for index, value in enumerate(values):
        if value in values[:index]:
            return f"lists {shown(value)} twice; remove one"
    return None


def combinations(axes: list[Layer]) -> Iterator[tuple[str, list[Layer]]]:
    """Each combination's label, which is fit to name a folder, and its layers."""
    choices = [
        [
            (label, replace(axis, value=value))
            for label, value in zip(_labels(axis), axis.value, strict=True)
        ]
        for axis in axes
    ]
    for number, combination in enumerate(itertools.product(*choices), 1):
        label = ",".join(label for label, _ in combination)
        if len(label) > _LONGEST_LABEL:
            label = f"{label[:_LONGEST_LABEL]}~{number}"
        yield label, [layer for _, layer in combination]


def _labels(axis: Layer) -> list[str]:
    words = [_word(value) for value in axis.value]
    # Some file systems ignore letter case.
    if not all(words) or len({word.lower() for word in words}) < len(words):
        words = [f"{number}-{word}".rstrip("-") for number, word in enumerate(words, 1)]
    return [f"{_word(dotted(axis.key))}={word}" for word in words]


def _word(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("kind", "")
    text = value if isinstance(value, str) else shown(value)
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", text)[-48:].strip("_.")
