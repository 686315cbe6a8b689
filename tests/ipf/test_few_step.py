"""Which steps of a coarse grid get the draws, and which are trained to gather strays."""

import numpy as np
import pytest

from rdsb.geometry.torus import Torus
from rdsb.ipf.bridge_matching import BridgeMatching
from rdsb.ipf.few_step import LAGGING, StepLikelihood
from rdsb.sde.clock import Clock
from rdsb.sde.reference import Brownian


def objective(finest, direction, count=10):
    pool = BridgeMatching(Brownian(Torus(1)), np.zeros((1, 2, 1)))
    return StepLikelihood.of(pool, Clock(1.0, (1.0, 1.0), finest, True), count, direction)


@pytest.mark.parametrize(("finest", "last"), [(0.02, 0), (10**-2.5, LAGGING / 2), (1e-5, LAGGING)])
def test_lagging_grows_with_the_detail_and_towards_the_end(finest, last):
    lagging = objective((finest, 1e6), "backward").lagging
    assert lagging[-1] == pytest.approx(last)
    assert (np.diff(lagging) >= 0).all()
    assert not objective((finest, 1e6), "forward").lagging.any()


def test_the_long_steps_between_two_detailed_laws_hardly_lag():
    found = objective((1e-4, 1e-4), "forward")
    assert found.lagging[found.steps.variances > 0.2].max() < LAGGING / 5


@pytest.mark.parametrize("count", [1, 10, 1000])
def test_every_step_is_trained_and_the_longest_most_towards_a_featureless_law(count):
    shares = np.diff(objective((1e-4, 1e6), "forward", count).edges)
    assert shares.sum() == pytest.approx(1)
    assert 0 < 2 * shares.min() < shares[-1] or count == 1
    np.testing.assert_allclose(np.diff(objective((1e-4, 1e6), "backward", count).edges), 1 / count)
