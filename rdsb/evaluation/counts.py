"""Total variation between counted samples and the masses of cells."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy


class Error(NamedTuple):
    """A total variation, beside what a perfect sampler gets on average with as many samples."""

    value: float
    noise_floor: float


def worst(errors: list[Error]) -> Error:
    return Error(max(e.value for e in errors), max(e.noise_floor for e in errors))


def total_variation(cells: np.ndarray, masses: np.ndarray, draws: float = np.inf) -> Error:
    """Compare the cell of each sample with `masses`, which were estimated from `draws` draws."""
    shares = np.bincount(cells, minlength=len(masses)) / len(cells)
    floor = _mean_deviations(len(cells), masses).sum() / 2 * np.sqrt(1 + len(cells) / draws)
    return Error(float(np.abs(shares - masses).sum() / 2), float(floor))


def _mean_deviations(count: int, masses: np.ndarray) -> np.ndarray:
    """E|Binomial(count, p)/count − p| by de Moivre's formula, which holds for rare cells too."""
    p = masses.clip(0, 1 - 1e-12)
    k = np.floor(count * p) + 1
    log_ways = gammaln(count + 1) - gammaln(k + 1) - gammaln(count - k + 1)
    return 2 * k / count * np.exp(log_ways + xlogy(k, p) + xlog1py(count - k + 1, -p))
