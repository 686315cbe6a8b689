"""`markovian`: iterative Markovian fitting, which removes the bias of a coupling between cells."""

from __future__ import annotations

from jaxtyping import PRNGKeyArray

from rdsb.ipf.bridge_matching import Pairs
from rdsb.ipf.method import PairMethod
from rdsb.ipf.pairing import pairing_error
from rdsb.ipf.schedule import Block
from rdsb.ipf.sinkhorn import Sinkhorn
from rdsb.sde.bridge import Bridge

START_SHARE = 0.15  # of the training steps, at most, that use Sinkhorn's coupling
STRICTER = 0.8  # of the verdict's limit, so that chance does not undo what training found settled


class Markovian(Sinkhorn):
    """Starts from Sinkhorn's coupling. After that, each pool is simulated from the model."""

    def pairs(self, block: Block, bridge: Bridge, key: PRNGKeyArray) -> list[Pairs]:
        starting = block.iteration == 1 and block.start < START_SHARE * sum(self.schedule.steps)
        source = Sinkhorn if starting else PairMethod
        return source.pairs(self, block, bridge, key)

    def has_settled(self, bridge: Bridge, key: PRNGKeyArray) -> bool:
        error = pairing_error(bridge, key)
        return error.value <= STRICTER * error.limit
