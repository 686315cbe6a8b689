"""A method, its networks and its schedule put together as a trainer that fits the machine."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import jax
import numpy as np
from jax.sharding import Mesh

from rdsb import runtime
from rdsb.compiler.draft import Draft
from rdsb.compiler.methods import choose_method
from rdsb.compiler.networks import Demand, ModelBuilder, choose_network, measure_demand
from rdsb.compiler.scales import Scales
from rdsb.compiler.schedule import build_schedule
from rdsb.errors import InputError
from rdsb.ipf.exact_trainer import ExactTrainer
from rdsb.ipf.implicit import Implicit
from rdsb.ipf.loop import Loop
from rdsb.ipf.method import Method, PairMethod
from rdsb.ipf.network_trainer import NetworkTrainer
from rdsb.ipf.schedule import Schedule
from rdsb.ipf.sinkhorn import Sinkhorn
from rdsb.ipf.trainer import Trainer
from rdsb.marginals.base import Marginal
from rdsb.sde.clock import DIRECTIONS, Direction, opposite
from rdsb.sde.process import Process
from rdsb.spec.models import Spec


def build_trainer(
    draft: Draft,
    process: Process,
    scales: Scales,
    twin: Callable[[], Marginal] | None,
    devices: int,
) -> Trainer:
    """`twin` builds the data marginal of a second model, which is trained for its likelihood."""
    key = jax.random.key(draft.spec.seed)
    method = choose_method(draft, process, key)
    demands = {d: measure_demand(draft, process, scales, d) for d in DIRECTIONS}
    demand = max(demands.values(), key=lambda each: each.detail)
    choose_network(draft, process, scales, demand)
    schedule = build_schedule(draft, method, demand)
    shares = {
        d: draft.choose(f"ipf.{d}_shares", partial(_shares, draft, process, scales, d, demands))
        for d in DIRECTIONS
    }
    spec = draft.spec
    if method is None and twin:
        raise InputError('marginals.data.train_on: `exact` trains no twin; use "split" or "all"')
    if method is None:
        return ExactTrainer(process, schedule.cells, spec.evaluation.tolerance)
    _require_memory(spec, process, schedule, method, devices)
    batches = {d: max(round(schedule.batch * shares[d][0]), 1) for d in DIRECTIONS}
    mesh = _mesh(devices, math.gcd(*batches.values()))
    settings = schedule.optimizer, schedule.weight_decay, schedule.ema, mesh
    directions = [direction for stage in method.stages for direction in stage]
    loops = {d: Loop(batches[d], *settings, shares[d][1]) for d in directions}
    hutchinson = spec.ipf.divergence == "hutchinson"
    options = {"hutchinson": hutchinson} if issubclass(method, Implicit) else {}
    main = method(process, schedule, key, **options)
    # A run that is only sampled never builds it.
    second = twin and cache(lambda: replace(main, process=replace(process, data=twin())))
    builder = ModelBuilder(spec, process, scales)
    return NetworkTrainer(main, loops, builder, spec.evaluation.tolerance, second)


def _shares(
    draft: Draft,
    process: Process,
    scales: Scales,
    direction: Direction,
    demands: dict[Direction, Demand],
) -> tuple[list[float], str]:
    """A drift towards a featureless law, from a detailed one, has far less to learn.

    In many dimensions noise all but does its work, and the rate that suits the detailed law would
    leave its network a constant.
    """
    clock, start = process.clock, demands[opposite(direction)]
    easy = clock.total > 1000 * clock.floor(opposite(direction))
    faint = start.is_detailed and not start.is_low and clock.total > scales.separation / 8
    lowered = [
        clock.is_featureless(direction) and applies and draft.was_auto(key)
        for key, applies in (("ipf.batch", easy), ("ipf.learning_rate", faint))
    ]
    why = "it leads from a detailed marginal to one with no detail finer than the noise"
    return [1 / 8 if low else 1.0 for low in lowered], why if any(lowered) else "it needs them all"


def _require_memory(
    spec: Spec, process: Process, schedule: Schedule, method: type[Method], devices: int
) -> None:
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
    runtime.require_memory(needed, "this run", f"lower {largest}", devices=devices)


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
