"""Fitting autoregressive laws to a file's points, before any bridge is trained."""

from __future__ import annotations

import math
import threading
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from rdsb import runtime
from rdsb.errors import NumericalError
from rdsb.geometry.base import Manifold
from rdsb.ipf.loop import STEPS_PER_CALL, Loop, Objective
from rdsb.ipf.schedule import Descent
from rdsb.marginals.autoregressive import Autoregressive, Axes
from rdsb.marginals.folds import Fold
from rdsb.marginals.learned import NETWORKS

LOOP = Loop(batch=1024, optimizer="muon", weight_decay=0.02, ema=0.98)
LEARNING_RATE = 8e-3
STEPS_PER_POINT, LEAST_STEPS, MOST_STEPS = 0.8, 400, 8_000
POOL = 2**19
CHECKS, CHECKED_POINTS = 8, 1024


class AnyOrderLikelihood(Objective):
    """An unbiased estimate of the negative log likelihood per coordinate, over all orders."""

    points: Array  # [count, 2, dim]: twins are different points, as there is no noise to mirror

    def loss(
        self, model: Autoregressive, key: PRNGKeyArray, index: Array, fraction: Array, sign: Array
    ) -> Array:
        point = self.points[index % len(self.points), (sign > 0).astype(int)]
        turns = sign * jax.random.uniform(key, point.shape)
        known = turns < turns[(fraction * len(point)).astype(int)]
        return -model.log_conditionals(point, known).mean(where=~known)


def fit_laws(manifold: Manifold, fold: Fold, seed: int) -> list[Autoregressive]:
    axes, stopped = Axes.of(manifold, fold.kept), threading.Event()
    randoms = np.random.default_rng([seed, *b"smoothing"]).spawn(NETWORKS)
    try:
        return runtime.in_parallel(
            *(partial(_fit, Autoregressive(manifold, axes, r), fold, r, stopped) for r in randoms)
        )
    finally:
        stopped.set()  # After Ctrl-C, the threads would otherwise hold the process.


def _fit(
    law: Autoregressive, fold: Fold, random: np.random.Generator, stopped: threading.Event
) -> Autoregressive:
    """The law as it was at the check that scored the held-out points best."""
    kept, held_out = fold.kept, fold.held_out.at_most(CHECKED_POINTS)
    pool = random.choice(kept.points, (POOL, 2), p=kept.weights / kept.weights.sum())
    objective, key = AnyOrderLikelihood(jnp.asarray(pool)), jax.random.key(random.integers(2**31))
    steps = int(np.clip(STEPS_PER_POINT * len(kept), LEAST_STEPS, MOST_STEPS))
    rates = Descent(steps, LEARNING_RATE, 0.0, True).rates(0, steps)
    learner, best, best_score = LOOP.start(law), None, -math.inf
    for stretch in np.array_split(rates, CHECKS):
        for start in range(0, len(stretch), STEPS_PER_CALL):
            if stopped.is_set():
                return law
            learner, _ = LOOP.fit(learner, objective, key, stretch[start : start + STEPS_PER_CALL])
        score = held_out.weights @ learner.result.log_densities(held_out.points)
        if score > best_score:
            best, best_score = learner.result, score
    if best is None:
        raise NumericalError(
            'marginals: the density that smooths the file is not finite; set smoothing = "jitter"'
        )
    return best
