"""Reading a file into a dataset: filters, then points, weights, groups and the split."""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rdsb.errors import InputError
from rdsb.marginals.files.columns import (
    Choice,
    by_usual_names,
    choose_columns,
    positions_of,
    stated_columns,
)
from rdsb.marginals.files.coordinates import declared_units, read_coordinates
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.files.fetch import require_checksum
from rdsb.marginals.files.headers import Header
from rdsb.marginals.files.recipe import Recipe
from rdsb.marginals.files.rows import (
    Rows,
    apply_filter,
    group_numbers,
    keep_one_per_group,
    read_weights,
)
from rdsb.marginals.files.sources import open_source, read_bytes
from rdsb.marginals.files.splits import split_rows


def load_dataset(path: Path, recipe: Recipe, seed: int, sha256: str | None = None) -> Dataset:
    """Read, check and split a file. `seed` decides the split."""
    data = read_bytes(path)
    digest = hashlib.sha256(data).hexdigest()
    require_checksum(path, digest, sha256 or digest)
    source = open_source(data, str(path), partial(recognise_header, recipe), recipe.array)
    header = source.header
    choices = choose_columns(header, recipe)
    _require_consistent_units(header, choices, recipe.units)

    filters = {name: _filter_column(header, name) for name in recipe.where or {}}
    weight = [] if recipe.weight is None else [header.find(recipe.weight, "weight")]
    grouping = [header.find(column, "group_by") for column in recipe.group_by or []]
    by_column = recipe.split_by not in ("location", "row")
    together = [header.find(recipe.split_by, "split_by")] if by_column else []
    coordinates = positions_of(choices)
    needed = sorted({*coordinates, *filters.values(), *weight, *grouping, *together})
    table = source.read(needed, coordinates)

    rows = Rows(replace(table, decimal=recipe.decimal or table.decimal), recipe.drop_bad_rows)
    for name, condition in (recipe.where or {}).items():
        apply_filter(rows, filters[name], condition, name)
    points, convention = read_coordinates(rows, choices, [recipe.units] * len(choices))
    weights = read_weights(rows, weight[0]) if weight else np.ones(len(table))
    groups = group_numbers(rows, together) if together else np.arange(len(table))
    if recipe.keep:
        keep_one_per_group(rows, group_numbers(rows, grouping), recipe.keep)
    rows.require_some()

    points, weights = points[rows.kept], _with_mean_one(weights[rows.kept])
    groups = convention.locations(points) if recipe.split_by == "location" else groups[rows.kept]
    train, validation, test = split_rows(groups, recipe.split, seed)
    dropped = dict(rows.dropped) | ({"totals or notes": table.footer} if table.footer else {})
    return Dataset(points, weights, train, validation, test, digest, convention, path.name, dropped)


def recognise_header(recipe: Recipe, header: Header) -> list[int] | None:
    """The coordinates' positions, if this row of names holds those that the recipe looks for."""
    if recipe.columns is None:
        return positions_of(by_usual_names(header, recipe) or []) or None
    columns = stated_columns(recipe)
    if any(isinstance(column, str) for column in columns):
        found = [header.matches(column) for column in columns]
        return [positions[0] for positions in found] if all(found) else None
    return None


def _filter_column(header: Header, key: str) -> int:
    """A key of `where` is always text, so digits that name no column are a position."""
    is_position = key.isdecimal() and len(key) < 9 and not header.matches(key)
    return header.find(int(key) if is_position else key, "where")


def _require_consistent_units(header: Header, choices: list[Choice], stated: str | None) -> None:
    declared = {declared_units(header, choice) for choice in choices if choice.chart.angular}
    if stated and declared and not declared & {stated, None}:
        raise InputError(
            f'{header.source}: the spec says units = "{stated}", but the header says '
            f"{declared.pop()}. Remove `units`, or correct the header."
        )


def _with_mean_one(weights: np.ndarray) -> np.ndarray:
    relative = np.maximum(weights / weights.max(), 1e-30)  # neither overflow nor underflow to 0
    return relative / relative.mean()
