"""A file's weighted rows as equally weighted points."""

from typing import NamedTuple

import numpy as np

from rdsb.marginals.files.labels import label_rows

# A smaller file counts as repeated to this size. Its rows are then all that is known of the
# distribution, and halves that each lacked some would let any sampler pass.
FEWEST_ROWS = 200


class Resampled(NamedTuple):
    """Rows in random order, each as often as its weight asks: a heavy one lies in both halves."""

    features: np.ndarray
    rows: np.ndarray  # the row that each point is
    file_rows: int
    held_out: np.ndarray | None = None  # which points, if the file is split by groups of rows

    @property
    def draws(self) -> int:
        """How many independent points are as noisy."""
        return max(FEWEST_ROWS, round(1 / (1 / self.file_rows + 1 / len(self.rows))))


def locations(
    points: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The first row at each distinct point and its total weight, in an order free of any unit."""
    labels = label_rows(points)
    firsts = np.sort(np.unique(labels, return_index=True)[1])
    return firsts, np.bincount(labels, weights)[labels[firsts]]


def resample(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Systematic resampling, which gives each row its due to within one point."""
    order = random.permutation(len(weights))  # or the stride might follow a period of the file
    ends = np.cumsum(weights[order])
    marks = (np.arange(count) + 0.5) * (ends[-1] / count)
    return random.permutation(order[np.searchsorted(ends, marks)])
