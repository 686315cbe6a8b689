"""What to change in a spec whose run fell short."""

from collections.abc import Collection
from typing import Literal, NamedTuple

# What a failed check blames: the samples at an end, their match with its file, the paths between
# the ends, the pairing of the ends, or the density.
Subject = Literal["data", "prior", "data file", "prior file", "paths", "pairing", "density"]

_TRAIN_LONGER = "raise ipf.steps, then time.steps and network.width"
# The default noise length is a tenth to a half of the distance between the marginals' points.
_MOST_NOISE, _LEAST_NOISE = 10.0, 0.01
_FEWEST_STEPS = 20


class Circumstances(NamedTuple):
    """What is known of a run besides its errors."""

    method: str
    steps: int
    noise: float  # the noise length, over the distance between points of the two marginals
    unresolved: bool  # whether float32 rounds away a marginal's detail
    oversmoothed: Collection[str]  # the sides whose smoothed marginal is itself unlike the file


def advice(faults: Collection[Subject], run: Circumstances) -> str:
    """The causes that can be named; failing those, the fix for the first fault."""
    if run.unresolved:
        return 'The points have finer detail than float32 can hold: set precision = "float64".'
    causes, left = [], list(faults)
    for side in ("data", "prior"):
        if f"{side} file" in faults and side in run.oversmoothed:
            causes.append(
                f"The smoothed {side} marginal is unlike its file: set marginals.{side}.smoothing "
                'to "auto", a narrower width or "none"'
            )
            left = [fault for fault in left if fault not in (f"{side} file", "density")]
    if left:
        causes.append(_setting(run) or _fix(left[0], run.method))
    return ". ".join(causes) + "."


def _setting(run: Circumstances) -> str | None:
    if not _LEAST_NOISE <= run.noise <= _MOST_NOISE:
        change = "lower" if run.noise > 1 else "raise"
        return (
            f"The noise length is {run.noise:.2g} times the distance between the marginals' "
            f'points: {change} time.volatility, or leave it at "auto"'
        )
    if run.steps < _FEWEST_STEPS:
        return f"A grid of {run.steps} steps is too coarse: raise time.steps"
    return None


def _fix(fault: Subject, method: str) -> str:
    if fault == "density":
        return (
            'The density fits new points badly: leave marginals.data.smoothing at "auto", or '
            + _TRAIN_LONGER
        )
    if method == "score_matching" and fault == "prior":
        return (
            "The noising process does not reach the prior: raise time.volatility or "
            'time.horizon, or build a bridge with ipf.method = "auto"'
        )
    if method == "exact":
        return "The grids are too coarse: raise time.steps or ipf.cells"
    if method in ("implicit", "mean_matching"):
        return (
            "This method needs several iterations, yet gathers error with each: set ipf.iterations "
            'from the convergence figure, raise ipf.steps, or use ipf.method = "auto"'
        )
    if fault == "pairing":
        return (
            "The pairing of the ends has not settled: raise ipf.extra_iterations or ipf.steps, or "
            "raise time.volatility"
        )
    if fault == "paths":
        return "The paths are not the bridge's: raise ipf.steps, then ipf.cells or ipf.iterations"
    return f"The samples miss the {fault}: {_TRAIN_LONGER}"
