"""Writing points and tables as CSV, a block of rows at a time."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from rdsb.marginals.files.convention import Convention
from rdsb.marginals.files.points import PointTable, start_names

_CELLS_AT_ONCE = 2**17
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
_NUMBER = re.compile(r"\s*[-+][.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?\s*")


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def write_points(path: Path, chunks: Iterable[np.ndarray], convention: Convention) -> None:
    """Write chunks of points, each [rows, size], in a convention's columns and units."""
    with _open_csv(path, convention.names) as stream:
        for chunk in chunks:
            row = ",".join([_number_format(chunk, convention)] * len(convention.names)) + "\n"
            for block in _blocks(len(chunk), len(convention.names)):
                values = convention.encode(chunk[block])
                stream.write(row * len(values) % tuple(values.ravel().tolist()))


def write_table(
    path: Path,
    table: PointTable,
    *,
    points: np.ndarray | None = None,
    extra: Mapping[str, np.ndarray] | None = None,
    reserved: Sequence[str] = (),
) -> None:
    """Write a table's rows again, with `points` for its coordinates and with `extra` columns.

    Both hold one entry for each of `table.points`; a row without a point gets empty cells. An extra
    column replaces one of the same name. The coordinates that `points` displace move to new
    columns at the end, whose names are none of the table's and none of `reserved`.
    """
    convention, cells = table.convention, table.table.cells
    names = [name or f"column{i}" for i, name in enumerate(table.table.header.names)]
    positions = sorted(convention.positions)
    for position, name in zip(positions, convention.names, strict=True):
        names[position] = name
    numbers: dict[int, tuple[np.ndarray, str]] = {}
    sources = list(range(len(names)))
    if points is not None:
        names += start_names(convention.names, [*names, *reserved])
        sources += positions
        form = _number_format(points, convention)
        numbers = {
            p: (v, form) for p, v in zip(positions, convention.encode(points).T, strict=True)
        }
    for name, values in (extra or {}).items():
        names += [name] * (name not in names)
        numbers[names.index(name)] = (values, "%.9g" if values.dtype == np.float32 else "%r")
    point_of_row = np.cumsum(table.readable) - 1

    def column(position: int, block: slice) -> list[str]:
        if position not in numbers:
            return [as_text(str(cell).strip()) for cell in cells[sources[position]][block].tolist()]
        values, form = numbers[position]
        pairs = zip(values[point_of_row[block]].tolist(), table.readable[block], strict=True)
        return [form % value if readable else "" for value, readable in pairs]

    with _open_csv(path, names) as stream:
        for block in _blocks(len(table.readable), len(names)):
            columns = (column(position, block) for position in range(len(names)))
            _write_rows(stream, zip(*columns, strict=True))


def _number_format(points: np.ndarray, convention: Convention) -> str:
    if points.dtype == np.float32:
        return f"%.{max(chart.digits for chart in convention.charts)}g"
    return "%r"


def _blocks(rows: int, width: int) -> Iterator[slice]:
    step = _CELLS_AT_ONCE // width
    return (slice(start, start + step) for start in range(0, rows, step))


def _write_rows(stream: TextIO, rows: Iterable[Iterable[str]]) -> None:
    # A lone carriage return would go unquoted, and start a new row in a spreadsheet.
    unbroken = ([cell.replace("\r\n", "\n").replace("\r", "\n") for cell in row] for row in rows)
    csv.writer(stream, lineterminator="\n").writerows(unbroken)


@contextmanager
def _open_csv(path: Path, names: list[str]) -> Iterator[TextIO]:
    with open(path, "w", encoding="utf-8", newline="") as stream:
        _write_rows(stream, [map(as_text, names)])
        yield stream
