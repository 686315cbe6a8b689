"""Delimited text: CSV, TSV, columns between spaces, and PLUMED's COLVAR."""

import io
import json
import re
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter

import numpy as np

from rdsb.errors import InputError
from rdsb.marginals.files.headers import fold
from rdsb.marginals.files.layout import COMMENT, SPACE, find_layout, fits, split_lines
from rdsb.marginals.files.numbers import TEXT, is_number
from rdsb.marginals.files.table import MAX_ROWS, Recogniser, Table, require_at_most

_HEAD_CHARACTERS = 2**19
_HEAD_LINES = 5000
_MAX_LINE = 2**24
_CELLS_AT_ONCE = 2**16
_FOOTER_ROWS = 10
_NUMBER_START = frozenset("0123456789+-.")
_COMMENT_START = frozenset("#%@/`")
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?|mean:?|average:?")


def open_text(data: bytes) -> io.TextIOWrapper:
    """A file's text. Bytes that are not Unicode stay visible as escapes, such as \\xe4."""
    encoding = json.detect_encoding(data)
    return io.TextIOWrapper(io.BytesIO(data), encoding, "backslashreplace", newline="")


class DelimitedText:
    """A text table, whose rows are split only once it is known which columns are needed."""

    def __init__(self, data: bytes, source: str, recognise: Recogniser) -> None:
        self._data = data
        head = open_text(data).readlines(_HEAD_CHARACTERS)[:_HEAD_LINES]
        require_at_most(max(map(len, head), default=0), _MAX_LINE, "characters in a line", source)
        self._layout = find_layout(head, source, recognise)
        self.header = self._layout.header

    def read(self, columns: Sequence[int], coordinates: Sequence[int]) -> Table:
        """Read `columns`. `coordinates` are those among them that tell data from other rows."""
        lines = array("q")
        flaws: dict[int, str] = {}
        last_rows: deque[list[str]] = deque(maxlen=_FOOTER_ROWS)
        rows = self._rows(coordinates, lines, flaws, last_rows)
        picked = map(itemgetter(*columns), rows)
        blocks: list[np.ndarray] = [np.empty((0, len(columns)), TEXT)]
        while block := list(islice(picked, _CELLS_AT_ONCE // len(columns))):
            blocks.append(np.array(block, TEXT).reshape(-1, len(columns)))
            require_at_most(len(lines), MAX_ROWS, "rows", self.header.source)
        count = len(lines)
        while last_rows and _is_footer(last_rows.pop(), coordinates):
            count -= 1
        cells = {
            column: np.concatenate([block[:, index] for block in blocks])[:count]
            for index, column in enumerate(columns)
        }
        return Table(
            self.header,
            cells,
            np.array(lines[:count], int),
            flaws={row: flaw for row, flaw in flaws.items() if row < count},
            decimal=self._layout.decimal,
            footer=len(lines) - count,
        )

    def _rows(
        self,
        coordinates: Sequence[int],
        lines: "array[int]",
        flaws: dict[int, str],
        last_rows: deque[list[str]],
    ) -> Iterator[list[str]]:
        """The data rows, each as wide as the header, noting their lines and flaws on the way."""
        separator, skipped = self._layout.separator, self._layout.skipped_lines
        reader = split_lines(islice(open_text(self._data), skipped, None), separator)
        width, probe, end = len(self.header.names), coordinates[0], skipped
        for row in reader:
            line, end = end + 1, skipped + reader.line_num
            if line != end:
                self._require_closed_quotes(row, line, coordinates)
            if (
                len(row) != width
                or row[probe][:1] not in _NUMBER_START
                or row[0][:1] in _COMMENT_START
            ):
                if not self._is_data(row, line, coordinates):
                    continue
                if not fits(row, width, separator):
                    flaws[len(lines)] = f"the number of cells is {len(row)}, not {width}"
                row += [""] * (width - len(row))
            lines.append(line)
            last_rows.append(row)
            yield row

    def _is_data(self, row: list[str], line: int, coordinates: Sequence[int]) -> bool:
        """False for empty rows, comments, and the header or units again, as in joined files."""
        cells = tuple(map(str.strip, row))
        if not any(cells) or cells in (self.header.names, self.header.notes):
            return False
        if not COMMENT.match(row[0]):
            return True
        fields = SPACE.join(cells).split()
        if fields[:2] == ["#!", "FIELDS"] and tuple(fields[2:]) != self.header.names:
            raise InputError(
                f"{self.header.source}, line {line}: the fields change here. "
                "Split the file at this line."
            )
        # A label such as #12 or @name can start a row of data.
        labelled = len(row) == len(self.header.names) and cells[0][1:2].isalnum()
        return labelled and all(is_number(cells[column]) for column in coordinates)

    def _require_closed_quotes(self, row: list[str], line: int, coordinates: Sequence[int]) -> None:
        """A cell may span lines, but not swallow rows: that is a stray quotation mark."""
        separator, width = self._layout.separator, len(self.header.names)
        lines = (text.split(separator) for text in separator.join(row).splitlines())
        whole_rows = sum(
            len(cells) >= width and all(is_number(cells[column]) for column in coordinates)
            for cells in lines
        )
        if separator == SPACE or whole_rows > 1:
            raise InputError(
                f"{self.header.source}, line {line}: a quotation mark opens a cell that runs on "
                "into the next rows. Close it or remove it."
            )


def _is_footer(row: list[str], coordinates: Sequence[int]) -> bool:
    """Whether a row at the very end holds totals, or a sentence such as "Source: NOAA"."""
    if _TOTAL.fullmatch(fold(row[0])):
        return True
    is_sentence = SPACE in row[0].strip() and any(map(str.isalpha, row[0]))
    return is_sentence and not "".join(row[1:]).strip() and not is_number(row[coordinates[0]])
