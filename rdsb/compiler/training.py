"""A method, its networks and its schedule put together as a trainer that fits the machine."""

from __future__ import annotations

import jax
import numpy as np
from jax.sharding import Mesh

from rdsb import runtime
from rdsb.compiler.draft import Draft
from rdsb.compiler.methods import choose_method
from rdsb.compiler.networks import LOW_DIMENSION, ModelBuilder, choose_network
from rdsb.compiler.scales import Scales
from rdsb.compiler.schedule import build_schedule, choose_budget
from rdsb.errors import InputError
from rdsb.ipf.exact_trainer import ExactTrainer
from rdsb.ipf.implicit import Implicit
from rdsb.ipf.loop import Loop
from rdsb.ipf.method import Method, PairMethod
from rdsb.ipf.network_trainer import NetworkTrainer
from rdsb.ipf.schedule import Schedule
from rdsb.ipf.sinkhorn import Sinkhorn
from rdsb.ipf.trainer import Trainer
from rdsb.marginals.files.dataset import Dataset
from rdsb.sde.clock import Direction, opposite
from rdsb.sde.process import Process
from rdsb.spec.models import Spec


def build_trainer(
    draft: Draft, process: Process, scales: Scales, files: dict[str, Dataset], devices: int
) -> Trainer:
    key = jax.random.key(draft.spec.seed)
    method = choose_method(draft, process, key)
    choose_network(draft, process, scales, files)
    budget = choose_budget(draft.spec.network.kind, process.manifold.dim, files)
    schedule, spec = build_schedule(draft, method, budget), draft.spec
    if method is None:
        return ExactTrainer(process, schedule.cells, spec.evaluation.tolerance)
    _require_memory(spec, process, schedule, method)
    settings = (
        schedule.optimizer,
        schedule.weight_decay,
        schedule.ema,
        _mesh(devices, schedule.batch),
    )
    directions = [direction for stage in method.stages for direction in stage]
    loops = {
        d: Loop(
            _batch(schedule.batch, process, d), *settings, _rate_share(process, scales, d, files)
        )
        for d in directions
    }
    hutchinson = spec.ipf.divergence == "hutchinson"
    options = {"hutchinson": hutchinson} if issubclass(method, Implicit) else {}
    builder = ModelBuilder(spec, process, scales)
    return NetworkTrainer(
        method(process, schedule, key, **options), loops, builder, spec.evaluation.tolerance
    )


def _batch(batch: int, process: Process, direction: Direction) -> int:
    """A drift towards a featureless law, from a detailed one, has far less to learn."""
    clock = process.clock
    easy = clock.is_featureless(direction) and clock.total > 1000 * clock.floor(opposite(direction))
    return batch // 8 if easy and batch % 1024 == 0 else batch


def _rate_share(
    process: Process, scales: Scales, direction: Direction, files: dict[str, Dataset]
) -> float:
    """In many dimensions, noise all but carries a file to a featureless law by itself.

    The drift is then faint, and the rate that suits the file would leave its network a constant.
    """
    clock, target = process.clock, "prior" if direction == "forward" else "data"
    if not files or target in files or process.manifold.dim <= LOW_DIMENSION:
        return 1.0
    return 1 / 8 if clock.is_featureless(direction) and clock.total > scales.separation / 8 else 1.0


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
