"""The `[ipf]` and `[few_step]` tables as a schedule, with defaults that suit the problem."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rdsb import runtime
from rdsb.compiler.draft import Draft, rounded
from rdsb.compiler.networks import Demand
from rdsb.errors import InputError
from rdsb.ipf.markovian import Markovian
from rdsb.ipf.method import Method, PairMethod
from rdsb.ipf.schedule import Schedule
from rdsb.ipf.sinkhorn import Sinkhorn

TURN_STEPS = 2000  # of each half iteration, where the drifts take turns
MARKOVIAN_POOLS = 24  # each is one step of Markovian fitting, and costs a simulation
EXTRA_ITERATIONS = 4
POTENTIAL_STEPS = 8_000  # it has one function to learn, not one for each axis


class Budget(NamedTuple):
    """The training that suits a kind of problem. `steps` are each drift's, over the whole run."""

    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.0
    ema: float = 0.99


def choose_budget(network: str, demand: Demand) -> Budget:
    """A law that rests on few points is learned in few steps."""
    points = int(min(demand.sample_size, 10**6))
    if network == "multiresolution":
        # Each step updates all the tables, so batches are large and no average is kept.
        return Budget(min(5_000 + points // 3, 7_500), 8192, 1e-2, ema=0.0)
    if demand.is_low:
        return Budget(10_000, 1024, 1e-2)
    if not demand.is_detailed:
        return Budget(12_000, 1024, 3e-3)
    if demand.is_copied:  # Little smoothing stands between the network and memorising them.
        return Budget(min(2_000 + 2 * points, 20_000), 1024, 6e-3, weight_decay=0.06)
    return Budget(min(1_500 + 2 * points, 15_000), 2048, 8e-3, weight_decay=0.02)


def build_schedule(draft: Draft, method: type[Method] | None, demand: Demand) -> Schedule:
    budget, suits = choose_budget(draft.spec.network.kind, demand), f"the budget where {demand}"
    if draft.spec.network.potential:
        budget = budget._replace(steps=min(budget.steps, POTENTIAL_STEPS))
    if demand.is_tight:
        draft.default("ipf.even_times", 0.6, "at low noise, a path's end is decided early")
    takes_turns = method is not None and len(method.stages) > 1
    if method is None:
        draft.default("ipf.iterations", 1, "the grid is solved once")
    iterations = draft.default("ipf.iterations", 5, "the errors are measured after each")
    if takes_turns:
        draft.default("ipf.steps", TURN_STEPS, "enough for each half iteration to settle")
    steps = draft.default("ipf.steps", math.ceil(budget.steps / iterations), suits)
    steps = steps if isinstance(steps, list) else [steps] * iterations
    batch = budget.batch * (16 if runtime.on_accelerator() else 1)
    batch = draft.default("ipf.batch", batch, f"{suits}, on this device")
    rates = draft.default("ipf.learning_rate", budget.learning_rate, suits)
    if not isinstance(rates, list):
        restarts = takes_turns or not draft.spec.ipf.warm_start
        spent = np.cumsum([0, *steps[:-1]]) / sum(steps)
        rates = [rates if restarts else rounded(rates * (1 - share)) for share in spent]
    refresh, paths = _pools(method, budget.batch, steps)
    paths, fresh = min(paths, max(steps) * batch // 2 + 1), "it keeps pools fresh and cheap"
    optimizer = (
        ("adam", "as in the paper") if takes_turns else ("muon", "it needs the fewest steps")
    )
    return Schedule(
        steps=tuple(steps),
        learning_rates=tuple(rates),
        batch=batch,
        paths=draft.default("ipf.paths", paths, fresh),
        refresh=draft.default("ipf.refresh", refresh, fresh),
        cells=int(draft.spec.ipf.cells),
        ema=draft.default("ipf.ema", budget.ema, suits),
        weight_decay=draft.default("ipf.weight_decay", budget.weight_decay, suits),
        optimizer=draft.default("ipf.optimizer", *optimizer),
        warm_start=draft.spec.ipf.warm_start,
        few_steps=draft.spec.few_step.steps,
        few_step_training=_few_step_training(draft, method, sum(steps)),
        even_times=draft.default("ipf.even_times", 0.0, "the detail near the end needs the draws"),
        extra_iterations=_extra_iterations(draft, method),
    )


def _extra_iterations(draft: Draft, method: type[Method] | None) -> int:
    key = "ipf.extra_iterations"
    if method is not Markovian:
        draft.default(key, 0, "only `markovian` waits for its pairing to settle")
        return 0
    if not all(draft.was_auto(f"ipf.{name}") for name in ("iterations", "steps")):
        draft.default(key, 0, "the spec says how long to train")
    return draft.default(key, EXTRA_ITERATIONS, "each runs only if the pairing has not settled")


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
    why = "in proportion to the drifts' steps" if default else "this spec learns no steps"
    training = draft.default("few_step.training_steps", default, why)
    if wanted and training and not _has_pairs(method):
        raise InputError(
            "few_step.training_steps: steps are learned from the pairs of `sinkhorn`, `markovian` "
            "or denoising `score_matching`, and this method has none; set it to 0"
        )
    return training if wanted else 0
