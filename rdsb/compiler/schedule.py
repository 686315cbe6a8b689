"""The `[ipf]` and `[few_step]` tables as a schedule, with defaults that suit the problem."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rdsb import runtime
from rdsb.compiler.draft import Draft, rounded
from rdsb.compiler.networks import LOW_DIMENSION, all_learned
from rdsb.errors import InputError
from rdsb.ipf.markovian import Markovian
from rdsb.ipf.method import Method, PairMethod
from rdsb.ipf.schedule import Schedule
from rdsb.ipf.sinkhorn import Sinkhorn
from rdsb.marginals.files.dataset import Dataset

TURN_STEPS = 2000  # of each half iteration, where the drifts take turns
MARKOVIAN_POOLS = 24  # each is one step of Markovian fitting, and costs a simulation


class Budget(NamedTuple):
    """The training that suits a kind of problem. `steps` are each drift's, over the whole run."""

    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.0
    ema: float = 0.99


def choose_budget(network: str, dim: int, files: dict[str, Dataset]) -> Budget:
    rows = max((len(file.train) for file in files.values()), default=0)
    if network == "multiresolution":
        # Each step updates all the tables, so batches are large and no average is kept.
        return Budget(min(5_000 + rows // 4, 7_500), 8192, 1e-2, ema=0.0)
    if dim <= LOW_DIMENSION:
        return Budget(10_000, 1024, 1e-2)
    if all_learned(files):
        return Budget(min(1_500 + 2 * rows, 15_000), 2048, 8e-3, weight_decay=0.02)
    if files:  # Little smoothing stands between the network and learning them by heart.
        return Budget(min(2_000 + 2 * rows, 20_000), 1024, 6e-3, weight_decay=0.06)
    return Budget(12_000, 1024, 3e-3)


def build_schedule(draft: Draft, method: type[Method] | None, budget: Budget) -> Schedule:
    takes_turns = method is not None and len(method.stages) > 1
    iterations = draft.default("ipf.iterations", 1 if method is None else 5)
    steps = draft.default(
        "ipf.steps", TURN_STEPS if takes_turns else math.ceil(budget.steps / iterations)
    )
    steps = steps if isinstance(steps, list) else [steps] * iterations
    batch = draft.default("ipf.batch", budget.batch * (16 if runtime.on_accelerator() else 1))
    rates = draft.default("ipf.learning_rate", budget.learning_rate)
    if not isinstance(rates, list):
        restarts = takes_turns or not draft.spec.ipf.warm_start
        spent = np.cumsum([0, *steps[:-1]]) / sum(steps)
        rates = [rates if restarts else rounded(rates * (1 - share)) for share in spent]
    refresh, paths = _pools(method, budget.batch, steps)
    return Schedule(
        steps=tuple(steps),
        learning_rates=tuple(rates),
        batch=batch,
        paths=draft.default("ipf.paths", min(paths, max(steps) * batch // 2 + 1)),
        refresh=draft.default("ipf.refresh", refresh),
        cells=int(draft.spec.ipf.cells),
        ema=draft.default("ipf.ema", budget.ema),
        weight_decay=draft.default("ipf.weight_decay", budget.weight_decay),
        optimizer=draft.default("ipf.optimizer", "adam" if takes_turns else "muon"),
        warm_start=draft.spec.ipf.warm_start,
        few_steps=draft.spec.few_step.steps,
        few_step_training=_few_step_training(draft, method, sum(steps)),
    )


def _pools(method: type[Method] | None, batch: int, steps: list[int]) -> tuple[int, int]:
    """The steps between pools, and their size. Sinkhorn's are cheap, and simulated ones are not."""
    if method is Sinkhorn:
        return 2**21 // batch, 2**19
    if method is Markovian:
        return max(2**19 // batch, sum(steps) // MARKOVIAN_POOLS), 2**15
    return 2**19 // batch, 2**15 if _has_pairs(method) else 2**14


def _has_pairs(method: type[Method] | None) -> bool:
    return method is not None and issubclass(method, PairMethod)


def _few_step_training(draft: Draft, method: type[Method] | None, drift_steps: int) -> int:
    wanted = draft.spec.few_step.steps > 0
    # A spec that asks for the walk gets the walk, at any number of steps.
    suits = _has_pairs(method) and draft.spec.time.solver != "walk"
    default = math.ceil(0.7 * drift_steps) if wanted and suits else 0
    training = draft.default("few_step.training_steps", default)
    if wanted and training and not _has_pairs(method):
        raise InputError(
            "few_step.training_steps: steps are learned from the pairs of `sinkhorn`, `markovian` "
            "or denoising `score_matching`, and this method has none; set it to 0"
        )
    return training if wanted else 0
