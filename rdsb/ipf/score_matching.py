"""`score_matching`: one time reversal of the reference (SGM in flat space, RSGM elsewhere).

Each of its three losses is the first half step of one of the bridge methods.
"""

from __future__ import annotations

from rdsb.ipf.implicit import Implicit
from rdsb.ipf.mean_matching import MeanMatching
from rdsb.ipf.method import PairMethod
from rdsb.ipf.schedule import Stages

BACKWARD_ONLY: Stages = (("backward",),)


class DenoisingScoreMatching(PairMethod):
    """Regression on the score of the reference's kernel, from a data point to its noised copy."""

    stages = BACKWARD_ONLY


class TransitionScoreMatching(MeanMatching):
    """The s ≈ t loss, which needs no kernel."""

    stages = BACKWARD_ONLY


class ImplicitScoreMatching(Implicit):
    stages = BACKWARD_ONLY
