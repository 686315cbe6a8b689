"""Sampling and likelihood with a drift that is known in closed form."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import eval_legendre

from rdsb.errors import InputError, NumericalError
from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.scaling import Scaling
from rdsb.geometry.sphere import Sphere
from rdsb.marginals.uniform import Uniform
from rdsb.sde.bridge import Bridge
from rdsb.sde.clock import Clock
from rdsb.sde.process import Process
from rdsb.sde.reference import Brownian, OrnsteinUhlenbeck

SPHERE, WIDTH = Sphere(2), 0.2


class HeatScore(eqx.Module):
    """Reverses Brownian motion whose data are the heat kernel about the pole."""

    def __call__(self, point, remaining):
        return SPHERE.heat_score(point, SPHERE.origin(), WIDTH**2 + remaining)


def reversal(field=None, precision="float32"):
    clock = Clock(2.0, (5.0, 5.0), (WIDTH, np.inf), refined=True)
    process = Process(
        Brownian(SPHERE),
        clock,
        Uniform(SPHERE),
        Uniform(SPHERE),
        60,
        "midpoint",
        precision,
        Scaling.of(SPHERE),
    )
    return Bridge(process, {"backward": field or HeatScore()})


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_the_likelihood_is_the_heat_kernel(precision):
    angles, degrees = np.linspace(0, 0.9, 10), np.arange(80)[:, None]
    weights = (2 * degrees + 1) / (4 * np.pi) * np.exp(-degrees * (degrees + 1) * WIDTH**2 / 2)
    expected = np.log((weights * eval_legendre(degrees, np.cos(angles))).sum(0))
    points = np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)])
    found = reversal(precision=precision).log_density(points, 1e-4)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_backward_paths_come_in_rising_time_with_the_right_marginals():
    times, paths = reversal().sample(20_000, frames=12)
    assert (times[0], times[-1], paths.shape) == (0, 2, (20_000, 12, 3))
    np.testing.assert_allclose(paths[..., 2].mean(0), np.exp(-(WIDTH**2) - 5 * times), atol=0.015)
    assert 1 - paths[:, 0, 2].mean() == pytest.approx(-np.expm1(-(WIDTH**2)), rel=0.03)


def test_a_seed_fixes_the_paths_and_no_chunk_repeats_another():
    first, again, other = (reversal().sample(5000, frames=12, seed=s).paths for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert len(np.unique(np.concatenate([first, other])[:, 0], axis=0)) == 10_000


def test_given_points_are_where_the_paths_start():
    start = np.eye(3)
    np.testing.assert_array_equal(
        reversal().sample(3, origin="prior", start=start, frames=12).paths[:, -1], start
    )


class Broken(eqx.Module):
    def __call__(self, point, remaining):
        return point * jnp.nan


def test_a_path_that_is_not_finite_is_an_error():
    with pytest.raises(NumericalError, match="not finite"):
        reversal(Broken()).sample(4)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"frames": 62}, "use 2 to 61"),
        ({"steps": 0}, "0 steps"),
        ({"solver": "learned"}, "few_step.steps"),
        ({"origin": "prior", "start": np.zeros((4, 2))}, r"\(n, 3\)"),
        ({"frames": 50, "count": 10**13}, "memory"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(request_, message):
    with pytest.raises(InputError, match=message):
        reversal().sample(**{"count": 4, **request_})


def test_the_ornstein_uhlenbeck_bridge_is_the_product_of_its_kernels():
    reference = OrnsteinUhlenbeck(Euclidean(1), jnp.array(0.5), jnp.array(0.7))
    start, end, line = jnp.array([2.0]), jnp.array([-1.0]), jnp.linspace(-6, 6, 4001)[:, None]
    first = jnp.exp(jax.vmap(lambda z: reference.log_kernel(start, z, 0.3))(line))
    assert np.average(line[:, 0], weights=first) == pytest.approx(
        0.5 + 1.5 * np.exp(-0.15 / 0.49), abs=1e-4
    )
    density = first * jnp.exp(jax.vmap(lambda z: reference.log_kernel(z, end, 0.8))(line))
    assert density.sum() * 0.003 == pytest.approx(
        np.exp(reference.log_kernel(start, end, 1.1)), rel=1e-3
    )
    keys = jax.random.split(jax.random.key(0), 100_000)
    points = jax.vmap(lambda key: reference.bridge(key, start, end, 0.3, 0.8, 1.0)[0])(keys)
    for power in (1, 2):
        expected = np.average(line[:, 0] ** power, weights=density)
        assert (points**power).mean() == pytest.approx(expected, abs=0.01)
