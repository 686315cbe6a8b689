"""Finding the separator, the header and the first data line of delimited text.

The names that are wanted identify the header and its separator. Only where they appear on no line
is the layout taken from the numbers.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from rdsb.errors import InputError
from rdsb.marginals.files.headers import Header, angle_units, fold
from rdsb.marginals.files.numbers import MISSING, evident_decimal_mark, is_number
from rdsb.marginals.files.table import MAX_BYTES, MAX_COLUMNS, Recogniser, require_at_most

SPACE = " "
SEPARATORS = ("\t", ";", ",", "|", SPACE)  # in order of preference
COMMENT = re.compile(r"\s*(?:#! FIELDS|#(?![A-Z/0]+[!?]|N/A)#*|%+|@|//|```)")

_ROWS_EXAMINED = 200
_UNIT = re.compile(r"[(\[].*[)\]]|[kcmnuμ]?m|å|angstroms?|met(?:er|re)s?|units?|s")
_PLUMED_PERIOD = re.compile(r"#! SET max_(\S+) +(?:\+?pi|2\*?pi)\s*$")


class _Row(NamedTuple):
    cells: list[str]
    last_line: int
    commented: bool


@dataclass(frozen=True)
class Layout:
    """How a text is laid out."""

    separator: str
    header: Header
    skipped_lines: int
    decimal: str | None


def split_lines(lines: Iterable[str], separator: str) -> Any:
    """A CSV reader; a space stands for any run of blanks."""
    csv.field_size_limit(MAX_BYTES)  # a cell may hold a whole polygon
    if separator == SPACE:
        lines = (SPACE.join(line.split()) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def fits(cells: list[str], width: int, separator: str) -> bool:
    """Whether each cell is under its own header. Empty cells at the end may be left off."""
    if separator == SPACE:
        return len(cells) == width
    return not "".join(cells[width:]).strip()


def find_layout(head: list[str], source: str, recognise: Recogniser) -> Layout:
    """The layout of a text that starts with these lines."""
    readings = {separator: list(_rows(head, separator)) for separator in SEPARATORS}
    for rows in readings.values():
        widest = max((len(row.cells) for row in rows), default=0)
        require_at_most(widest, MAX_COLUMNS, "columns", source)
    found = [_by_names(rows, separator, recognise) for separator, rows in readings.items()]
    if not any(named and named.score for named in found):
        # Names over rows that are all bad are still the header, if they use the rows' separator.
        numeric = [_by_numbers(rows, separator) for separator, rows in readings.items()]
        if any(numeric):
            found = [
                named._replace(score=block.score) if named and block else block
                for named, block in zip(found, numeric, strict=True)
            ]
    if not any(found):
        raise InputError(
            f"{source}: found no rows of numbers. Expected delimited text (such as CSV), GeoJSON, "
            ".npy or .npz, not compressed."
        )
    best = max(filter(None, found), key=lambda candidate: candidate.score)
    return _layout(best, readings[best.separator], head, source)


class _Candidate(NamedTuple):
    score: float
    separator: str
    names: list[str]
    after: int  # index of the first row below the header
    coordinates: list[int]


def _rows(head: list[str], separator: str) -> Iterator[_Row]:
    """The first rows that are not empty, with their comment marks taken off."""
    marks = [COMMENT.match(line) for line in head]
    bare = (line[mark.end() :] if mark else line for line, mark in zip(head, marks, strict=True))
    reader = split_lines(bare, separator)
    first_line, uncommented = 0, 0
    for cells in reader:
        commented = marks[first_line] is not None
        first_line = reader.line_num
        if "".join(cells).strip():
            yield _Row([cell.strip() for cell in cells], reader.line_num, commented)
            uncommented += not commented
            if uncommented == _ROWS_EXAMINED:
                return


def _names(row: _Row, separator: str) -> list[str]:
    """A row read as a header, where "lat (deg)" is one name even between spaces."""
    if separator == SPACE and any(cell[:1] in ("(", "[") for cell in row.cells):
        return re.split(r" (?![(\[])", SPACE.join(row.cells))
    if row.commented and len(row.cells) == 1 and SPACE in row.cells[0]:
        return row.cells[0].split()  # a comment need not use the data's separator
    return row.cells


def _by_names(rows: list[_Row], separator: str, recognise: Recogniser) -> _Candidate | None:
    """The last row above the data that holds the wanted names, scored by the rows that fit it."""
    found, commented = None, True

    def is_data(row: _Row, header: _Candidate) -> bool:
        cells = row.cells[_has_row_names(rows[header.after : header.after + 3], header.names) :]
        if commented and len(cells) != len(header.names):  # prose can mention the names too
            return False
        return fits(cells, len(header.names), separator) and all(
            column < len(cells) and re.search(r"\d", cells[column]) for column in header.coordinates
        )

    for index, row in enumerate(rows):
        if row.commented and not commented:
            continue
        names = _names(row, separator)
        if found and not row.commented and names != found.names and is_data(row, found):
            break
        coordinates = recognise(Header("", tuple(names)))
        if coordinates:
            found, commented = (
                _Candidate(0, separator, names, index + 1, coordinates),
                row.commented,
            )
    if found is None:
        return None
    score = sum(is_data(row, found) for row in rows[found.after :] if not row.commented)
    return found._replace(score=score) if score or not commented else None


def _has_row_names(rows: list[_Row], names: list[str]) -> bool:
    """Whether rows start with 1, 2, ... under no header, as R writes them."""
    return len(rows) > 1 and all(
        len(row.cells) == len(names) + 1 and row.cells[0] == str(number)
        for number, row in enumerate(rows[:3], start=1)
    )


def _by_numbers(rows: list[_Row], separator: str) -> _Candidate | None:
    """The block of equally wide rows of numbers, scored by the digits that it explains."""
    numeric = {
        index: [column for column, cell in enumerate(row.cells) if is_number(cell)]
        for index, row in enumerate(rows)
        if not row.commented
    }
    widths = Counter(len(rows[index].cells) for index, columns in numeric.items() if columns)
    if not widths:
        return None
    width = max(widths, key=lambda width: (widths[width], width))
    block = {
        i: columns for i, columns in numeric.items() if columns and len(rows[i].cells) == width
    }
    counts = Counter(column for columns in block.values() for column in columns)
    usual = {column for column, count in counts.items() if 2 * count >= max(counts.values())}
    digits = sum(
        sum(map(str.isdigit, rows[index].cells[column]))
        for index, columns in block.items()
        for column in columns
    )
    # Tabs are blanks too, and a text cell between them may hold a number: let them win that tie.
    score = digits + 0.5 if width > 1 and separator != "\t" else digits * min(width, 2)
    start = _first_data_row(rows, min(i for i in block if usual & set(block[i])), usual)
    names, after = _header_above(rows, start, width, separator, sorted(usual))
    return _Candidate(score, separator, names, after, sorted(usual))


def _first_data_row(rows: list[_Row], start: int, numeric: set[int]) -> int:
    """Step back over damaged rows, so that they are reported and not taken for titles."""
    while start and not rows[start - 1].commented:
        cells = [cell for column, cell in enumerate(rows[start - 1].cells) if column in numeric]
        damaged = len(cells) == len(numeric) and all(
            fold(cell) in MISSING or cell.lstrip("+-")[:1].isdigit() for cell in cells
        )
        if not (damaged or any(map(is_number, cells))):
            break
        start -= 1
    return start


def _header_above(
    rows: list[_Row], start: int, width: int, separator: str, numeric: list[int]
) -> tuple[list[str], int]:
    """The names above a block of numbers, if any, and the index of the row below them."""
    counting = [str(position) for position in range(width)]
    last_cells = [row.cells[-1] for row in rows[start + 1 :]]
    only_floats_follow = last_cells and not any(cell.lstrip("-").isdigit() for cell in last_cells)
    if rows[start].cells in (counting, ["", *counting[:-1]]) and only_floats_follow:
        return [""] * width, start + 1  # pandas heads unnamed columns with their positions
    for index in reversed(range(start)):
        names = _names(rows[index], separator)
        if rows[index].commented:
            if len(names) == width and not any(map(is_number, names)):
                return names, index + 1
        elif not (index and _is_units(names, numeric)):
            named = sum(bool(names[column]) for column in numeric if column < len(names))
            if 2 * named > len(numeric):
                return names, index + 1
            break
    return [""] * width, start


def _is_units(cells: list[str], coordinates: list[int]) -> bool:
    """Whether a row gives units (or only rules off the header) where the coordinates belong."""
    if not "".join(cells).strip("-=_:"):
        return True
    texts = [fold(cells[column]) for column in coordinates if column < len(cells)]
    if any(texts):
        named = any(_UNIT.fullmatch(text) or angle_units(text) for text in texts)
        return named and not any(re.match(r"[-+−nsew. ]*\d", text) for text in texts)
    return not any(map(is_number, cells)) and any(_UNIT.fullmatch(fold(cell)) for cell in cells)


def _layout(found: _Candidate, rows: list[_Row], head: list[str], source: str) -> Layout:
    names, after, notes = found.names, found.after, [""] * len(found.names)
    if after < len(rows) and _is_units(rows[after].cells, found.coordinates):
        notes, after = (rows[after].cells + notes)[: len(names)], after + 1
    periodic = {match[1] for match in map(_PLUMED_PERIOD.match, head) if match}
    notes = [
        "radians" if name in periodic else note for name, note in zip(names, notes, strict=True)
    ]
    if _has_row_names(rows[after:], names):
        names, notes = ["", *names], ["", *notes]
    return Layout(
        found.separator,
        Header(source, tuple(names), tuple(notes)),
        rows[after - 1].last_line if after else 0,
        evident_decimal_mark(cell for row in rows[after:] for cell in row.cells),
    )
