"""What a run drives: a sequence of pure steps from one state to the next."""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import Any

from rdsb.ipf.schedule import Block
from rdsb.sde.bridge import Bridge
from rdsb.sde.clock import Direction

# The roles of networks. A twin is a drift that learns the training split alone.
DRIFT, FEW_STEP, TWIN = "drift", "few_step", "twin"
Tree = dict[str, dict[Direction, Any]]  # by role, then by direction
OnSteps = Callable[[int], None]


class Trainer(abc.ABC):
    """All randomness comes from the seed and the block's index, so a run can resume anywhere."""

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
    def bridge(self, weights: Tree) -> Bridge: ...

    def twin(self, weights: Tree) -> Bridge | None:
        """A model that has not seen the held-out rows, if `bridge` has and there is one."""
        return None

    def has_settled(self, state: Tree) -> bool:
        """Whether the blocks that remain would leave this state as it is."""
        return False

    def initial_state(self) -> Tree:
        return self.continued(self.blank_weights())
