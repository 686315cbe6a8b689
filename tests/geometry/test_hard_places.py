"""Closed forms, conventions and the places where textbook formulas fail in float32."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from rdsb.geometry.hyperbolic import Hyperbolic
from rdsb.geometry.product import Product
from rdsb.geometry.so3 import SO3
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus


@pytest.mark.parametrize(
    ("m", "transverse"),
    [
        (Sphere(3), lambda r: r / np.tan(r)),
        (SO3(), lambda r: r / 2 / np.tan(r / 2)),
        (Hyperbolic(3), lambda r: r / np.tanh(r)),
    ],
    ids=["S3", "SO3", "H3"],
)
def test_divergence_of_the_radial_field(m, transverse):
    centre = m.from_spec(np.linspace(0.2, 0.4, m.spec_size))
    radii = np.array([1e-12, 1e-3, 1.0, 2.5])

    def both(radius):
        x = m.exp(centre, radius * m.basis(centre)[1])

        def divergence(probe):
            return m.divergence(lambda z: -m.log(z, centre), x, probe)[1]

        return divergence(None), jax.vmap(divergence)(m.basis(x)).sum()

    centre = jnp.asarray(centre)
    for result in jax.jit(jax.vmap(both))(radii):
        assert_allclose(result, 1 + 2 * transverse(radii), atol=1e-4)


def test_divergence_ignores_the_normal_part_of_a_field():
    x, constant = np.array([0.6, 0.0, 0.8]), jnp.array([1.0, 2.0, 3.0])
    value, divergence = jax.jit(lambda x: Sphere(2).divergence(lambda z: constant + 5 * z, x))(x)
    assert_allclose(value, constant - 3.0 * x, atol=1e-5)
    assert_allclose(divergence, -2 * 3.0, atol=1e-5)


@pytest.mark.parametrize("m", [Sphere(2), SO3(), Hyperbolic(2)], ids=repr)
def test_squared_distance_has_its_hessian_where_points_coincide(m):
    x = jnp.asarray(m.from_spec([0.3] * m.spec_size))

    def half_square(v):
        return jnp.sum(m.log(x, m.exp(x, v @ m.basis(x))) ** 2) / 2

    assert_allclose(jax.jit(jax.hessian(half_square))(np.zeros(m.dim)), np.eye(m.dim), atol=1e-5)


def test_exact_antipodes():
    m = Sphere(2)
    points = np.concatenate([np.eye(3), -np.eye(3), [[0.6, 0.0, 0.8]]])

    def one(x):
        log = m.log(x, -x)
        return m.exp(x, log), m.transport(x, -x, log), log, m.heat_score(x, -x, 1e-3)

    arrived, moved, log, score = jax.jit(jax.vmap(one))(points)
    assert_allclose(arrived, -points, atol=1e-6)
    assert_allclose(moved, -np.asarray(log), atol=1e-5)
    assert_allclose(score, 0)


def test_long_geodesics_wrap_round_the_sphere():
    angles = np.linspace(0, 60, 200)
    step = jax.vmap(lambda a: Sphere(1).exp(jnp.array([1.0, 0.0]), jnp.array([0.0, a])))
    expected = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    assert_allclose(jax.jit(step)(angles), expected, atol=1e-5)


def test_torus_points_stay_below_two_pi():
    angles = np.array([-1e-9, 0.0, 2 * np.pi, -2 * np.pi, 14 * np.pi, -1.0])
    for wrapped in (jax.jit(Torus(6).normalise)(angles), Torus(6).from_spec(angles - 1e-20)):
        assert np.all((wrapped >= 0) & (wrapped < wrapped.dtype.type(2 * np.pi)))
        assert_allclose(np.exp(1j * wrapped), np.exp(1j * angles), atol=1e-5)


def test_rotations_follow_scipy_and_ignore_the_quaternion_s_sign():
    m, rng = SO3(), np.random.default_rng(0)
    start, step = Rotation.random(20, rng=rng), Rotation.random(20, rng=rng)
    x, y = (r.as_quat(scalar_first=True) for r in (start, start * step))

    def one(x, y):
        return m.log(x, y), m.embed(x), m.heat_score(x, y, 2.0)

    log, features, score = jax.jit(jax.vmap(one))(x, y)
    assert_allclose(log, step.as_rotvec(), atol=1e-5)
    assert_allclose(features * np.sqrt(2), start.as_matrix().reshape(-1, 9), atol=1e-6)
    for flipped, plain in zip(jax.jit(jax.vmap(one))(-x, y), (log, features, score), strict=True):
        assert_allclose(flipped, plain, atol=1e-5)


def test_far_out_in_hyperbolic_space():
    """At distance 8, float32 coordinates themselves are 1e-4 apart."""
    m, rng = Hyperbolic(3), np.random.default_rng(0)
    outward = rng.normal(size=(50, 3))
    outward *= 8 / np.linalg.norm(outward, axis=1, keepdims=True)
    steps = rng.normal(size=(50, 3)) * np.geomspace(0.01, 2, 50)[:, None]

    def one(outward, v):
        x = m.exp(m.origin(), outward)
        y = m.exp(x, v)
        return m.embed(x), m.embed(m.exp(x, -outward)), m.log(x, y), m.distance(y, x)

    placed, home, log, distance = jax.jit(jax.vmap(one))(outward, steps)
    assert_allclose(placed, outward, atol=1e-5)
    assert_allclose(home, 0, atol=2e-3)
    assert_allclose(log, steps, atol=2e-3)
    assert_allclose(distance, np.linalg.norm(steps, axis=1), atol=1e-3)


def test_uniform_draws_on_a_product():
    m = Product((SO3(), Sphere(2), Torus(1)))
    keys = jax.random.split(jax.random.key(0), 20_000)
    features = np.asarray(jax.jit(jax.vmap(lambda key: m.embed(m.uniform(key))))(keys))
    assert_allclose(features.mean(axis=0), 0, atol=0.02)
    assert_allclose(features.var(axis=0), [1 / 6] * 9 + [1 / 3] * 3 + [1 / 2] * 2, atol=0.01)
    assert_allclose(np.exp(m.log_volume), 8 * np.pi**2 * 4 * np.pi * 2 * np.pi)


def test_spec_conventions():
    m = Product((Sphere(1), Hyperbolic(2)))
    assert not m.compact
    point = m.from_spec([3e200, 4e200, np.tanh(1), 0])
    assert_allclose(point, [0.6, 0.8, np.cosh(2), np.sinh(2), 0])
    with pytest.raises(ValueError, match="zero vector"):
        m.from_spec([0, 0, 0, 0])
    with pytest.raises(ValueError, match="length below 1"):
        m.from_spec([1, 0, 0.8, 0.8])
