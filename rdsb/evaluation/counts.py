"""Counted samples against the masses of cells, and how far chance alone takes them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaincinv, gammaln, xlog1py, xlogy

FALSE_ALARM = 1e-3  # the chance, at most, that one check fails a perfect sampler
MARGIN = 0.04  # above a noise floor: twice the mass that a trained network misplaces
# The mass that may be lost altogether, and that may lie where none belongs: a little above what a
# network misplaces, and below a mode of 4% with the noise of a file's rows.
MISSING, MISPLACED = 0.025, 0.03
_LOPSIDED = 4  # the ratio of two shares of a cell from which the lesser counts as none


class Error(NamedTuple):
    """A figure, what a perfect sampler gets on average with as many samples, and what passes."""

    value: float
    noise_floor: float
    limit: float

    @classmethod
    def above(cls, value: float, noise_floor: float, chance: float) -> "Error":
        """It may pass its floor by the margin, or by what `chance` explains if that is more."""
        return cls(float(value), float(noise_floor), float(noise_floor + max(MARGIN, chance)))

    @property
    def passed(self) -> bool:
        return self.value <= self.limit


class Masses(NamedTuple):
    """The least and the most that each cell should hold, as estimated from `draws` points."""

    low: np.ndarray
    high: np.ndarray
    draws: float = math.inf

    @classmethod
    def counted(cls, counts: np.ndarray) -> "Masses":
        return cls(counts / counts.sum(), counts / counts.sum(), counts.sum())


Tally = tuple[np.ndarray, Masses]  # the samples in each cell of one partition, and its masses


def total_variations(tallies: Sequence[Tally]) -> list[Error]:
    """For each partition, the share of samples that must change cells to meet its masses."""
    errors = []
    for counts, (low, high, draws) in tallies:
        count, masses = counts.sum(), (low + high) / (low + high).sum()
        shares = counts / count
        value = max((low - shares).clip(0).sum(), (shares - high).clip(0).sum())
        floor = math.hypot(_mean_deviations(count, masses).sum() / 2, _halves(masses, draws) / 2)
        # McDiarmid's inequality: one point moves a total variation by its own mass at most.
        chance = math.sqrt(math.log(len(tallies) / FALSE_ALARM) / 2 * (1 / count + 1 / draws))
        errors.append(Error.above(value, floor, chance))
    return errors


def worst(errors: Sequence[Error]) -> Error:
    return Error(*map(max, zip(*errors, strict=True)))


def misplaced(tallies: Sequence[Tally]) -> dict[str, Error]:
    """The mass that the samples all but miss, and their share in cells that hold next to none.

    A total variation cannot tell a lost mode from a small error in every cell; a ratio can.
    """
    level = FALSE_ALARM / sum(len(counts) for counts, _ in tallies)
    missing, surplus = 0.0, 0.0
    for counts, (low, high, draws) in tallies:
        count = counts.sum()
        missing = max(missing, _shortfall(counts / count, count, low, draws, level))
        surplus = max(surplus, _shortfall(high, draws, counts / count, count, level))
    return {
        "missing_share": Error(missing, 0.0, MISSING),
        "surplus_share": Error(surplus, 0.0, MISPLACED),
    }


def largest_share(share: float, count: int) -> float:
    """What `share` of `count` points may come to by chance: Clopper and Pearson's bound."""
    return float(betaincinv(share * count + 1, (1 - share) * count, 1 - FALSE_ALARM))


def _shortfall(
    shares: np.ndarray, count: float, others: np.ndarray, other_count: float, level: float
) -> float:
    """What `shares` lack of `others`, in the cells where they are far and significantly less."""
    short = _LOPSIDED * shares < others
    shares, others = shares[short], others[short]
    # Given the points of both kinds in a cell, those of either kind are binomial.
    chances = betainc(others * other_count, shares * count + 1, other_count / (count + other_count))
    return float((others - shares)[chances < level].sum())


def _halves(masses: np.ndarray, draws: float) -> float:
    """The total variation between two halves of `draws` points, averaged over all halvings.

    The whole is half as far from the distribution that it was drawn from.
    """
    if math.isinf(draws):
        return 0.0
    return float(2 * masses @ _mean_deviations(np.rint(masses * draws).clip(1), np.array(0.5)))


def _mean_deviations(count: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """E|Binomial(count, p)/count − p| by de Moivre's formula, which holds for rare cells too."""
    p = masses.clip(0, 1 - 1e-12)
    k = np.floor(count * p) + 1
    log_ways = gammaln(count + 1) - gammaln(k + 1) - gammaln(count - k + 1)
    return 2 * k / count * np.exp(log_ways + xlogy(k, p) + xlog1py(count - k + 1, -p))
