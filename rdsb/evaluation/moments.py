"""The spreads of standardised features and their correlations, against a reference's."""

import math

import numpy as np

from rdsb.evaluation.counts import FALSE_ALARM, Error

_BOUND = 2.0  # spreads at which features are cut off, so that heavy tails add no noise
_MARGIN = 0.2  # of variance, which is a tenth of a spread


class MomentJudge:
    """The largest error in the second moments about the reference's centre."""

    def __init__(self, reference: np.ndarray, draws: float) -> None:
        """`reference` is in random order, and is as noisy as `draws` independent points."""
        first, second = map(_moments, np.array_split(reference, 2))
        self._moments, self._draws = (first + second) / 2, draws
        self._noise = np.abs(first - second).max() * math.sqrt(len(reference)) / 2  # of one point
        # No product of two features has a larger variance, by Cauchy and Schwarz.
        self._variance = np.square(np.square(reference.clip(-_BOUND, _BOUND))).mean(0).max()

    def error(self, features: np.ndarray) -> Error:
        noise = 1 / len(features) + 1 / self._draws
        floor = float(self._noise * math.sqrt(noise))
        # Bernstein's inequality, for every entry at once.
        exponent = math.log(2 * self._moments.size / FALSE_ALARM) * noise
        chance = math.sqrt(2 * self._variance * exponent) + 2 / 3 * _BOUND**2 * exponent
        value = float(np.abs(_moments(features) - self._moments).max())
        return Error(value, floor, max(floor + _MARGIN, chance))


def _moments(features: np.ndarray) -> np.ndarray:
    bounded = features.clip(-_BOUND, _BOUND)
    return bounded.T @ bounded / len(bounded)
