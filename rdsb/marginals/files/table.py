"""What every format is read into: a header, and columns of cells that know their lines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from rdsb.errors import InputError
from rdsb.marginals.files.headers import Header, quote
from rdsb.marginals.files.numbers import (
    MISSING,
    TEXT,
    is_ambiguous,
    parse_angles,
    parse_numbers,
)

MAX_BYTES = 2**30
MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000

Recogniser = Callable[[Header], list[int] | None]
"""Gives the positions of the coordinates if a row of names holds them."""


def require_at_most(amount: int, limit: int, what: str, source: str) -> None:
    """Refuse a file that is past one of the stated limits."""
    if amount > limit:
        raise InputError(
            f"{source}: more than the limit of {limit:,} {what}. "
            "Save a sample of the rows, or only the columns needed."
        )


@dataclass(frozen=True)
class Table:
    """Some columns of a file, by position: text as written, or numbers if the format has them."""

    header: Header
    cells: dict[int, np.ndarray]
    places: np.ndarray  # each row's number in the file, from 1
    noun: str = "line"  # what `places` counts
    flaws: dict[int, str] = field(default_factory=dict)  # rows that are malformed as a whole
    decimal: str | None = None
    footer: int = 0  # rows of totals or notes that were left out below the data

    def __len__(self) -> int:
        return len(self.places)

    def numbers(self, column: int) -> np.ndarray:
        """A column as numbers, NaN where a cell holds none."""
        cells = self.cells[column]
        if cells.dtype != TEXT:
            return cells.astype(float)
        values = parse_numbers(cells, self.decimal)
        unread = np.flatnonzero(np.isnan(values))
        for row in unread[np.strings.find(cells[unread], ",") >= 0]:
            if is_ambiguous(cells[row]):
                raise InputError(
                    f"{self.header.source}, {self.place(row, column)}: {self.cell(row, column)} "
                    'can be read two ways. Set decimal = "," or decimal = ".".'
                )
        return values

    def angles(self, column: int, hemispheres: str) -> np.ndarray:
        """A column as angles in its own units, NaN where a cell holds none."""
        cells = self.cells[column]
        return parse_angles(cells, hemispheres) if cells.dtype == TEXT else cells.astype(float)

    def text(self, column: int) -> np.ndarray:
        """A column as text, without padding."""
        return np.strings.strip(self.cells[column].astype(TEXT))

    def missing(self, column: int) -> np.ndarray:
        """The rows whose cell is empty, or says that there is no value."""
        cells = np.strings.lower(self.text(column)).tolist()
        return np.fromiter(map(frozenset(MISSING).__contains__, cells), bool, len(cells))

    def place(self, row: int, column: int | None) -> str:
        """Where a row, or one of its cells, is in the file."""
        place = f"{self.noun} {self.places[row]}"
        return place if column is None else f"{place}, {self.header.label(column)}"

    def cell(self, row: int, column: int) -> str:
        """One cell, quoted for a message."""
        return quote(str(self.cells[column][row]).strip())

    def why_no_number(self, row: int, column: int) -> str:
        """The cause, for a cell that gave NaN or infinity."""
        text = str(self.cells[column][row]).strip()
        return f"{quote(text)} is not a finite number" if text else "the cell is empty"


class Source(Protocol):
    """An opened file, of which only the columns that are needed get read."""

    @property
    def header(self) -> Header: ...

    def read(self, columns: Sequence[int], coordinates: Sequence[int]) -> Table:
        """Read `columns`. `coordinates` are those among them that tell data from other rows."""
        ...
