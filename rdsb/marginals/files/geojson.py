"""GeoJSON points as a table: longitude, latitude, any third coordinate, then the properties."""

import gc
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from rdsb.errors import InputError
from rdsb.marginals.files.headers import Header, fold, quote
from rdsb.marginals.files.numbers import TEXT
from rdsb.marginals.files.table import MAX_COLUMNS, Table, require_at_most

MAX_GEOJSON_BYTES = 2**28  # parsed JSON takes about ten times its size in memory
_AXES = ("longitude", "latitude", "z")


class GeoJson:
    """The Point and MultiPoint features of a document, one row for each point."""

    def __init__(self, text: str, source: str) -> None:
        self._positions: list[list[Any]] = []
        self._properties: list[dict[str, Any]] = []
        self._features: list[int] = []
        self._flaws: dict[int, str] = {}
        with _collector_paused():
            for number, feature in enumerate(_features(text, source), start=1):
                self._add(number, feature if isinstance(feature, dict) else {})
        self._axes = 3 if any(len(position) > 2 for position in self._positions) else 2
        self._keys = list({key: None for row in self._properties for key in row})
        require_at_most(len(self._keys), MAX_COLUMNS, "properties", source)
        axes = _AXES[: self._axes]
        others = (f"properties.{key}" if fold(key) in axes else key for key in self._keys)
        self.header = Header(source, (*axes, *map(_text, others)), ("degrees", "degrees"))

    def _add(self, number: int, feature: dict[str, Any]) -> None:
        properties = feature.get("properties")
        properties = properties if isinstance(properties, dict) else {}
        if "id" in feature:
            properties.setdefault("id", feature["id"])
        for position, flaw in _positions(feature.get("geometry", feature)):
            if flaw:
                self._flaws[len(self._features)] = flaw
            self._positions.append(position)
            self._properties.append(properties)
            self._features.append(number)

    def read(self, columns: Sequence[int], coordinates: Sequence[int]) -> Table:
        """Read `columns`."""
        cells = {column: self._column(column) for column in columns}
        return Table(self.header, cells, np.array(self._features, int), "feature", self._flaws)

    def _column(self, column: int) -> np.ndarray:
        if column < self._axes:
            values = [row[column] if column < len(row) else None for row in self._positions]
        else:
            key = self._keys[column - self._axes]
            values = [row.get(key) for row in self._properties]
        if all(type(value) is float for value in values):
            return np.array(values, float)
        return np.array(list(map(_text, values)), TEXT)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """JSON has no cycles, and searching its millions of objects for them doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _features(text: str, source: str) -> list[Any]:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Correct it, or export the file again as one FeatureCollection."
        ) from None
    except (ValueError, RecursionError):
        raise InputError(f"{source}: not GeoJSON: a number or a nesting is too long.") from None
    features = document if isinstance(document, list) else document.get("features", [document])
    if not isinstance(features, list) or not any(
        isinstance(feature, dict) and ("geometry" in feature or "coordinates" in feature)
        for feature in features
    ):
        raise InputError(
            f"{source}: this JSON holds no features. Expected a FeatureCollection of points."
        )
    return features


def _positions(geometry: Any) -> Iterator[tuple[list[Any], str]]:
    """Each position of a geometry, with what is wrong with it, if anything."""
    if not isinstance(geometry, dict) or "coordinates" not in geometry:
        yield [], "it has no geometry with coordinates"
        return
    kind, coordinates = _text(geometry.get("type")), geometry["coordinates"]
    if kind.lower() not in ("point", "multipoint"):
        yield [], f"its geometry is {quote(kind)}, and only Point and MultiPoint are read"
        return
    several = kind.lower() == "multipoint" and isinstance(coordinates, list)
    for position in coordinates if several else [coordinates]:
        if isinstance(position, list) and len(position) >= 2:
            yield position, ""
        else:
            yield [], "its coordinates are not [longitude, latitude]"


def _text(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()  # JSON can spell half a surrogate pair
