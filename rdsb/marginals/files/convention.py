"""A user's way of writing points: their columns, in their order, units and ranges."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rdsb.marginals.files.charts import (
    Angles,
    Cartesian,
    Chart,
    Geographic,
    Hyperboloid,
    Poincare,
    UnitVector,
)
from rdsb.marginals.files.labels import label_rows
from rdsb.marginals.files.rotations import ROTATION_CHARTS

_CHARTS = {
    chart.__name__: chart
    for chart in (UnitVector, Geographic, Angles, Cartesian, Hyperboloid, Poincare)
} | {chart.__name__: chart for chart in ROTATION_CHARTS.values()}


@dataclass(frozen=True)
class Convention:
    """One chart for each factor, and where the charts' columns stood in the file."""

    charts: tuple[Chart, ...]
    positions: tuple[int, ...]
    width: int  # of the whole file

    @property
    def names(self) -> list[str]:
        """The names of the coordinates, in the file's order."""
        names = [name for chart in self.charts for name in chart.names]
        return [names[index] for index in np.argsort(self.positions)]

    @property
    def length_unit(self) -> tuple[str, float]:
        """The unit in which users think of distances, and how many of it make a unit of length."""
        units = {chart.length_unit for chart in self.charts}
        return units.pop() if len(units) == 1 else ("", 1.0)

    def by_factor(self, points: np.ndarray) -> Iterator[tuple[Chart, np.ndarray]]:
        """Each chart with its part of the points."""
        ends = np.cumsum([chart.size for chart in self.charts])
        return zip(self.charts, np.split(points, ends[:-1], axis=1), strict=True)

    def encode(self, points: np.ndarray) -> np.ndarray:
        """Points as the values of the columns `names`."""
        parts = [chart.encode(part) for chart, part in self.by_factor(np.asarray(points, float))]
        return np.hstack(parts)[:, np.argsort(self.positions)]

    def locations(self, points: np.ndarray) -> np.ndarray:
        """For each point, a number from 0 that it shares with other spellings of that point."""
        parts = [chart.locations(part) for chart, part in self.by_factor(points)]
        return label_rows(np.hstack(parts))

    def to_json(self) -> dict[str, Any]:
        """Plain data that `from_json` reads back."""
        charts = [{"chart": type(chart).__name__, **asdict(chart)} for chart in self.charts]
        return {"charts": charts, "positions": self.positions, "width": self.width}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Convention":
        """The convention that `to_json` wrote."""
        charts = (
            _CHARTS[c["chart"]](tuple(c["names"]), c["units"], tuple(c["unsigned"]), c["axes"])
            for c in data["charts"]
        )
        return cls(tuple(charts), tuple(data["positions"]), data["width"])
