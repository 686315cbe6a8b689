"""The samples that a run keeps, so that its figures can be drawn again without the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Gallery:
    """Points in the manifold's own coordinates. Time rises along every time axis."""

    times: np.ndarray  # [5]
    backward: np.ndarray  # [N, 5, size] paths sampled from the prior
    forward: np.ndarray  # [N, 5, size] paths sampled from the data
    movie_times: np.ndarray  # [F]
    movie: np.ndarray  # [M, F, size] paths sampled from the prior
    data: np.ndarray  # [K, size] draws of the marginal, or a file's training points
    prior: np.ndarray  # [K, size]
    exact_points: np.ndarray | None = None  # [R, C, size] cell centres of the grid solution
    exact_areas: np.ndarray | None = None  # [R, C]
    exact_density: np.ndarray | None = None  # [5, R, C] against Riemannian volume

    def save(self, path: Path | str) -> None:
        """Write one .npz archive at exactly `path`."""
        arrays = {name: array for name, array in vars(self).items() if array is not None}
        with open(path, "wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        with np.load(path) as archive:
            return cls(**archive)
