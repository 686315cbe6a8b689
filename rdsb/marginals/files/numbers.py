"""Cells to numbers: decimal commas, grouped thousands, hemispheres, minutes and seconds.

A cell that holds no number becomes NaN; the caller decides what that means for its row.
"""

import math
import re
from collections.abc import Iterable

import numpy as np

TEXT = np.dtypes.StringDType()
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", ".", "?")

_CHUNK = 4096
_SAMPLE = 2000
_SPELLING = str.maketrans("−–－．\xa0\u202f", "---.  ", "\0")
_PLAIN = re.compile(r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, group in (".,", ",.")
}
_PART = r"(\d{1,3}(?:\.\d*)?)"
_SEXAGESIMAL = re.compile(
    rf"""([-+NSEW]?) ?{_PART} ?([°ºD]?)"""
    rf"""(?:(?:(?<=[°ºD ])|:) ?{_PART} ?['′’]?(?:(?:(?<=['′’ ])|:) ?{_PART} ?(?:["″”]|'')?)?)?"""
    r" ?([NSEW]?)"
)


def is_number(cell: str) -> bool:
    """Whether a cell reads as a number or an angle, under either decimal mark."""
    if _PLAIN.fullmatch(cell.strip()):
        return True
    return math.isfinite(_sexagesimal(cell.replace(",", "."), "NS")) or math.isfinite(
        _sexagesimal(cell.replace(",", "."), "EW")
    )


def evident_decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of these cells can only be using as a decimal mark: 4,5 but not 4,500."""
    votes = {".": 0, ",": 0}
    for cell in map(str.strip, cells):
        for mark, other in (".,", ",."):
            readable = mark in cell and (_PLAIN.fullmatch(cell) or _GROUPED[mark].fullmatch(cell))
            votes[mark] += bool(readable and not _GROUPED[other].fullmatch(cell))
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def is_ambiguous(cell: str) -> bool:
    """Whether the cell is a number under both decimal marks, as 1,234 is."""
    text = _tidy(cell)
    return "," in text and bool(_PLAIN.fullmatch(text) and _GROUPED["."].fullmatch(text))


def parse_numbers(cells: np.ndarray, decimal: str | None) -> np.ndarray:
    """Numbers of any size. `decimal` settles the columns that do not show their own mark."""
    mark = evident_decimal_mark(cells[:_SAMPLE].tolist()) or decimal
    if mark != ",":
        values = _plain_numbers(cells)
    else:
        values = _plain_numbers(np.strings.replace(cells, ",", "."))
        values[np.strings.find(cells, ".") >= 0] = np.nan  # the point may group thousands
    for row in _unread(cells, values):
        if mark or not is_ambiguous(cells[row]):
            values[row] = _number(cells[row], mark or evident_decimal_mark([cells[row]]) or ".")
    return values


def parse_angles(cells: np.ndarray, hemispheres: str = "") -> np.ndarray:
    """Angles, where a comma can only be a decimal mark. `hemispheres` is "NS", "EW" or none."""
    if np.any(np.strings.find(cells, ",") >= 0):
        cells = np.strings.replace(cells, ",", ".")
    if hemispheres and cells.size and cells[0].endswith(tuple(hemispheres)):
        values = _with_final_hemisphere(cells, hemispheres)
    else:
        values = _plain_numbers(cells)
    for row in _unread(cells, values):
        values[row] = _sexagesimal(cells[row], hemispheres)
    return values


def _with_final_hemisphere(cells: np.ndarray, hemispheres: str) -> np.ndarray:
    """The fast path for whole columns of 14.5N."""
    values = _plain_numbers(np.strings.rstrip(cells, hemispheres + "° "))
    values[values < 0] = np.nan  # -14.5S could mean either side
    return np.where(np.strings.endswith(cells, hemispheres[1]), -values, values)


def _unread(cells: np.ndarray, values: np.ndarray) -> list[int]:
    rows = np.flatnonzero(np.isnan(values))
    return rows[cells[rows] != ""].tolist()


def _plain_numbers(cells: np.ndarray) -> np.ndarray:
    """Convert by chunks, so that one bad cell slows down only its neighbours."""
    values = np.empty(len(cells))
    for start in range(0, len(cells), _CHUNK):
        chunk = cells[start : start + _CHUNK].tolist()
        try:
            values[start : start + _CHUNK] = list(map(float, chunk))
        except ValueError:
            values[start : start + _CHUNK] = list(map(_float, chunk))
    return values


def _float(text: str) -> float:
    try:
        return float(text) if text else math.nan
    except ValueError:
        return math.nan


def _tidy(cell: str) -> str:
    # A leading apostrophe is how spreadsheets, and our own output, mark a cell as text.
    return cell.translate(_SPELLING).strip().removeprefix("'")


def _number(cell: str, mark: str) -> float:
    text = _tidy(cell)
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-+\d{mark}]", "", text)
    return _float(text.replace(",", "."))


def _sexagesimal(cell: str, hemispheres: str) -> float:
    """An angle such as −14.5, 14.5°, S 14.5 or 14°30′15″S."""
    text = _tidy(cell).upper()
    match = _SEXAGESIMAL.fullmatch(text)
    if not match:
        return _float(text)
    before, degrees, symbol, minutes, seconds, after = match.groups()
    side = before + after
    if side not in ("", "+", "-", *hemispheres):
        return math.nan
    if minutes and not (symbol or side.isalpha()):
        return math.nan  # 12:30:15 may count hours
    parts = [float(part) for part in (degrees, minutes, seconds) if part]
    if any(part > 60 for part in parts[1:]) or not all(part.is_integer() for part in parts[:-1]):
        return math.nan
    size = sum(part / 60**place for place, part in enumerate(parts))
    return -size if side in ("-", "S", "W") else size
