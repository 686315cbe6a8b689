import numpy as np
import pytest
from scipy.integrate import quad

from rdsb.sde.clock import Clock, frame_nodes


@pytest.mark.parametrize("squared", [(0.09, 0.09), (0.0, 2.0), (0.001, 0.05, 0.001)])
def test_variance_integrates_the_squared_volatility(squared):
    clock, knots = Clock(3.0, squared, (1.0, 1.0), False), np.linspace(0, 3, len(squared))
    for time in (0.0, 0.4, 1.5, 2.9, 3.0):
        expected = quad(lambda t: np.interp(t, knots, squared), 0, time)[0]
        assert clock.variance(time) == pytest.approx(expected, abs=1e-8)


def test_a_refined_grid_reaches_the_finest_detail_of_each_end():
    variances = Clock(1.0, (1.0, 1.0), (3e-4, 0.1), True).steps(100, "forward").variances
    assert variances[0] < 3e-4**2 < variances[-1] < 0.1**2 < variances.max()


@pytest.mark.parametrize("seed", range(20))
def test_grids_and_frames_rise_from_end_to_end(seed):
    random = np.random.default_rng(seed)
    squared = tuple(random.uniform(0, 2, 3) * [seed % 2, 1, seed % 2])
    horizon, steps = random.uniform(0.1, 9), int(random.integers(1, 60))
    clock = Clock(horizon, squared, tuple(10 ** random.uniform(-5, 1, 2)), refined=seed % 3 > 0)
    forward, backward = clock.steps(steps, "forward"), clock.steps(steps, "backward")
    assert (forward.variances > 0).all()
    np.testing.assert_allclose(backward.variances, forward.variances[::-1], atol=1e-13)
    np.testing.assert_allclose(backward.elapsed + backward.remaining, clock.total)
    times = clock.times(steps)
    for frames in {2, min(5, steps + 1), steps + 1}:
        chosen = times[frame_nodes(times, frames)]
        assert (chosen[0], chosen[-1], len(chosen)) == (0, horizon, frames)
        assert (np.diff(chosen) > 0).all()


def test_frames_are_the_nodes_nearest_to_even_spacing():
    assert frame_nodes(np.array([0, 0.1, 0.2, 0.45, 0.6, 0.8, 1]), 3).tolist() == [0, 3, 6]


@pytest.mark.parametrize("steps", [2, 10, 30])
def test_learned_steps_leap_to_a_narrow_law_and_then_resolve_it(steps):
    clock = Clock(1.0, (1.0, 1.0), (1e-5, 1e6), True, extent=(3e-4, 1.0))
    grid = clock.steps(steps, "backward", learned=True)
    assert (grid.variances > 0).all() and grid.variances.sum() == pytest.approx(1)
    assert np.sum(grid.remaining[:-1] > 4.01 * 3e-4**2) == max(steps // 5, 1)
    assert steps == 2 or grid.variances[-1] < (2 * 1e-5) ** 2
    np.testing.assert_array_equal(clock.times(steps, "forward"), clock.times(steps))
