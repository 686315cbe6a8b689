"""The one training loop: many optimiser steps in a single compiled program."""

from __future__ import annotations

import abc
from functools import partial
from typing import Any, Generic, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, PRNGKeyArray

from rdsb import runtime
from rdsb.geometry.numerics import dot
from rdsb.ipf.optimizers import build_optimizer

STEPS_PER_CALL = 250  # between two looks at the loss and the progress bar
SIGNS = (1.0, -1.0)  # a sample and its antithetic twin
Model = TypeVar("Model", bound=eqx.Module)


class Objective(eqx.Module):
    """A pool of training material and the loss of one draw from it."""

    @abc.abstractmethod
    def loss(
        self, model: Any, key: PRNGKeyArray, index: Array, fraction: Array, sign: Array
    ) -> Array:
        """`index` counts the draws, and `fraction`, uniform on [0, 1), picks the time.

        Each draw is made twice, and `sign` mirrors the noise of the second. The noise of a target
        grows without bound as its variance shrinks, but cancels between such twins.
        """


def excess_error(drift: Array, target: Array) -> Array:
    """The squared error less the target's own square, which is large and cannot be lowered."""
    return dot(drift, drift - 2 * target)


class Learner(eqx.Module, Generic[Model]):
    model: Model
    average: Model | None
    moments: Any
    count: Array

    @property
    def result(self) -> Model:
        return self.model if self.average is None else self.average


def _parameters(model: eqx.Module) -> list[Any]:
    """In a list, as optax would call a bare module in the belief that it is a function."""
    return [eqx.filter(model, eqx.is_inexact_array)]


class Loop(eqx.Module):
    """How a learner is fitted. With a mesh, each device takes a share of every batch."""

    batch: int = eqx.field(static=True)
    optimizer: str = eqx.field(static=True)
    weight_decay: float = eqx.field(static=True)
    ema: float = eqx.field(static=True)
    mesh: Mesh | None = eqx.field(static=True, default=None)
    rate_share: float = eqx.field(static=True, default=1.0)  # of the rates that it is given

    @eqx.filter_jit
    def start(self, model: Model) -> Learner:
        moments = build_optimizer(self.optimizer, self.weight_decay).init(_parameters(model))
        return Learner(model, model if self.ema else None, moments, jnp.zeros((), jnp.int32))

    def fit(
        self, learner: Learner, objective: Objective, key: PRNGKeyArray, rates: np.ndarray
    ) -> tuple[Learner, float]:
        """Take one step for each rate, at most STEPS_PER_CALL, and give the mean loss."""
        padded = np.pad(self.rate_share * rates, (0, STEPS_PER_CALL - len(rates)))
        inputs: Any = (learner, objective, jax.random.key_data(key), padded, np.array(len(rates)))
        if self.mesh is None:
            learner, loss = self.program(*inputs)
        else:
            outputs = self.program(*_replicated(inputs, self.mesh))
            learner, loss = jax.tree.map(_local, outputs)
        return learner, float(loss)

    @runtime.hot_jit
    def program(
        self, learner: Learner, objective: Objective, key_data: Array, rates: Array, steps: Array
    ) -> tuple[Learner, Array]:
        key = jax.random.wrap_key_data(key_data)
        arrays, rest = eqx.partition(learner, eqx.is_array)  # a user's network may hold functions

        def step(i: Array, carry: tuple[Learner, Array]) -> tuple[Learner, Array]:
            stepped, loss = self._step(eqx.combine(carry[0], rest), objective, key, rates[i])
            return eqx.filter(stepped, eqx.is_array), carry[1] + loss / steps

        arrays, loss = jax.lax.fori_loop(0, steps, step, (arrays, jnp.zeros(())))
        return eqx.combine(arrays, rest), loss

    def _step(
        self, learner: Learner, objective: Objective, key: PRNGKeyArray, rate: Array
    ) -> tuple[Learner, Array]:
        draws = max(self.batch // len(SIGNS), 1)
        keys = jax.random.split(jax.random.fold_in(key, learner.count), draws + 1)
        order = jnp.arange(draws, dtype=jnp.uint32)
        indices = learner.count.astype(jnp.uint32) * draws + order
        # Evenly spread, and turned at random so that a path is met at a new time on each visit.
        fractions = (order / draws + jax.random.uniform(keys[-1])) % 1 * (1 - 1e-6)
        batch = keys[:-1], indices, fractions
        if self.mesh is not None:
            shared = NamedSharding(self.mesh, PartitionSpec(*self.mesh.axis_names))
            batch = jax.lax.with_sharding_constraint(batch, shared)

        def mean_loss(model: eqx.Module) -> Array:
            losses = jax.vmap(partial(objective.loss, model), (0, 0, 0, None))
            return jax.vmap(partial(losses, *batch))(jnp.array(SIGNS)).mean()

        loss, gradient = eqx.filter_value_and_grad(mean_loss)(learner.model)
        (updates,), moments = build_optimizer(self.optimizer, self.weight_decay).update(
            [gradient], learner.moments, _parameters(learner.model)
        )
        # Weights may be float32 in a run of float64, and must stay so.
        updates = jax.tree.map(lambda u, g: (rate * u).astype(g.dtype), updates, gradient)
        model = eqx.apply_updates(learner.model, updates)
        # The average starts short, so that it soon forgets the initial weights.
        share = jnp.maximum(1 - self.ema, 9 / (10 + learner.count))

        def blend(old: Any, new: Any) -> Any:
            return old + share.astype(old.dtype) * (new - old) if eqx.is_inexact_array(new) else new

        average = learner.average and jax.tree.map(blend, learner.average, model)
        return Learner(model, average, moments, learner.count + 1), loss


def _replicated(tree: Any, mesh: Mesh) -> Any:
    sharding = NamedSharding(mesh, PartitionSpec())

    def replicate(leaf: Any) -> Any:
        if not eqx.is_array(leaf):
            return leaf
        return jax.make_array_from_process_local_data(sharding, np.asarray(leaf), leaf.shape)

    return jax.tree.map(replicate, tree)


def _local(leaf: Any) -> Any:
    return jnp.asarray(np.asarray(leaf.addressable_data(0))) if eqx.is_array(leaf) else leaf
