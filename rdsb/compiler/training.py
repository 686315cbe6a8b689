"""The `[ipf]` and `[few_step]` tables as a trainer."""

from __future__ import annotations

import math
from typing import NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import PRNGKeyArray

from rdsb import runtime
from rdsb.compiler.draft import Draft, rounded
from rdsb.compiler.networks import LOW_DIMENSION, ModelBuilder, choose_network
from rdsb.compiler.scales import Scales
from rdsb.errors import InputError
from rdsb.ipf.coupling import CellCoupling
from rdsb.ipf.exact import checked_grid, exact_rows
from rdsb.ipf.exact_trainer import ExactTrainer
from rdsb.ipf.implicit import Implicit
from rdsb.ipf.loop import Loop
from rdsb.ipf.markovian import Markovian
from rdsb.ipf.mean_matching import MeanMatching
from rdsb.ipf.method import Method, PairMethod
from rdsb.ipf.network_trainer import NetworkTrainer
from rdsb.ipf.schedule import Schedule
from rdsb.ipf.score_matching import (
    DenoisingScoreMatching,
    ImplicitScoreMatching,
    TransitionScoreMatching,
)
from rdsb.ipf.sinkhorn import Sinkhorn
from rdsb.ipf.trainer import Trainer
from rdsb.sde.clock import Direction, opposite
from rdsb.sde.process import Process
from rdsb.sde.reference import KernelReference
from rdsb.spec.models import Spec

METHODS: dict[str, type[Method]] = {
    "sinkhorn": Sinkhorn,
    "markovian": Markovian,
    "implicit": Implicit,
    "mean_matching": MeanMatching,
}
SCORE_LOSSES: dict[str, type[Method]] = {
    "denoising": DenoisingScoreMatching,
    "transition": TransitionScoreMatching,
    "implicit": ImplicitScoreMatching,
}
# Counts of cells, each with the blur of Sinkhorn's coupling up to which it is enough.
CELLS = {1024: 0.008, 2048: 0.012, 4096: math.inf}
BIASED = 0.06  # the blur beyond which `auto` turns to Markovian fitting


class Budget(NamedTuple):
    """The training that suits a kind of problem, for each network over the whole run."""

    steps: int
    batch: int
    learning_rate: float


def build_trainer(
    draft: Draft, process: Process, scales: Scales, from_files: bool, devices: int
) -> Trainer:
    key = jax.random.key(draft.spec.seed)
    _choose_method(draft, process, key)
    choose_network(draft, process, scales, from_files)
    spec = draft.spec
    method = (
        SCORE_LOSSES[spec.ipf.loss]
        if spec.ipf.method == "score_matching"
        else METHODS.get(spec.ipf.method)
    )
    schedule = _schedule(draft, process, method, _budget(spec, process, scales, from_files))
    spec = draft.spec
    if method is None:
        return ExactTrainer(process, schedule.cells, spec.evaluation.tolerance)
    _require_memory(spec, process, schedule, method)
    options = (
        {"hutchinson": spec.ipf.divergence == "hutchinson"} if issubclass(method, Implicit) else {}
    )
    mesh = _mesh(devices, schedule.batch)
    loops = {
        d: Loop(_batch(schedule.batch, process, d), schedule.optimizer, schedule.ema, mesh)
        for stage in method.stages
        for d in stage
    }
    builder = ModelBuilder(spec, process, scales)
    return NetworkTrainer(
        method(process, schedule, key, **options), loops, builder, spec.evaluation.tolerance
    )


def _batch(batch: int, process: Process, direction: Direction) -> int:
    """A drift towards a featureless law, from a detailed one, has far less to learn."""
    own, other = process.clock.floor(direction), process.clock.floor(opposite(direction))
    easy = own >= process.clock.total > 1000 * other
    return batch // 8 if easy and batch % 1024 == 0 else batch


def _choose_method(draft: Draft, process: Process, key: PRNGKeyArray) -> None:
    has_kernel = isinstance(process.reference, KernelReference)
    draft.default("ipf.loss", "denoising" if has_kernel else "implicit")
    draft.default(
        "ipf.divergence", "exact" if process.manifold.dim <= LOW_DIMENSION else "hutchinson"
    )
    if not has_kernel:
        draft.choose("ipf.method", lambda: ("implicit", "the reference has no known kernel"))
    ipf = draft.spec.ipf
    if ipf.method == "exact" and ipf.cells == "auto":
        rows = exact_rows(process.manifold, process.data, process.prior, process.clock.total)
        if rows is None:
            raise InputError(
                "ipf.method: no affordable grid resolves these marginals at this variance, so "
                '`exact` cannot work; use "auto"'
            )
        draft.set("ipf.cells", rows)
    elif ipf.method == "exact":
        checked_grid(process.manifold, int(ipf.cells))
    elif ipf.method == "auto" or (ipf.method in ("sinkhorn", "markovian") and ipf.cells == "auto"):
        for cells in CELLS if ipf.cells == "auto" else [ipf.cells]:
            blur = CellCoupling(process, cells, key).blur
            if not CELLS.get(cells, math.inf) < blur < 4 * BIASED:  # enough, or hopeless
                break
        draft.set("ipf.cells", cells)
        method, verdict = (
            ("markovian", "biases") if blur > BIASED else ("sinkhorn", "does not bias")
        )
        why = f"{cells:,} cells blur {blur:.1%} of the variance, which {verdict} Sinkhorn's plan"
        draft.choose("ipf.method", lambda: (method, why))
    draft.default("ipf.cells", min(CELLS))


def _budget(spec: Spec, process: Process, scales: Scales, from_files: bool) -> Budget:
    if spec.network.kind == "multiresolution":
        return Budget(7_500, 8192, 1e-2)
    if process.manifold.dim > LOW_DIMENSION:
        return Budget(60_000, 1024, 3e-3) if from_files else Budget(12_000, 1024, 3e-3)
    return Budget(10_000, 1024, 1e-2)


def _schedule(
    draft: Draft, process: Process, method: type[Method] | None, budget: Budget
) -> Schedule:
    on_pairs = method is not None and issubclass(method, PairMethod)
    detailed = draft.spec.network.kind == "multiresolution"
    takes_turns = method is not None and len(method.stages) > 1
    iterations = draft.default("ipf.iterations", 1 if method is None else 5)
    batch = draft.default("ipf.batch", budget.batch * (16 if runtime.on_accelerator() else 1))
    steps = draft.default(
        "ipf.steps", 2000 if takes_turns else math.ceil(budget.steps / iterations)
    )
    rate = draft.default("ipf.learning_rate", budget.learning_rate)
    steps = steps if isinstance(steps, list) else [steps] * iterations
    if not isinstance(rate, list):
        restarts = takes_turns or not draft.spec.ipf.warm_start
        spent = np.cumsum([0, *steps[:-1]]) / sum(steps)
        rate = [rate if restarts else rounded(rate * (1 - share)) for share in spent]
    # A pool from Sinkhorn is cheap, and a simulated one is not.
    if method is Sinkhorn:
        refresh = draft.default("ipf.refresh", max(2**21 // budget.batch, 1))
        paths = draft.default("ipf.paths", min(2**19, min(refresh, max(steps)) * batch // 2 + 1))
    else:
        refresh = draft.default(
            "ipf.refresh",
            max(2**19 // budget.batch, sum(steps) // 24 if method is Markovian else 1),
        )
        paths = draft.default("ipf.paths", min(2**15 if on_pairs else 2**14, max(steps) * batch))
    few_steps = draft.spec.few_step.steps if method else 0
    training = draft.default(
        "few_step.training_steps", math.ceil(0.7 * sum(steps)) if on_pairs and few_steps else 0
    )
    if training and few_steps and not on_pairs:
        raise InputError(
            "few_step.training_steps: steps are learned from the pairs of `sinkhorn`, `markovian` "
            "or denoising `score_matching`, and this method has none; set it to 0"
        )
    return Schedule(
        steps=tuple(steps),
        learning_rates=tuple(rate),
        batch=batch,
        paths=paths,
        refresh=refresh,
        cells=int(draft.spec.ipf.cells),
        ema=draft.default("ipf.ema", 0.0 if detailed else 0.99),
        optimizer=draft.default("ipf.optimizer", "muon"),
        warm_start=draft.spec.ipf.warm_start,
        few_steps=few_steps,
        few_step_lagging=0.35 if detailed else 0.0,
        few_step_training=training if few_steps else 0,
    )


def _require_memory(spec: Spec, process: Process, schedule: Schedule, method: type[Method]) -> None:
    width, depth = int(spec.network.width), int(spec.network.depth)
    frames = 2 if issubclass(method, PairMethod) else process.steps + 1
    lattices = 64 * int(spec.network.table_size) if spec.network.kind == "multiresolution" else 0
    numbers = {
        "ipf.paths or time.steps": 4 * schedule.paths * frames * process.manifold.size,
        "ipf.batch or network.width": 8
        * schedule.batch
        * (width * depth + 2 * int(spec.network.frequencies)),
        "the network's size": 24 * (width**2 * depth + lattices),
        "ipf.cells": 10 * schedule.cells**2 if issubclass(method, Sinkhorn) else 0,
    }
    largest = max(numbers, key=numbers.__getitem__)
    needed = np.dtype(spec.precision).itemsize * float(sum(numbers.values()))
    runtime.require_memory(needed, "this run", f"lower {largest}")


def _mesh(devices: int, batch: int) -> Mesh | None:
    """Several processes always share a run over all of their devices."""
    available = jax.devices(runtime.platform())
    if jax.process_count() > 1:
        devices = len(available)
    if devices == 1:
        return None
    if devices > len(available):
        raise InputError(
            f"--devices {devices}: JAX finds {len(available)}. Ask for fewer, or on a CPU set "
            f"JAX_NUM_CPU_DEVICES={devices}"
        )
    if batch % (2 * devices):
        raise InputError(
            f"ipf.batch: {batch} cannot be shared out; use a multiple of {2 * devices}"
        )
    return Mesh(np.array(available[:devices]), ("batch",))
