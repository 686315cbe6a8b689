"""Sinkhorn's iteration on log-potentials, with Anderson acceleration and a falling variance."""

from collections import deque
from typing import NamedTuple

import numpy as np

from rdsb.ipf.exact.heat import REACH, Flow, GridHeat

_TOLERANCE = 2e-5  # total variation left at the prior; the data is met exactly
_WARM_UP_TOLERANCE = 1e-2
_MOST_SWEEPS = 400
_MEMORY = 12
_COOLING = 3.0


class Potentials(NamedTuple):
    """The coupling has the density exp(start(x)) · heat kernel(x, y) · exp(end(y))."""

    start: np.ndarray
    end: np.ndarray
    converged: bool


class _Sweep(NamedTuple):
    start: np.ndarray  # meets the data, given `end`
    end: np.ndarray
    step: np.ndarray  # the change of `end` that would meet the prior
    objective: float  # the concave dual, which a plain sweep never lowers
    error: float


def fit_potentials(
    heat: GridHeat, log_data: np.ndarray, log_prior: np.ndarray, variance: float
) -> Potentials:
    """Solve the Schrödinger system between two normalised, positive densities on the grid."""
    warm_ups = max(0, int(np.log(1 / variance) / np.log(_COOLING)))
    transport = np.zeros_like(log_prior)  # variance × potential, which has a limit at 0
    for stage in range(warm_ups, -1, -1):
        current = variance * _COOLING**stage
        system = _System(heat.flow(current), heat.grid.areas, log_data, log_prior)
        tolerance = _WARM_UP_TOLERANCE if stage else _TOLERANCE
        sweep = system.solve(log_prior + transport / current, tolerance)
        end = sweep.end + sweep.step
        transport = current * (end - log_prior)
    in_reach = max(np.ptp(sweep.start), np.ptp(end)) < REACH
    return Potentials(sweep.start, end, bool(in_reach and sweep.error < _TOLERANCE))


class _System:
    """The two marginal constraints at one variance."""

    def __init__(
        self, flow: Flow, areas: np.ndarray, log_data: np.ndarray, log_prior: np.ndarray
    ) -> None:
        self.flow, self.log_data, self.log_prior = flow, log_data, log_prior
        self.data_mass, self.prior_mass = areas * np.exp(log_data), areas * np.exp(log_prior)

    def sweep(self, end: np.ndarray) -> _Sweep:
        start = self.log_data - self.flow(end)
        step = self.log_prior - self.flow(start) - end
        objective = (self.data_mass * start).sum() + (self.prior_mass * end).sum()
        shortfall = -np.expm1(-np.maximum(step, 0))
        return _Sweep(start, end, step, objective, (self.prior_mass * shortfall).sum())

    def solve(self, end: np.ndarray, tolerance: float) -> _Sweep:
        history = deque([self.sweep(end)], maxlen=_MEMORY)
        for _ in range(_MOST_SWEEPS):
            last = history[-1]
            if last.error < tolerance:
                break
            trial = self.sweep(self._extrapolate(history))
            if len(history) > 1 and not trial.objective >= last.objective:
                history = deque([last], maxlen=_MEMORY)
            else:
                history.append(trial)
        return history[-1]

    def _extrapolate(self, history: deque[_Sweep]) -> np.ndarray:
        """The mix of recent results whose steps cancel best, where the prior has its mass."""
        results = np.stack([sweep.end + sweep.step for sweep in history])
        steps = np.stack([sweep.step for sweep in history]) * np.sqrt(self.prior_mass)
        changes = np.diff(steps, axis=0).reshape(len(history) - 1, steps[-1].size)
        mix = np.linalg.lstsq(changes @ changes.T, changes @ steps[-1].ravel(), rcond=1e-12)[0]
        return results[-1] - np.tensordot(mix, np.diff(results, axis=0), 1)
