"""Reading points to evaluate or carry: every row, in order, with its other columns."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rdsb.errors import InputError
from rdsb.marginals.files.charts import Chart
from rdsb.marginals.files.columns import (
    Choice,
    by_usual_names,
    by_width,
    choose_columns,
    positions_of,
    stated_columns,
)
from rdsb.marginals.files.convention import Convention
from rdsb.marginals.files.coordinates import read_coordinates
from rdsb.marginals.files.headers import Header, stem
from rdsb.marginals.files.loading import recognise_header
from rdsb.marginals.files.recipe import Recipe
from rdsb.marginals.files.rows import Rows
from rdsb.marginals.files.sources import open_source, read_bytes
from rdsb.marginals.files.table import Table


@dataclass(frozen=True, eq=False)
class PointTable:
    """A whole table, and the points in it."""

    points: np.ndarray  # one for each readable row
    readable: np.ndarray  # a mask of the rows: all of them, unless bad rows may be dropped
    convention: Convention  # this file's own
    table: Table


def read_point_table(path: Path, recipe: Recipe, convention: Convention) -> PointTable:
    """Read a file for a run whose own data was read with `recipe`, in `convention`."""

    def recognise(header: Header) -> list[int] | None:
        named = _by_names(header, recipe, convention)
        return positions_of(named) if named else recognise_header(recipe, _without_starts(header))

    source = open_source(read_bytes(path), str(path), recognise, recipe.array)
    header = source.header
    choices = _by_names(header, recipe, convention)
    choices = choices or _by_position(_without_starts(header), recipe, convention)
    table = source.read(range(len(header.names)), positions_of(choices))
    table = replace(table, decimal=table.decimal or recipe.decimal)
    remedy = 'Correct or remove the row. A header such as "phi (degrees)" sets a column\'s units.'
    rows = Rows(table, recipe.drop_bad_rows, remedy)
    units = [
        known.units if choice.chart is type(known) else choice.chart.usual_units
        for choice, known in zip(choices, convention.charts, strict=True)
    ]
    points, own = read_coordinates(rows, choices, units)
    points = points[rows.kept]
    parts = zip(own.by_factor(points), convention.charts, strict=True)
    charts = tuple(_in_known_range(chart, part, known) for (chart, part), known in parts)
    return PointTable(points, rows.kept, replace(own, charts=charts), table)


def start_names(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """The columns that keep a carried point's start: start_x, or start_x_2 if that is taken."""
    stems, suffixes = set(map(stem, taken)), (f"_{number}" for number in itertools.count(2))
    options = ([f"start_{name}{end}" for name in names] for end in itertools.chain([""], suffixes))
    return next(option for option in options if stems.isdisjoint(map(stem, option)))


def _without_starts(header: Header) -> Header:
    """The header with no columns of `start_names`, which would pass for a second point."""

    def is_start(name: str) -> bool:
        rest = name.removeprefix("start_")
        return rest != name and not {rest, re.sub(r"_\d+$", "", rest)}.isdisjoint(header.names)

    last = max((i for i, name in enumerate(header.names) if not is_start(name)), default=-1)
    names = tuple("" if is_start(name) else name for name in header.names[: last + 1])
    return replace(header, names=names)


def _in_known_range(chart: Chart, points: np.ndarray, known: Chart) -> Chart:
    """A few rows may not show their range of angles: keep the run's, if they are within it."""
    if not chart.angular or type(chart) is not type(known):
        return chart
    like_known = replace(chart, unsigned=known.unsigned)
    return like_known if np.allclose(like_known.encode(points), chart.encode(points)) else chart


def _by_names(header: Header, recipe: Recipe, convention: Convention) -> list[Choice] | None:
    """The columns with the run's own names, or else with the usual ones."""
    found = [[header.matches(name) for name in chart.names] for chart in convention.charts]
    if all(len(matches) == 1 for columns in found for matches in columns):
        return [
            Choice(type(chart), [matches[0] for matches in columns], chart.axes)
            for chart, columns in zip(convention.charts, found, strict=True)
        ]
    header = _without_starts(header)
    return by_usual_names(header, recipe) or by_usual_names(header, replace(recipe, rotation=None))


def _by_position(header: Header, recipe: Recipe, convention: Convention) -> list[Choice]:
    """The spec's own columns if this file has them; else all, if they make up a point."""
    stated = stated_columns(recipe)
    if stated and all(header.matches(column) for column in stated):
        positional = all(isinstance(column, int) for column in stated)
        # Under another header, or among other columns, a position may well mean something else.
        if not positional or (not any(header.names) and len(header.names) == convention.width):
            return choose_columns(header, recipe)
    try:
        choices = by_width(header, recipe)
    except InputError:  # its remedy is a key of the spec, which a finished run cannot change
        choices = None
    if choices is None:
        raise InputError(
            f"{header.source}: cannot tell which columns hold the points. Give them the header "
            f"{','.join(convention.names)} (in any order). {header.listing()}"
        )
    return choices
