"""The points of a file, weighted and split, as a run keeps them."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rdsb.errors import InputError
from rdsb.marginals.files.convention import Convention

_SPLITS = ("train", "validation", "test")
_ARRAYS = ("points", "weights", *_SPLITS)
_LEARNED = "learned/"


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that were kept. `validation` and `test` may be empty; `train` never is."""

    points: np.ndarray  # [rows, size], float64
    weights: np.ndarray  # positive, with mean 1
    train: np.ndarray  # indices of rows
    validation: np.ndarray
    test: np.ndarray
    digest: str  # the file's sha256
    convention: Convention
    file: str  # its name, without folders
    dropped: dict[str, int]  # rows left out, by reason
    learned: dict[str, np.ndarray] = field(default_factory=dict)  # its smoothing's weights, if any

    def summary(self) -> dict[str, Any]:
        """What was read, as plain data: enough to see at a glance that it was read right."""
        count, charts = len(self.points), self.convention.charts
        distinct = int(self.convention.locations(self.points).max()) + 1
        parts = self.convention.by_factor(self.points)
        factors = [chart.summary(part, self.weights) for chart, part in parts]
        return {
            "file": self.file,
            "columns": [name for chart in charts for name in chart.names],
            "read_as": "; ".join(chart.description for chart in charts),
            "rows": count + sum(self.dropped.values()),
            "count": count,
            "dropped": self.dropped,
            "distinct": distinct,
            "duplicates": count - distinct,
            "split": {name: len(getattr(self, name)) for name in _SPLITS},
            **(factors[0] if len(factors) == 1 else {"factors": factors}),
        }

    def save(self, path: Path) -> None:
        """Write one .npz file that needs no pickle."""
        facts = {
            "digest": self.digest,
            "convention": self.convention.to_json(),
            "file": self.file,
            "dropped": self.dropped,
        }
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {_LEARNED + name: array for name, array in self.learned.items()}
        with open(path, "wb") as stream:
            np.savez(stream, facts=json.dumps(facts), **arrays)

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        """Read what `save` wrote."""
        try:
            with np.load(path, allow_pickle=False) as stored:
                facts = json.loads(stored["facts"].item())
                facts["convention"] = Convention.from_json(facts["convention"])
                facts["learned"] = {
                    name.removeprefix(_LEARNED): stored[name]
                    for name in stored
                    if name.startswith(_LEARNED)
                }
                return cls(**{name: stored[name] for name in _ARRAYS}, **facts)
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path}: the run's copy of its data is missing or damaged ({error}). "
                "Restore it, or run the spec into a new folder."
            ) from None
