"""A method's schedule as a sequence of pure steps from one state to the next."""

from __future__ import annotations

import abc
import dataclasses
import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, cast

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from rdsb import runtime
from rdsb.errors import NumericalError
from rdsb.ipf.few_step import StepLikelihood
from rdsb.ipf.loop import STEPS_PER_CALL, Learner, Loop, Objective, start_learning
from rdsb.ipf.method import Method
from rdsb.ipf.schedule import FEW_STEP, Block, Descent, split
from rdsb.networks.drift import Scaled
from rdsb.sde.bridge import Bridge
from rdsb.sde.clock import DIRECTIONS, Direction
from rdsb.sde.reference import KernelReference

DRIFT = "drift"
Tree = dict[str, dict[Direction, Any]]  # by role (DRIFT or FEW_STEP), then by direction
OnSteps = Callable[[int], None]


class Trainer(abc.ABC):
    """What a run drives. All randomness comes from the seed and the block's index."""

    blocks: tuple[Block, ...]

    @abc.abstractmethod
    def blank_weights(self) -> Tree:
        """Untrained weights, of the structure that `weights` gives."""

    @abc.abstractmethod
    def continued(self, weights: Tree) -> Tree:
        """The state that starts from these weights."""

    @abc.abstractmethod
    def advance(self, state: Tree, index: int, on_steps: OnSteps) -> tuple[Tree, dict[str, float]]:
        """The state after block `index`, and the block's losses."""

    @abc.abstractmethod
    def weights(self, state: Tree) -> Tree:
        """All that a finished run needs of a state."""

    @abc.abstractmethod
    def bridge(self, weights: Tree, few_step: bool = True) -> Bridge: ...

    def initial_state(self) -> Tree:
        return self.continued(self.blank_weights())


@dataclasses.dataclass(eq=False)
class NetworkTrainer(Trainer):
    method: Method
    loop: Loop
    build_model: Callable[[str, Direction], Scaled]  # a fresh model for a role and a direction
    tolerance: float

    def __post_init__(self) -> None:
        self.blocks = (*self._iteration_blocks(), *self._few_step_blocks())

    @cached_property
    def directions(self) -> tuple[Direction, ...]:
        return tuple(d for d in DIRECTIONS if any(d in stage for stage in self.method.stages))

    def _iteration_blocks(self) -> list[Block]:
        schedule, stages = self.method.schedule, self.method.stages
        # Where drifts take turns, each turn has a new target and must settle on it. Otherwise
        # the iterations are one long descent.
        restarts = len(stages) > 1 or not schedule.warm_start
        rates = (*schedule.learning_rates, 0.0)
        blocks = []
        for i, steps in enumerate(schedule.steps):
            descent = Descent(
                steps, rates[i], 0.0 if restarts else rates[i + 1], restarts or i == 0
            )
            for stage in stages:
                name = stage[0] if len(stage) == 1 else "both"
                blocks += split(i + 1, name, stage, descent, schedule.refresh, stage is stages[-1])
        return blocks

    def _few_step_blocks(self) -> list[Block]:
        schedule = self.method.schedule
        if not schedule.few_step_training:
            return []
        descent = Descent(schedule.few_step_training, schedule.learning_rates[0], 0.0, True)
        return split(
            len(schedule.steps), FEW_STEP, self.directions, descent, schedule.refresh, False
        )

    def blank_weights(self) -> Tree:
        roles = (DRIFT, FEW_STEP) if self.method.schedule.few_step_training else (DRIFT,)
        return {role: {d: self.build_model(role, d) for d in self.directions} for role in roles}

    def continued(self, weights: Tree) -> Tree:
        return {
            role: {d: start_learning(model, self.loop.optimizer) for d, model in models.items()}
            for role, models in weights.items()
        }

    def weights(self, state: Tree) -> Tree:
        return {
            role: {d: x.average for d, x in learners.items()} for role, learners in state.items()
        }

    def bridge(self, weights: Tree, few_step: bool = True) -> Bridge:
        transitions = weights.get(FEW_STEP, {}) if few_step else {}
        few_steps = self.method.schedule.few_steps if transitions else None
        return Bridge(self.method.process, weights[DRIFT], transitions, few_steps, self.tolerance)

    def advance(self, state: Tree, index: int, on_steps: OnSteps) -> tuple[Tree, dict[str, float]]:
        block = self.blocks[index]
        role = FEW_STEP if block.stage == FEW_STEP else DRIFT
        with runtime.precision(self.method.process.precision):
            pool_key, *keys = jax.random.split(jax.random.fold_in(self.method.key, index + 1), 3)
            objectives = self._objectives(block, self.bridge(self.weights(state), False), pool_key)
            progress = _Progress(on_steps, len(block.directions))
            tasks = [
                partial(
                    self._fit,
                    block,
                    d,
                    self._learner(state, role, d, block),
                    objective,
                    key,
                    progress,
                )
                for d, objective, key in zip(block.directions, objectives, keys, strict=False)
            ]
            try:
                # Devices must meet their collective operations in one order.
                fitted = (
                    [task() for task in tasks] if self.loop.mesh else runtime.in_parallel(*tasks)
                )
            finally:
                progress.stopped.set()
        learners, losses = (
            dict(zip(block.directions, part, strict=True)) for part in zip(*fitted, strict=True)
        )
        prefix = "" if role == DRIFT else f"{FEW_STEP}_"
        return {**state, role: {**state[role], **learners}}, {
            prefix + d: x for d, x in losses.items()
        }

    def _objectives(self, block: Block, bridge: Bridge, key: PRNGKeyArray) -> list[Objective]:
        if block.stage != FEW_STEP:
            return self.method.objectives(block, bridge, key)
        process, count = self.method.process, self.method.schedule.few_steps
        reference = cast(KernelReference, process.reference)
        return [
            StepLikelihood(reference, pairs.stacked(), process.clock.steps(count, direction))
            for direction, pairs in zip(
                block.directions, self.method.pairs(block, bridge, key), strict=True
            )
        ]

    def _learner(self, state: Tree, role: str, direction: Direction, block: Block) -> Learner:
        if block.start > 0 or (role == DRIFT and self.method.schedule.warm_start):
            return state[role][direction]
        model = self.build_model(role, direction)
        if role == FEW_STEP:  # it starts from all of the drift's weights that fit
            trained = jax.tree.leaves(state[DRIFT][direction].average)
            fresh, structure = jax.tree.flatten(model)
            leaves = [
                old if np.shape(old) == np.shape(new) else new
                for old, new in zip(trained, fresh, strict=True)
            ]
            model = jax.tree.unflatten(structure, leaves)
        return start_learning(model, self.loop.optimizer)

    def _fit(
        self,
        block: Block,
        direction: Direction,
        learner: Learner,
        objective: Objective,
        key: PRNGKeyArray,
        progress: _Progress,
    ) -> tuple[Learner, float]:
        mean_loss, stop = 0.0, block.start + block.steps
        for start in range(block.start, stop, STEPS_PER_CALL):
            if progress.stopped.is_set():
                break
            rates = block.descent.rates(start, min(start + STEPS_PER_CALL, stop))
            learner, loss = self.loop.fit(learner, objective, key, rates)
            if not np.isfinite(loss):
                raise NumericalError(
                    f"the {direction} loss is not finite by step {start + len(rates)} of iteration "
                    f"{block.iteration}: training has diverged. Lower ipf.learning_rate (now "
                    f"{rates.max():g}) or raise time.volatility"
                )
            mean_loss += loss * len(rates) / block.steps
            progress.add(len(rates))
        return learner, mean_loss


class _Progress:
    """Steps taken by drifts that train side by side, reported as their mean."""

    def __init__(self, on_steps: OnSteps, drifts: int):
        self.stopped = threading.Event()  # set on Ctrl-C or a failure, so that the others end soon
        self._on_steps, self._drifts, self._taken, self._lock = (
            on_steps,
            drifts,
            0,
            threading.Lock(),
        )

    def add(self, steps: int) -> None:
        with self._lock:
            before, self._taken = self._taken, self._taken + steps
            self._on_steps(self._taken // self._drifts - before // self._drifts)
