"""Regular bins, and the histograms and Gaussian blurs over them that estimate densities."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Bins:
    """Equal cells of an interval or a circle."""

    low: float
    high: float
    count: int
    periodic: bool = False

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def width(self) -> float:
        return self.span / self.count

    @property
    def centres(self) -> np.ndarray:
        return self.low + (np.arange(self.count) + 0.5) * self.width

    def holds(self, values: np.ndarray) -> np.ndarray:
        return (
            np.isfinite(values) if self.periodic else (values >= self.low) & (values <= self.high)
        )

    def shortest(self, steps: np.ndarray) -> np.ndarray:
        """Differences of values, taken the short way round a circle."""
        return steps - self.span * np.round(steps / self.span) if self.periodic else steps

    def neighbours(self, values: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The two cells round each value, with the weights of linear interpolation."""
        position = (values - self.low) / self.width - 0.5
        below = np.floor(position)
        share = position - below
        cells = below.astype(int) + np.arange(2).reshape(2, *[1] * below.ndim)
        cells = cells % self.count if self.periodic else cells.clip(0, self.count - 1)
        return [(cells[0], 1 - share), (cells[1], share)]


def histogram(x: Bins, y: Bins, coordinates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mass in each cell, [y, x]. Points are shared among neighbours, against moiré."""
    inside = x.holds(coordinates[:, 0]) & y.holds(coordinates[:, 1])
    columns = x.neighbours(coordinates[inside, 0])
    mass = np.zeros(y.count * x.count)
    for row, row_share in y.neighbours(coordinates[inside, 1]):
        row_weights = weights[inside] * row_share
        for column, share in columns:
            mass += np.bincount(row * x.count + column, row_weights * share, mass.size)
    return mass.reshape(y.count, x.count)


def blur(image: np.ndarray, bins: Bins, cells: float | np.ndarray) -> np.ndarray:
    """A Gaussian blur of each row, whose standard deviation in cells may differ by row."""
    # By FFT: for matrices this small, a threaded product spends its time waiting.
    length = bins.count if bins.periodic else 2 * bins.count
    offsets = np.fft.fftfreq(length, 1 / length)
    kernel = np.exp(-0.5 * np.minimum((offsets / cells) ** 2, 100))
    spectrum = np.fft.rfft(kernel / kernel.sum(axis=-1, keepdims=True))
    return np.fft.irfft(np.fft.rfft(image, length) * spectrum, length)[:, : bins.count].clip(0)
