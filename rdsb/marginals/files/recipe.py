"""What to take from a file, as plain data."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from rdsb.marginals.files.headers import Column

Group = list[Column] | dict[str, Column]


class Factor(NamedTuple):
    """One factor of a manifold: sphere, torus, euclidean, hyperbolic or so3."""

    kind: str
    dim: int


@dataclass(frozen=True)
class Recipe:
    """The keys of a `file` marginal that say how to read it; the spec reference describes each."""

    factors: tuple[Factor, ...]
    array: str | None = None
    columns: Group | list[Group] | None = None
    units: str | None = None
    rotation: str | None = None
    decimal: str | None = None
    weight: Column | None = None
    where: dict[str, dict[str, Any]] | None = None
    group_by: list[Column] | None = None
    keep: str | None = None
    drop_bad_rows: bool = False
    split: tuple[float, ...] = (0.8, 0.1, 0.1)
    split_by: Column = "location"
