"""A stand-in bridge whose law is known in closed form, and its spec."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from rdsb.compiler.experiment import compile_spec
from rdsb.sde.bridge import Paths
from rdsb.spec.load import parse_spec

VARIANCE = 0.09
DATA, PRIOR = (3.0, 0.3), (3.2, 0.4)  # the mean and scale on every axis


@dataclass(frozen=True)
class GaussianBridge:
    """The bridge between two normal laws, which on a torus stay far from the seam."""

    data: tuple = DATA
    prior: tuple = PRIOR
    coupled: bool = True
    steps: int = 100
    few_steps: int | None = None
    few_step_blur: float = 0.0
    forward_warp: float = 1.0  # the power of an even grid that gives the forward times
    seed: int = 0

    def sample(self, count, *, origin, steps, frames, seed):
        assert frames <= steps + 1
        (start, a), (end, b) = self.data, self.prior
        correlation = self.coupled * (np.hypot(2 * a * b, VARIANCE) - VARIANCE) / (2 * a * b)
        random, times = np.random.default_rng(seed + self.seed), np.linspace(0, 1, frames)
        times **= self.forward_warp if origin == "data" else 1
        first, other = random.normal(size=(2, count, 1, 2))
        last = correlation * first + np.sqrt(1 - correlation**2) * other
        t = times[:, None]
        spread = np.sqrt(VARIANCE * t * (1 - t) + (steps == self.few_steps) * self.few_step_blur**2)
        line = (1 - t) * (start + a * first) + t * (end + b * last)
        return Paths(times, line + spread * random.normal(size=line.shape))

    def log_density(self, points, tolerance):
        return norm.logpdf(points, *self.data).sum(1)


def normal(mean, scale):
    return {"kind": "wrapped_normal", "mean": [mean, mean], "scale": scale}


def compiled(kind="torus", data=None, **tables):
    table = {
        "manifold": {"kind": kind, "dim": 2},
        "marginals": {"data": data or normal(*DATA), "prior": normal(*PRIOR)},
        "time": {"volatility": VARIANCE**0.5},
        "evaluation": {"samples": 16_384},
    }
    return compile_spec(parse_spec(table | tables))
