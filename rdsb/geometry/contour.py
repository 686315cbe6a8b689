"""Heat kernels of constant curvature in any dimension, in NumPy, for filling tables.

With λ = (dim − 1)/2, curvature κ = ±1 and C = cos or cosh, the kernel at distance r is

    Γ(λ) e^(κλ²t/2) / ((2π)^λ t √(2πt)) · 1/(2πi) ∫ w e^(−w²/2t) (κ (C(w) − C(r)))^(−λ) dw

on a path that comes from +∞ below the real axis, passes left of w = r and returns above it. On
the sphere this is the eigenfunction series summed under a Gaussian integral. The path is laid
through the integrand's saddle point, where nothing cancels, so the far tails keep their digits.
Both functions return the log of the kernel over the flat Gaussian at the same distance.
"""

import math
from collections.abc import Callable

import numpy as np

Integrand = Callable[[np.ndarray], np.ndarray]


def sphere_log_ratio(dim: int, radius: np.ndarray, variance: np.ndarray) -> np.ndarray:
    if dim == 1:
        turns = np.pi * np.arange(-12, 13)[:, None, None]
        return np.log(np.exp(-2 * turns * (turns + radius) / variance).sum(axis=0))
    order = (dim - 1) / 2

    def log_integrand(shift: np.ndarray) -> np.ndarray:
        """As a function of (w² − r²)/2, in which all singularities lie on the positive axis."""
        w = np.sqrt(radius**2 + 2 * shift + 0j)
        factors = np.expm1(2j * shift / (w + radius)) * np.expm1(1j * (w + radius))
        return -shift / variance - order * (np.log(factors / 2) - 1j * w)

    guess = order * variance * (1 + order * variance / 2)
    saddle, width, bend = _saddle(log_integrand, guess, room=np.inf)
    step = 0.4
    nodes = step * (np.arange(20) + 0.5)[:, None, None]
    path = saddle + 1j * width * nodes + bend * nodes**2
    integral = _log_integral(log_integrand(path), step * (1j * width + 2 * bend * nodes))
    return integral + _log_prefactor(order, variance) + order**2 * variance / 2


def hyperbolic_log_ratio(dim: int, radius: np.ndarray, variance: np.ndarray) -> np.ndarray:
    if dim == 1:
        return np.zeros(np.broadcast_shapes(radius.shape, variance.shape))
    order = (dim - 1) / 2
    span = np.cosh(radius) + 1

    def log_integrand(shift: np.ndarray) -> np.ndarray:
        """As a function of (cosh w − cosh r)/span, which is regular between −1 and 0."""
        w = np.arccosh(span * (1 + shift) - 1 + 0j)
        gaussian = (radius**2 - w**2) / (2 * variance)
        return gaussian + np.log(w / np.sinh(w)) - order * np.log(-shift + 0j)

    guess = order / (1 + (2 + radius) / variance)
    saddle, width, bend = _saddle(log_integrand, guess, room=1.0)
    # At large variance the integrand decays like a power, so the nodes spread exponentially.
    step, slope = 0.2, np.clip(2 * bend / width, -0.7, 0.7)
    even = step * (np.arange(48) + 0.5)[:, None, None]
    nodes, spacing = even + (even / 3.5) ** 3, step * (1 + 3 * even**2 / 3.5**3)
    path = saddle + width * (1j * np.sinh(nodes) + slope * (np.cosh(nodes) - 1))
    steps = spacing * width * (1j * np.cosh(nodes) + slope * np.sinh(nodes))
    integral = _log_integral(log_integrand(path), steps) + (1 - order) * np.log(span)
    return integral + _log_prefactor(order, variance) - order**2 * variance / 2


def _log_prefactor(order: float, variance: np.ndarray) -> np.ndarray:
    return math.lgamma(order) + (order - 1) * np.log(variance)


def _log_integral(log_values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Log of 1/(2πi) ∫ along a path symmetric about the real axis, from its upper half."""
    peak = log_values[0].real
    return peak + np.log((np.exp(log_values - peak) * steps).imag.sum(axis=0) / np.pi)


def _saddle(
    log_integrand: Integrand, guess: np.ndarray, room: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The integrand's minimum on (−room, 0), and the width and bend of its steepest descent."""

    def place(distance: np.ndarray) -> np.ndarray:
        return -distance / (1 + distance / room)

    distance = guess
    for stride in 0.5 ** np.arange(7):
        inner, outer = (log_integrand(place(distance * k)).real for k in (0.99, 1.01))
        distance = distance * np.exp(np.where(outer < inner, stride, -stride))
    saddle = place(distance)
    h = 0.05 * np.minimum(-saddle, room + saddle)
    a, b, c, d = (log_integrand(saddle + k * h).real for k in (-1.5, -0.5, 0.5, 1.5))
    second, third = (a - b - c + d) / (2 * h**2), (d - 3 * c + 3 * b - a) / h**3
    return saddle, second**-0.5, third / (6 * second**2)
