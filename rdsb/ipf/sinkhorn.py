"""`sinkhorn`: IPF on the coupling of the ends. Nothing is simulated in training."""

from __future__ import annotations

from functools import cached_property

from jaxtyping import PRNGKeyArray

from rdsb.ipf.bridge_matching import Pairs
from rdsb.ipf.coupling import CellCoupling
from rdsb.ipf.method import PairMethod
from rdsb.ipf.schedule import Block
from rdsb.sde.bridge import Bridge


class Sinkhorn(PairMethod):
    @cached_property
    def coupling(self) -> CellCoupling:
        return CellCoupling(self.process, self.schedule.cells, self.key)

    def pairs(self, block: Block, bridge: Bridge, key: PRNGKeyArray) -> list[Pairs]:
        pairs = self.coupling.draw(key, self.schedule.paths)
        return [
            pairs if direction == "forward" else pairs.reversed() for direction in block.directions
        ]
