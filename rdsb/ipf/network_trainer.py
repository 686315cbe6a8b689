"""Runs a method's blocks, fitting each block's networks side by side."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from rdsb import runtime
from rdsb.errors import NumericalError
from rdsb.ipf.bridge_matching import BridgeMatching
from rdsb.ipf.few_step import StepLikelihood
from rdsb.ipf.loop import STEPS_PER_CALL, Learner, Loop, Objective
from rdsb.ipf.method import Method
from rdsb.ipf.schedule import Block
from rdsb.ipf.trainer import DRIFT, FEW_STEP, TWIN, OnSteps, Trainer, Tree
from rdsb.networks.drift import Scaled
from rdsb.sde.bridge import Bridge
from rdsb.sde.clock import Direction

SETTLED = "settled"  # beside the roles, in a state whose schedule has extra iterations


def _settled(answer: bool) -> Tree:
    return {SETTLED: {"forward": np.array(answer)}}


class Job(NamedTuple):
    """One network's part in a block."""

    role: str
    direction: Direction
    learner: Learner
    objective: Objective
    rates: np.ndarray

    @property
    def name(self) -> str:
        return self.direction if self.role == DRIFT else f"{self.role}_{self.direction}"


class Progress:
    """The steps of all of a block's jobs, reported on the scale of the block's own count."""

    def __init__(self, on_steps: OnSteps, reported: int, total: int):
        self.stopped = threading.Event()  # set on Ctrl-C or a failure, so that all jobs end soon
        self._on_steps, self._reported, self._total = on_steps, reported, total
        self._taken, self._lock = 0, threading.Lock()

    def add(self, steps: int) -> None:
        with self._lock:
            before = self._taken * self._reported // self._total
            self._taken += steps
            self._on_steps(self._taken * self._reported // self._total - before)


@dataclass(eq=False)
class NetworkTrainer(Trainer):
    method: Method
    loops: dict[Direction, Loop]  # of the directions that are trained
    build_model: Callable[[str, Direction], Scaled]  # a fresh model for a role and a direction
    tolerance: float
    twin_method: Callable[[], Method] | None = None

    def __post_init__(self) -> None:
        self.blocks = self.method.schedule.blocks(self.method.stages)

    def blank_weights(self) -> Tree:
        wanted = {
            DRIFT: 1,
            FEW_STEP: self.method.schedule.few_step_training,
            TWIN: self.twin_method,
        }
        roles = filter(wanted.get, wanted)
        return {role: {d: self.build_model(role, d) for d in self.loops} for role in roles}

    def continued(self, weights: Tree) -> Tree:
        state: Tree = {
            role: {d: self.loops[d].start(model) for d, model in models.items()}
            for role, models in weights.items()
        }
        return state | (_settled(False) if self.method.schedule.extra_iterations else {})

    def weights(self, state: Tree) -> Tree:
        groups = {role: group for role, group in state.items() if role != SETTLED}
        return {role: {d: x.result for d, x in group.items()} for role, group in groups.items()}

    def has_settled(self, state: Tree) -> bool:
        return SETTLED in state and bool(state[SETTLED]["forward"])

    def twin(self, weights: Tree) -> Bridge | None:
        if self.twin_method is None:
            return None
        return Bridge(self.twin_method().process, weights[TWIN], tolerance=self.tolerance)

    def bridge(self, weights: Tree) -> Bridge:
        transitions = weights.get(FEW_STEP, {})
        few_steps = self.method.schedule.few_steps if transitions else None
        return Bridge(self.method.process, weights[DRIFT], transitions, few_steps, self.tolerance)

    def advance(self, state: Tree, index: int, on_steps: OnSteps) -> tuple[Tree, dict[str, float]]:
        if self.has_settled(state):
            return state, {}
        block = self.blocks[index]
        with runtime.precision(self.method.process.precision):
            pool_key, *keys = jax.random.split(jax.random.fold_in(self.method.key, index + 1), 8)
            jobs = self._jobs(state, index, pool_key)
            progress = Progress(on_steps, block.steps, sum(len(job.rates) for job in jobs))
            tasks = [
                partial(self._fit, job, key, block, progress)
                for job, key in zip(jobs, keys, strict=False)
            ]
            try:
                # Devices that share a batch must meet their collective operations in one order.
                shared = self.loops["backward"].mesh is not None
                fitted = [task() for task in tasks] if shared else runtime.in_parallel(*tasks)
            finally:
                progress.stopped.set()
        state, losses = {role: dict(group) for role, group in state.items()}, {}
        for job, (learner, loss) in zip(jobs, fitted, strict=True):
            state[job.role][job.direction], losses[job.name] = learner, loss
        planned = len(self.method.schedule.steps)
        if SETTLED in state and block.ends_iteration and block.iteration >= planned:
            with runtime.precision(self.method.process.precision):
                bridge = self.bridge(self.weights(state))
                state |= _settled(self.method.has_settled(bridge, keys[-1]))
        return state, losses

    def _jobs(self, state: Tree, index: int, key: PRNGKeyArray) -> list[Job]:
        """The longest first: the backward direction is the one that learns the data."""
        block, schedule = self.blocks[index], self.method.schedule
        weights, jobs = self.weights(state), []
        objectives = {DRIFT: self.method.objectives(block, self.bridge(weights), key)}
        if self.twin_method and (twin := self.twin(weights)):
            objectives[TWIN] = self.twin_method().objectives(block, twin, key)
        for role, pools in objectives.items():
            for direction, objective in zip(block.directions, pools, strict=True):
                learner = state[role][direction]
                if block.start == 0 and not schedule.warm_start:
                    learner = self.loops[direction].start(self.build_model(role, direction))
                jobs.append(Job(role, direction, learner, objective, block.rates()))
        if len(rates := schedule.few_step_rates(block)):
            for direction, objective in zip(block.directions, objectives[DRIFT], strict=True):
                pool, clock = cast(BridgeMatching, objective), self.method.process.clock
                likelihood = StepLikelihood.of(pool, clock, schedule.few_steps, direction)
                jobs.append(Job(FEW_STEP, direction, state[FEW_STEP][direction], likelihood, rates))
        return sorted(jobs, key=lambda job: (job.direction, job.role))

    def _fit(
        self, job: Job, key: PRNGKeyArray, block: Block, progress: Progress
    ) -> tuple[Learner, float]:
        learner, mean_loss = job.learner, 0.0
        for start in range(0, len(job.rates), STEPS_PER_CALL):
            if progress.stopped.is_set():
                break
            rates = job.rates[start : start + STEPS_PER_CALL]
            learner, loss = self.loops[job.direction].fit(learner, job.objective, key, rates)
            if not np.isfinite(loss):
                raise NumericalError(
                    f"the {job.name} loss is not finite in iteration {block.iteration}: training "
                    f"has diverged. {self.method.process.overflow_advice}Lower ipf.learning_rate "
                    f"(now {rates.max():g}) or raise time.volatility"
                )
            mean_loss += loss * len(rates) / len(job.rates)
            progress.add(len(rates))
        return learner, mean_loss
