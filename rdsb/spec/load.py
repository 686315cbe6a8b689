"""Read and write specs."""

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
from pydantic import TypeAdapter, ValidationError

from rdsb.errors import InputError
from rdsb.spec import limits
from rdsb.spec.base import Key, Model, Table, dotted, value_at
from rdsb.spec.layers import Layer, combine, file_layers, origin, setting_layer
from rdsb.spec.manifolds import ManifoldSpec
from rdsb.spec.marginals import SIDES, MarginalSpec, with_defaults
from rdsb.spec.mistakes import MistakesError, explain, refusal
from rdsb.spec.models import IpfSpec, NetworkSpec, ReferenceSpec, Spec
from rdsb.spec.rules import conflicts
from rdsb.spec.sweep import combinations, split_sweep

_MOST_FAILURES = 25  # The runs of a sweep mostly share their mistakes.


class Variant(NamedTuple):
    """One run of a sweep."""

    label: str
    """Distinct within the sweep and fit to name a folder; empty where there is no sweep."""
    settings: Table
    """The value of each swept key, by its dotted name."""
    spec: Spec


def load_spec(path: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Spec:
    """The spec in a file, after `extends` and the `KEY=VALUE` overrides, with paths absolute."""
    layers, axes = _read(Path(path), overrides)
    if axes:
        raise InputError(
            f"{path}: sweeps {', '.join(dotted(axis.key) for axis in axes)}, and one spec is "
            "needed here; give each of these one value with --set, or run all with `rdsb reproduce`"
        )
    return build_spec(layers)


def load_table(table: Table, path: Path, overrides: Sequence[str] = ()) -> Spec:
    """`load_spec` for a table that was read from `path`, and neither extends nor sweeps."""
    own = Layer(str(path), path.absolute().parent, (), table)
    return build_spec([own, *map(setting_layer, overrides)])


def load_sweep(path: str | os.PathLike[str], overrides: Sequence[str] = ()) -> list[Variant]:
    """Every run that a file describes: one, unless it has a `[sweep]`."""
    layers, axes = _read(Path(path), overrides)
    files = [layer for layer in layers if not layer.key]
    settings = [layer for layer in layers if layer.key]
    variants: list[Variant] = []
    failures: list[MistakesError] = []
    for label, swept in combinations(axes):
        # A swept table comes before the swept keys inside it.
        outer_first = sorted(swept, key=lambda layer: len(layer.key))
        try:
            spec = build_spec([*files, *outer_first, *settings])
        except MistakesError as error:
            failures.append(error)
            if len(failures) == _MOST_FAILURES:
                break
        else:
            variants.append(Variant(label, {dotted(each.key): each.value for each in swept}, spec))
    if failures:
        raise MistakesError(line for failure in failures for line in failure.lines)
    return variants


def parse_spec(table: Table, source: Callable[[Key], str] = lambda key: "spec") -> Spec:
    """The spec that nested dicts describe. `source` names where a key came from."""
    try:
        spec = Spec.model_validate(table)
    except ValidationError as error:
        mistakes = [*explain(error, Spec, table), *conflicts(_valid_tables(table))]
        raise refusal(mistakes, source) from None
    if mistakes := list(conflicts({**dict(spec), **dict(spec.marginals)})):
        raise refusal(mistakes, source)
    if len(dump_spec(spec).encode()) > limits.SPEC_BYTES:  # A run could not read its own spec.
        raise InputError(
            f"{source(())}: with its defaults written out, the spec passes the limit of "
            f"{limits.SPEC_BYTES:,} bytes; give so detailed a law as a file of points"
        )
    return spec


def spec_table(spec: Model) -> Table:
    """A spec, or one of its tables, as nested dicts that TOML can hold."""
    return spec.model_dump(mode="json", by_alias=True, exclude_none=True)


def dump_spec(spec: Spec) -> str:
    """A spec as TOML with every default written out; it loads back equal."""
    return tomli_w.dumps(spec_table(spec))


def _read(path: Path, overrides: Sequence[str]) -> tuple[list[Layer], list[Layer]]:
    return split_sweep([*file_layers(path), *map(setting_layer, overrides)])


def build_spec(layers: list[Layer]) -> Spec:
    """The spec that the layers make, with each path taken from the folder of its layer."""
    table = combine(layers)
    for side in SIDES:
        key = ("marginals", side, "path")
        if isinstance(path := value_at(table, key), str) and path and "\0" not in path:
            absolute = origin(layers, key).folder / os.path.expanduser(path)
            # The folder is resolved, but a link to the file keeps the name that tells its format.
            table["marginals"][side]["path"] = str(
                Path(os.path.realpath(absolute.parent), absolute.name)
            )
    return parse_spec(table, lambda key: origin(layers, key).source)


def _valid_tables(table: Table) -> Table:
    """Those tables of a faulty spec that are valid by themselves, for the rules to read."""
    valid: Table = {}

    def keep(name: str, annotation: Any, value: Any) -> None:
        with contextlib.suppress(ValidationError):
            valid[name] = TypeAdapter(annotation).validate_python(value)

    keep("manifold", ManifoldSpec, table.get("manifold"))
    for name, model in (("reference", ReferenceSpec), ("ipf", IpfSpec), ("network", NetworkSpec)):
        keep(name, model, table.get(name, {}))
    if "manifold" in valid and isinstance(table.get("marginals"), dict):
        marginals = with_defaults(table["marginals"], valid["manifold"])
        for side in SIDES:
            keep(side, MarginalSpec, marginals.get(side))
    return valid
