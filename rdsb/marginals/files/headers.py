"""Column names: matching them as people write them, and the units that they carry."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from rdsb.errors import InputError

Column = str | int

_LONGEST_NAME = 200
_DEGREES = r"°|(?<![a-z])(?:deg|degs|degrees?|dd|grados|degrés)(?![a-z])"
_RADIANS = r"(?<![a-z])(?:rad|rads|radians?)(?![a-z])"
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_ANGLE_SUFFIX = re.compile(
    rf"(?:\bin )?(?:\bdecimal )?(?:{_DEGREES}|{_RADIANS})[ _]?(?:[news]|north|east|west|south)?\W*$"
)
_WEST_OR_SOUTH = re.compile(r"(?:[ °(\[]|deg_|degrees?_)(?:w|west|s|south) ?[)\]]?$")


def fold(text: str) -> str:
    """The text without what a reader overlooks: case, padding and Unicode's alternative forms."""
    return unicodedata.normalize("NFKC", text.replace("º", "°")).casefold().strip()


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The words of a name, less its units: "Start_Lat (deg)" gives ("start", "lat")."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:_LONGEST_NAME])
    bare = _ANGLE_SUFFIX.sub("", _BRACKETED.sub(" ", fold(spaced)))
    return tuple(re.findall(r"[^\W_]+", bare))


def stem(name: str) -> str:
    """A name reduced to its letters and digits, less its units."""
    return "".join(words(name))


def angle_units(text: str) -> str | None:
    """The unit of angle that a header cell mentions."""
    for units, pattern in (("degrees", _DEGREES), ("radians", _RADIANS)):
        if re.search(pattern, fold(text)):
            return units
    return None


def quote(text: str) -> str:
    """A user's text, fit for one line of a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


@dataclass(frozen=True)
class Header:
    """The columns of a file. A name, or a column's note of units, is empty where there is none."""

    source: str
    names: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def matches(self, column: Column) -> list[int]:
        """The positions that a name or position can mean, by the strictest reading that has any."""
        if isinstance(column, int):
            return [column] if column < len(self.names) else []
        readings: Sequence[Callable[[str], str]] = (str.strip, fold, stem)
        for reading in readings:
            wanted = reading(column)
            found = [i for i, name in enumerate(self.names) if wanted and reading(name) == wanted]
            if found:
                return found
        return []

    def find(self, column: Column, key: str) -> int:
        """The position of the column that the spec's `key` names."""
        found = self.matches(column)
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{self.source}: `{key}` names {column!r}, which fits the columns at positions "
                f"{found}. Give one of those positions instead."
            )
        if isinstance(column, int):
            raise InputError(
                f"{self.source}: `{key}` asks for position {column}, but the last column is at "
                f"{len(self.names) - 1}. Positions count from 0."
            )
        by_stem = {stem(name): name for name in self.names if name}
        close = get_close_matches(stem(column), by_stem, n=1)
        hint = f" Did you mean {quote(by_stem[close[0]])}?" if close else ""
        raise InputError(
            f"{self.source}: `{key}` names {quote(column)}, and there is no such column.{hint} "
            f"{self.listing()}"
        )

    def listing(self) -> str:
        """A sentence that tells the user what there is to choose from."""
        if not any(self.names):
            return f"The file has no header; its positions are 0 to {len(self.names) - 1}."
        more = ", ..." if len(self.names) > 30 else ""
        return f"Its columns are {', '.join(map(quote, self.names[:30]))}{more}."

    def label(self, position: int) -> str:
        """How a message refers to a column."""
        name = self.names[position]
        return f"column {quote(name)}" if name else f"column {position} (counting from 0)"

    def units(self, position: int) -> str | None:
        """The unit of angle that the file declares for a column."""
        return next(filter(None, map(angle_units, self._texts(position))), None)

    def counts_west_or_south(self, position: int) -> bool:
        """Whether the header declares the opposite of the usual sign, as in "Longitude (°W)"."""
        return any(_WEST_OR_SOUTH.search(fold(text)) for text in self._texts(position))

    def hemisphere_column(self, letters: str) -> int | None:
        """The column whose name says that it holds these two letters for a coordinate."""
        axis = "lat(?:itude)?" if letters == "NS" else "lon(?:g|gitude)?"
        pattern = (
            f"(?:{axis})?{letters.lower()}|(?:gps)?{axis}(?:hemi?|hemisphere|dir|direction|ref)"
        )
        named = (i for i, name in enumerate(self.names) if re.fullmatch(pattern, stem(name)))
        return next(named, None)

    def _texts(self, position: int) -> tuple[str, ...]:
        return (*self.notes[position : position + 1], self.names[position])
