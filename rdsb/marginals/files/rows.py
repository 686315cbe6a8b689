"""Which rows of a table are kept, and why the others are not."""

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from rdsb.errors import InputError
from rdsb.marginals.files.headers import fold
from rdsb.marginals.files.table import Table

_COMPARISONS = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}
_DROP_THEM = "Correct the file, or set drop_bad_rows = true to leave such rows out."


class Rows:
    """A running selection of rows. A bad row stops the reading, unless it may be dropped."""

    def __init__(self, table: Table, drop_bad_rows: bool, remedy: str = _DROP_THEM) -> None:
        self.table = table
        self.kept = np.ones(len(table), bool)
        self.dropped: Counter[str] = Counter()
        self._drop_bad_rows, self._remedy, self._first_bad = drop_bad_rows, remedy, ""
        malformed = np.zeros(len(table), bool)
        malformed[list(table.flaws)] = True
        self.reject(malformed, None, table.flaws.__getitem__)

    def leave_out(self, rows: np.ndarray, reason: str) -> None:
        """Drop the rows of a mask, counting those that were still kept."""
        if count := int(np.count_nonzero(rows & self.kept)):
            self.dropped[reason] += count
            self.kept &= ~rows

    def reject(
        self,
        rows: np.ndarray,
        column: int | None,
        cause: Callable[[int], str],
        remedy: str = "",
        fatal: bool = False,
    ) -> None:
        """Deal with bad rows; `cause` explains one of them. Rows already left out do not matter."""
        bad = np.flatnonzero(rows & self.kept)
        if not bad.size:
            return
        table = self.table
        others = f" (the first of {bad.size:,} such rows)" if bad.size > 1 else ""
        problem = f"{table.place(bad[0], column)}: {cause(int(bad[0]))}{others}"
        if fatal or not self._drop_bad_rows:
            raise InputError(f"{table.header.source}, {problem}. {remedy or self._remedy}")
        self._first_bad = self._first_bad or f" The first bad row is {problem}."
        self.leave_out(rows, "bad rows")

    def require_numbers(self, column: int, values: np.ndarray) -> None:
        """Reject the rows in which a column gave no finite number."""
        self.reject(~np.isfinite(values), column, lambda row: self.table.why_no_number(row, column))

    def require_some(self) -> None:
        """Stop if no row is left."""
        source = self.table.header.source
        if not len(self.table):
            raise InputError(f"{source}: there are no rows below the header. Export it again.")
        if not self.kept.any():
            reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.dropped.items())
            raise InputError(
                f"{source}: no row is left ({reasons}).{self._first_bad} "
                "Check the spec's columns and filters against the file."
            )


def apply_filter(rows: Rows, column: int, condition: dict[str, Any], name: str) -> None:
    """Keep the rows that meet a condition. A missing value is within no bounds."""
    table, passes = rows.table, np.ones(len(rows.table), bool)
    if "one_of" in condition:
        passes &= _is_among(table, column, condition["one_of"])
    if "none_of" in condition:
        passes &= ~_is_among(table, column, condition["none_of"])
    rows.leave_out(~passes, f"where.{name}")
    for key in filter(_COMPARISONS.__contains__, condition):
        bound, dated = condition[key], isinstance(condition[key], str)
        values = _instants(table, column) if dated else table.numbers(column)
        if np.isnan(values).any():
            _reject_unreadable(rows, column, np.isnan(values) & ~table.missing(column), dated)
        passes &= _COMPARISONS[key](values, _instant(bound) if dated else bound)
    rows.leave_out(~passes, f"where.{name}")


def _reject_unreadable(rows: Rows, column: int, unreadable: np.ndarray, dated: bool) -> None:
    def cause(row: int) -> str:
        if dated:
            return f"{rows.table.cell(row, column)} is not an ISO date, such as 2020-02-26"
        return rows.table.why_no_number(row, column)

    rows.reject(unreadable, column, cause)


def _is_among(table: Table, column: int, values: list[Any]) -> np.ndarray:
    """Numbers match by value (4 is 4.0); text and booleans match whatever their letter case."""
    numbers = [value for value in values if type(value) in (int, float)]
    texts = {fold(str(value)) for value in values if type(value) not in (int, float)}
    among = np.isin(table.numbers(column), numbers) if numbers else np.zeros(len(table), bool)
    if texts:
        cells = table.text(column).tolist()
        matching = {cell for cell in set(cells) if fold(cell) in texts}
        among |= np.fromiter(map(matching.__contains__, cells), bool, len(cells))
    return among


def _instants(table: Table, column: int) -> np.ndarray:
    return np.fromiter(map(_instant, table.text(column).tolist()), float, len(table))


def _instant(text: str) -> float:
    """Seconds since 1970, or NaN. A time without an offset is in UTC, wherever rdsb runs."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return np.nan
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def read_weights(rows: Rows, column: int) -> np.ndarray:
    """Every row's weight. Rows that weigh nothing are left out."""
    table = rows.table
    weights = table.numbers(column)
    rows.require_numbers(column, weights)
    name = table.header.names[column] or str(column)
    rows.reject(
        weights < 0,
        column,
        lambda row: f"{table.cell(row, column)} is negative, so it is no weight",
        f"Leave such rows out with where = {{ {name!r} = {{ min = 0 }} }} or drop_bad_rows = true, "
        "or choose another `weight`.",
    )
    rows.leave_out(weights == 0, "zero weight")
    return weights


def group_numbers(rows: Rows, columns: Sequence[int]) -> np.ndarray:
    """For each row, a number that it shares with the rows that agree in these columns."""
    texts = [rows.table.text(column) for column in columns]
    for column, cells in zip(columns, texts, strict=True):
        rows.reject(cells == "", column, lambda _: "the cell is empty, so the row has no group")
    numbers: dict[tuple[str, ...], int] = {}
    keys = zip(*(cells.tolist() for cells in texts), strict=True)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def keep_one_per_group(rows: Rows, groups: np.ndarray, which: str) -> None:
    """Keep the "first" or "last" of each group's remaining rows, in the file's order."""
    candidates = np.flatnonzero(rows.kept)[:: 1 if which == "first" else -1]
    others = np.ones(len(groups), bool)
    others[candidates[np.unique(groups[candidates], return_index=True)[1]]] = False
    rows.leave_out(others, f"not {which} in its group")
