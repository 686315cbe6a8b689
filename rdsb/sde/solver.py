"""What the manifold solvers share: they move from node to node and never leave the manifold."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from rdsb.geometry.base import Manifold


class NodeInterpolation(diffrax.AbstractLocalInterpolation):
    """Holds the value at the last node: a straight line would leave the manifold."""

    t0: Any  # type: ignore[misc]
    t1: Any  # type: ignore[misc]
    y0: Array
    y1: Array

    def evaluate(self, t0: Any, t1: Any = None, left: bool = True) -> Array:
        return jnp.where(t0 < self.t1, self.y0, self.y1)


class UnitSteps(diffrax.AbstractStepSizeController):
    """Steps of one node. Diffrax's own controllers hold host callbacks, which cannot be cached."""

    def wrap(self, direction: Any) -> UnitSteps:
        return self

    def init(self, terms: Any, t0: Any, *_: Any, **__: Any) -> tuple[Any, None]:
        return t0 + 1, None

    def adapt_step_size(self, t0: Any, t1: Any, *_: Any, **__: Any) -> Any:
        return True, t1, t1 + 1, False, None, diffrax.RESULTS.successful


class ManifoldSolver(diffrax.AbstractItoSolver):
    """A solver whose state is a batch of points [count, size]."""

    manifold: Manifold = eqx.field(static=True)
    interpolation_cls: ClassVar[Callable[..., NodeInterpolation]] = NodeInterpolation

    def strong_order(self, terms: Any) -> float:
        return 0.5

    def func(self, terms: Any, t0: Any, y0: Array, args: Any) -> Any:
        return terms.vf(t0, y0, args)

    def move(self, points: Array, tangents: Array) -> Array:
        return jax.vmap(self.manifold.exp)(points, tangents)
