"""Sinkhorn's algorithm on a dense kernel."""

from __future__ import annotations

import numpy as np

TOLERANCE = 2e-4  # on the mass that is out of place
ITERATIONS = 100  # between two absorptions of the scalings into the kernel
ROUNDS = 60
REFIT_ROUNDS = 10
RELAXATION = 1.6
TINY = 1e-30  # keeps empty and unreachable cells finite


def scale(
    plan: np.ndarray, rows: np.ndarray, columns: np.ndarray, tolerance: float = TOLERANCE
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Factors for the rows and columns of `plan` that give it these sums, and whether they do."""
    u, v = np.ones(len(rows)), np.ones(len(columns))
    # The products avoid BLAS, whose threads would spin against those that train.
    for iteration in range(ITERATIONS):
        # Over-relaxation is much faster near the solution, and unsafe far from it.
        u *= _relaxed((rows + TINY) / (u * np.einsum("ij,j->i", plan, v) + TINY), iteration)
        arrived = v * np.einsum("ij,i->j", plan, u)
        if np.abs(arrived - columns).sum() < tolerance:
            return u, v, True
        v *= _relaxed((columns + TINY) / (arrived + TINY), iteration)
    return u, v, False


def refit(plan: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, float]:
    """A solved plan scaled to nearby sums, and the mass that is still out of place."""
    plan = plan * (rows > 0)[:, None] * (columns > 0)
    for _ in range(REFIT_ROUNDS):
        u, v, converged = scale(plan, rows, columns)
        plan *= u[:, None] * v
        if converged:
            break
    sums = (plan.sum(axis=1), rows), (plan.sum(axis=0), columns)
    return plan, max(float(np.abs(found - wanted).sum()) / 2 for found, wanted in sums)


def _relaxed(ratio: np.ndarray, iteration: int) -> np.ndarray:
    return ratio * np.clip(ratio, 0.7, 1.4) ** (RELAXATION - 1) if iteration else ratio


def solve_plan(
    log_kernel: np.ndarray, rows: np.ndarray, columns: np.ndarray, tolerance: float = TOLERANCE
) -> tuple[np.ndarray, bool]:
    """The entropic plan with these sums, and whether it converged.

    The kernel is sharpened by stages, each starting from the last one's potentials, and is only
    exponentiated together with them: distant marginals at small variance do not underflow.
    """
    centred = log_kernel - log_kernel.max(axis=1, keepdims=True)
    centred -= centred.max(axis=0)
    masses = np.log(rows + TINY)[:, None] + np.log(columns + TINY)
    sharpness = min(1.0, 30 / max(-centred.min(), 1))
    f, g = np.zeros(len(rows)), np.zeros(len(columns))
    for _ in range(ROUNDS):
        plan = np.exp(np.clip(sharpness * (centred + f[:, None] + g) + masses, -300, 100))
        u, v, converged = scale(plan, rows, columns, tolerance)
        if converged and sharpness == 1:
            break
        f, g = f + np.log(u) / sharpness, g + np.log(v) / sharpness
        sharpness = min(1.0, 3 * sharpness)
    return u[:, None] * plan * v, converged
