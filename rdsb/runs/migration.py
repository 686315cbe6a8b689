"""The version of the run folder, and how folders of earlier formats are understood.

A run that began in format 1 or 2 keeps its spec.toml and its `given` in the keys of that time,
apart from `[evaluation]`. So no upgrade has to change two files at once.
"""

import copy
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rdsb.errors import InputError
from rdsb.spec import limits
from rdsb.spec.base import Table, value_at
from rdsb.spec.identity import hash_table, training_hash
from rdsb.spec.load import spec_table
from rdsb.spec.marginals import SIDES, WrappedNormalSpec
from rdsb.spec.models import EvaluationSpec, Spec

FORMAT = 3
"""It rises with any change to the folder's files or to the identity."""


class NewKey(NamedTuple):
    """A key or table that format 2 lacked. Values are as a spec's table has them written out."""

    key: str
    """Dotted. `FILE.name` stands for that key of each file marginal."""
    default: Any
    legacy: Any
    """The value with which rdsb does what it did without the key."""


class NewDefault(NamedTuple):
    """A key of format 2 whose default has changed."""

    key: str
    default: Any
    former: Callable[[Spec], Any]
    """What format 2 wrote out for a spec that left the key unsaid."""


def _former_prior(spec: Spec) -> Table:
    return spec_table(WrappedNormalSpec(mean=spec.manifold.origin or []))


_SCALING = {"origin": 0, "axes": 1, "length": 1}
_KERNELS = {"axes": 1, "heavy": 1, "background": "wide"}
NEW_KEYS = [
    NewKey("scaling", dict.fromkeys(_SCALING, "auto"), _SCALING),
    NewKey("FILE.kernels", dict.fromkeys(_KERNELS, "auto"), _KERNELS),
    NewKey("FILE.train_on", "auto", "split"),
    NewKey("time.extent", "auto", [limits.LARGEST] * 2),
    NewKey("network.precision", "auto", "auto"),
    NewKey("network.zoom", "auto", [False, False]),
    NewKey("network.potential", "auto", False),
    NewKey("ipf.even_times", "auto", 0),
    NewKey("ipf.extra_iterations", "auto", 0),
    NewKey("ipf.forward_shares", "auto", [1, 1]),
    NewKey("ipf.backward_shares", "auto", [1, 1]),
]
NEW_DEFAULTS = [
    NewDefault("precision", "auto", lambda spec: "float32"),
    NewDefault("marginals.prior", {"kind": "auto"}, _former_prior),
]


def require_known_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise InputError(
            f"{path} has run format {version}, and this rdsb reads up to {FORMAT}. Upgrade rdsb."
        )


def with_legacy_values(stored: Table) -> Table:
    """The table of an old spec.toml, made to mean today what it meant when it was written."""
    table = copy.deepcopy(stored)
    for new in NEW_KEYS:
        for holder, name in _places(table, new.key):
            holder.setdefault(name, copy.deepcopy(new.legacy))
    return table


def in_format_2(hashed: Table, spec: Spec) -> Table:
    """The hashed table of `spec`, as format 2 would have written it if it could say as much."""
    table = copy.deepcopy(hashed)
    for new in NEW_KEYS:
        for holder, name in _places(table, new.key):
            if holder.get(name) in (new.default, new.legacy):
                holder.pop(name, None)
    for changed in NEW_DEFAULTS:
        for holder, name in _places(table, changed.key):
            if holder.get(name) == changed.default:
                holder[name] = changed.former(spec)
    return table


def upgraded_manifest(document: Table, stored: Table) -> Table:
    """An old manifest in today's format. `stored` is the hashed table of its spec.toml.

    Its hashes covered `[evaluation]`. `identity` stays, as runs that continue this one name it.
    """
    given = {**document["given"], "evaluation": _completed(document["given"]["evaluation"])}
    upgraded = {"format": FORMAT, "began_in_format": document["format"], "given": given}
    if hash_table(stored) == document["resolved_identity"]:  # Else it is absent, or edited.
        upgraded["resolved_identity"] = training_hash(stored)
        upgraded["evaluation"] = _completed(stored["evaluation"])
    return {"evaluation": given["evaluation"], **document, **upgraded}


def few_steps_pass(metrics: Table) -> bool:
    """Whether the learned steps passed their check. Before format 3, only the verdict said so."""
    return metrics.get("few_step", {}).get("ok", "is less exact" not in metrics["verdict"]["text"])


def _completed(evaluation: Table) -> Table:
    return spec_table(EvaluationSpec.model_validate(evaluation))


def _places(table: Table, key: str) -> Iterator[tuple[Table, str]]:
    """Each table that holds, or would hold, a dotted key; and the key's last part."""
    *path, name = key.split(".")
    starts = [table]
    if path[:1] == ["FILE"]:
        marginals = (table["marginals"][side] for side in SIDES)
        starts, path = [each for each in marginals if each["kind"] == "file"], path[1:]
    for start in starts:
        if isinstance(holder := value_at(start, tuple(path)), dict):
            yield holder, name
