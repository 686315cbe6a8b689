"""From chosen columns to points: numbers, units, and the checks that a row is a point."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rdsb.errors import InputError
from rdsb.marginals.files.charts import TURN, Chart, Flaw, Geographic
from rdsb.marginals.files.columns import Choice, name_columns, positions_of
from rdsb.marginals.files.convention import Convention
from rdsb.marginals.files.headers import Header
from rdsb.marginals.files.rows import Rows
from rdsb.marginals.files.table import Table

_ROWS_TO_JUDGE = 10  # fewer rows show no pattern


def read_coordinates(
    rows: Rows, choices: Sequence[Choice], units: Sequence[str | None]
) -> tuple[np.ndarray, Convention]:
    """A point for every row (NaN for rows not kept), and the convention that they are written in.

    `units` holds, for each choice, the unit of its angles where the header declares none.
    """
    table = rows.table
    values = [_read_values(rows, choice) for choice in choices]
    rows.require_some()
    charts = []
    for choice, names, own, assumed in zip(
        choices, name_columns(table.header, choices), values, units, strict=True
    ):
        chart = choice.chart(names, axes=choice.axes)
        if chart.angular:
            found = declared_units(table.header, choice) or assumed
            chart = replace(chart, units=found or _evident_units(chart, own[rows.kept], table))
        with np.errstate(all="ignore"):  # rows that are not kept may hold anything
            for flaw in chart.flaws(own):
                _reject(rows, choice, flaw)
        charts.append(chart)
    rows.require_some()
    kept = [own[rows.kept] for own in values]
    points = np.full((len(table), sum(chart.size for chart in charts)), np.nan)
    points[rows.kept] = np.hstack([c.decode(own) for c, own in zip(charts, kept, strict=True)])
    ranged = (
        c.with_ranges_of(own) if c.angular else c for c, own in zip(charts, kept, strict=True)
    )
    return points, Convention(tuple(ranged), tuple(positions_of(choices)), len(table.header.names))


def declared_units(header: Header, choice: Choice) -> str | None:
    """The unit of angle that the file's header gives for these columns."""
    declared = {header.units(position) for position in choice.positions} - {None}
    if len(declared) > 1:
        raise InputError(
            f"{header.source}: the header gives some coordinates in degrees and others in radians. "
            "Convert them to one unit."
        )
    return declared.pop() if declared else None


def _read_values(rows: Rows, choice: Choice) -> np.ndarray:
    table, columns = rows.table, []
    hemispheres = choice.chart.hemispheres or ("",) * len(choice.positions)
    for position, letters in zip(choice.positions, hemispheres, strict=True):
        if letters and table.header.counts_west_or_south(position):
            raise InputError(
                f"{table.header.source}, {table.header.label(position)}: the header counts west or "
                "south as positive. Change the signs, and the header, to count east and north."
            )
        values = (
            table.angles(position, letters) if choice.chart.angular else table.numbers(position)
        )
        rows.require_numbers(position, values)
        signs = table.header.hemisphere_column(letters) if letters else None
        if signs not in (None, position) and not (values < 0).any():
            raise InputError(
                f"{table.header.source}, {table.header.label(position)}: its hemisphere seems to "
                f"stand in a column of its own. Write the two as one, such as 14.5{letters[1]} or "
                "-14.5, and remove that column."
            )
        columns.append(values)
    return np.column_stack(columns)


def _evident_units(chart: Chart, values: np.ndarray, table: Table) -> str:
    """The unit of angles that nobody declared, where only one reading is plausible."""
    sizes = np.abs(values)
    if isinstance(chart, Geographic):
        could_be_radians = np.all(sizes <= np.array([TURN / 4, TURN]) * 1.001)
        if not could_be_radians or len(values) < _ROWS_TO_JUDGE:
            return "degrees"
    elif np.mean(sizes > TURN) > 0.5 and np.mean(sizes > 360) < 0.01:
        return "degrees"
    elif chart.usual_units:
        return chart.usual_units
    raise InputError(
        f"{table.header.source}: the angles {', '.join(chart.names)} could be in degrees or in "
        'radians. Set units = "degrees" or units = "radians".'
    )


def _reject(rows: Rows, choice: Choice, flaw: Flaw) -> None:
    """Many numbers that are no points mean wrong columns or units, which dropping would hide."""
    column = None if flaw.column is None else choice.positions[flaw.column]
    systematic = np.sum(flaw.rows & rows.kept) > max(_ROWS_TO_JUDGE, np.sum(rows.kept) / 5)
    remedy = "Check the columns and their units; `where` can leave out a placeholder such as -999."
    cause = partial(_cause, rows.table, choice, flaw)
    rows.reject(flaw.rows, column, cause, remedy if systematic else "", fatal=bool(systematic))


def _cause(table: Table, choice: Choice, flaw: Flaw, row: int) -> str:
    blamed = choice.positions if flaw.column is None else [choice.positions[flaw.column]]
    cells = ", ".join(table.cell(row, position) for position in blamed[:9])
    return f"{cells} {flaw.cause}" if len(blamed) == 1 else f"({cells}) {flaw.cause}"
