"""Fitting autoregressive laws to a file's points, before any bridge is trained."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from functools import partial
from itertools import islice

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from rdsb import runtime
from rdsb.errors import NumericalError
from rdsb.geometry.stretched import Stretched
from rdsb.ipf.loop import STEPS_PER_CALL, Loop, Objective
from rdsb.ipf.schedule import Descent
from rdsb.marginals.autoregressive import Autoregressive, Axes
from rdsb.marginals.folds import Fold
from rdsb.marginals.learned import NETWORKS
from rdsb.marginals.sites import Sites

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


def fit_laws(
    space: Stretched, fold: Fold, seed: int, whole: Sites | None = None
) -> list[list[Autoregressive]]:
    """The laws of the fold's kept sites and, if `whole` is given, those of all of these."""
    stopped = threading.Event()

    def fit(random: np.random.Generator) -> list[Autoregressive]:
        held_out = fold.held_out.at_most(CHECKED_POINTS)
        laws = list(_checkpoints(space, fold.kept, random, stopped))
        scores = [held_out.weights @ law.log_densities(held_out.points) for law in laws]
        if not np.isfinite(scores).any():
            raise NumericalError(
                "marginals: the density that smooths the file is not finite; set smoothing = "
                '"jitter"'
            )
        best = int(np.nanargmax(scores))
        # With nothing held out, the second fit stops where the first did best.
        again = () if whole is None else _checkpoints(space, whole, random, stopped)
        return [laws[best], *islice(again, best, best + 1)]

    randoms = np.random.default_rng([seed, *b"smoothing"]).spawn(NETWORKS)
    try:
        fitted = runtime.in_parallel(*(partial(fit, random) for random in randoms))
    finally:
        stopped.set()  # After Ctrl-C, the threads would otherwise hold the process.
    return [list(laws) for laws in zip(*fitted, strict=True)]


def _checkpoints(
    space: Stretched, sites: Sites, random: np.random.Generator, stopped: threading.Event
) -> Iterator[Autoregressive]:
    """A law as it is after each stretch of its training."""
    learner = LOOP.start(Autoregressive(space.base, Axes.of(space, sites), random))
    pool = random.choice(sites.points, (POOL, 2), p=sites.weights / sites.weights.sum())
    objective, key = AnyOrderLikelihood(jnp.asarray(pool)), jax.random.key(random.integers(2**31))
    steps = int(np.clip(STEPS_PER_POINT * len(sites), LEAST_STEPS, MOST_STEPS))
    rates = Descent(steps, LEARNING_RATE, 0.0, True).rates(0, steps)
    for stretch in np.array_split(rates, CHECKS):
        for start in range(0, len(stretch), STEPS_PER_CALL):
            if stopped.is_set():
                raise CancelledError
            learner, _ = LOOP.fit(learner, objective, key, stretch[start : start + STEPS_PER_CALL])
        yield learner.result
