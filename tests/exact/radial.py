"""An independent solution of bridges between laws that are symmetric about one centre.

The distance to the centre is then a diffusion on a line, with generator (A f')' / 2A, where A(r)
is the area of the shell of radius r. This file uses nothing of rdsb, so that it can judge it.

    space = rotations()
    bridge = RadialBridge(space, wrapped_normal(space, 0.3), wrapped_normal(space, 0.8), 0.5)
    error, noise_floor = bridge.score(radii, spent=0.25)
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# A law is the density of the radius on the line, up to a constant factor.
Law = Callable[[np.ndarray], np.ndarray]


class Space(NamedTuple):
    dim: int
    shell: Law  # A(r), which is also the uniform law
    reach: float  # the largest radius
    closed: bool  # whether geodesics return after a length of 2π


def sphere(dim):
    return Space(dim, lambda r: np.sin(r) ** (dim - 1), math.pi, closed=True)


def rotations():
    """SO(3), with the angle of a rotation as its distance from the identity."""
    return Space(3, lambda r: np.sin(r / 2) ** 2, math.pi, closed=True)


def hyperbolic_plane(reach=8.0):
    """Curvature −1. No path may come near `reach`, where it would be reflected."""
    return Space(2, np.sinh, reach, closed=False)


def euclidean(dim, reach):
    return Space(dim, lambda r: r ** (dim - 1), reach, closed=False)


def wrapped_normal(space, scale):
    """The law of exp(centre, scale · standard normal)."""
    turns = 2 * math.pi * np.arange(-4, 5) if space.closed else np.zeros(1)

    def law(r):
        lengths = np.abs(r[:, None] + turns)
        return (lengths ** (space.dim - 1) * np.exp(-0.5 * (lengths / scale) ** 2)).sum(1)

    return law


def von_mises_fisher(space, concentration):
    """A negative concentration puts the law at the centre's antipode."""
    return lambda r: space.shell(r) * np.exp(concentration * np.cos(r) - abs(concentration))


class RadialBridge:
    """Sinkhorn on a finite-volume chain, from `data` to `prior` over a total `variance`.

    A cell must be well below variance / distance travelled, or the chain's tails are too heavy.
    """

    def __init__(self, space, data, prior, variance, cells=400):
        self.variance = variance
        self.edges = np.linspace(0, space.reach, cells + 1)
        width = space.reach / cells
        volumes = self._masses(space.shell)
        conductances = space.shell(self.edges[1:-1]) / (2 * width)
        self.rates = (np.diag(conductances, 1) + np.diag(conductances, -1)) / volumes[:, None]

        data, prior = (mass / mass.sum() for mass in map(self._masses, (data, prior)))
        transition = self.transition(variance)
        self.end = np.ones(cells)
        for _ in range(20_000):
            self.start = data / np.maximum(transition @ self.end, 1e-300)
            arrived = np.maximum(self.start @ transition, 1e-300)
            if np.abs(arrived * self.end - prior).sum() < 1e-7:
                return
            self.end = prior / arrived
        raise ArithmeticError("the radial Sinkhorn iteration did not converge")

    def cdf(self, radii, spent):
        """The chance of lying within each radius, once `spent` of the variance has passed."""
        return np.interp(radii, self.edges, self._cumulative(spent))

    def score(self, radii, spent, bins=24):
        """The total variation of `radii` on bins of equal mass, and a perfect sampler's."""
        cuts = np.interp(np.arange(1, bins) / bins, self._cumulative(spent), self.edges)
        shares = np.bincount(np.searchsorted(cuts, radii), minlength=bins) / len(radii)
        noise_floor = math.sqrt((bins - 1) / (2 * math.pi * len(radii)))
        return float(np.abs(shares - 1 / bins).sum() / 2), noise_floor

    def _cumulative(self, spent):
        left = max(self.variance - spent, 0.0)
        masses = (self.start @ self.transition(spent)) * (self.transition(left) @ self.end)
        return np.concatenate([[0], masses.cumsum() / masses.sum()])

    def _masses(self, law):
        nodes, weights = np.polynomial.legendre.leggauss(4)
        half = self.edges[1] / 2
        radii = self.edges[:-1, None] + half * (1 + nodes)
        return half * law(radii.ravel()).reshape(radii.shape) @ weights

    def transition(self, variance):
        """The chain's matrix exponential, by sums of positive terms, which keep the tails."""
        leaving = self.rates.sum(1)
        squarings = math.ceil(math.log2(max(4 * variance * leaving.max(), 1)))
        jumps = (self.rates + np.diag(leaving.max() - leaving)) * variance / 2**squarings
        matrix = identity = np.eye(len(leaving))
        for order in range(6, 0, -1):
            matrix = identity + jumps @ matrix / order
        matrix = matrix / matrix.sum(1, keepdims=True)
        for _ in range(squarings):
            matrix = matrix @ matrix
            matrix[matrix < 1e-150] = 0  # subnormal products are very slow
        return matrix
