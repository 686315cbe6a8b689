"""What every manifold must satisfy, in both precisions, at ordinary and hard places."""

from types import SimpleNamespace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rdsb.geometry.base import Manifold

# Coincident, close, ordinary, and up to the cut locus of the compact manifolds.
LENGTHS = np.repeat([0.0, 1e-5, 1e-2, 0.7, 2.0, np.pi - 1e-3, np.pi], 6)
VARIANCES = np.tile([1e-9, 1e-3, 0.1, 1.0, 7.0, 100.0], 7)
SMOOTH = (LENGTHS < 3) & (VARIANCES > 1e-4)
QUICK = {"xla_backend_optimization_level": 0}  # These programs run once, on a few rows.


def measure(m, draws, length, variance):
    x = m.exp(m.origin(), m.project(m.origin(), draws[0]))
    u, heading = m.project(x, draws[1]), m.project(x, draws[2])
    v = length * heading / jnp.linalg.norm(heading)
    y = m.exp(x, v)
    log = m.log(x, y)
    moved, moved_log = jax.vmap(m.transport, (None, None, 0))(x, y, jnp.stack([u, log]))
    kernel, rate = jax.jvp(lambda t: m.log_heat_kernel(x, y, t), (variance,), (variance,))
    score, laplacian = m.divergence(lambda z: m.heat_score(z, y, variance), x)
    return {
        "x": x,
        "y": y,
        "u": u,
        "v": v,
        "log": log,
        "log_back": m.log(y, x),
        "normalised": m.normalise(y),
        "round_trip": m.distance(m.exp(x, log), y),
        "wound": m.distance(m.exp(x, v + 2 * np.pi * m.circles.astype(v.dtype)), y),
        "distance": m.distance(x, y),
        "moved": moved,
        "moved_projected": m.project(y, moved),
        "moved_log": moved_log,
        "basis": m.basis(x),
        "velocity": m.velocity(x, u),
        "exp_rate": jax.jvp(lambda s: m.exp(x, s * u), (0 * length,), (1 + 0 * length,))[1],
        "embed_rate": jax.jvp(m.embed, (x,), (m.velocity(x, u),))[1],
        "kernel": kernel,
        "kernel_back": m.log_heat_kernel(y, x, variance),
        "kernel_rate": rate,
        "kernel_gradient": m.gradient(lambda z: m.log_heat_kernel(z, y, variance), x),
        "score": score,
        "laplacian": laplacian,
    }


@pytest.fixture(scope="module", params=["float32", "float64"])
def at(request, manifold):
    """Every quantity that the axioms speak of, from one compiled program."""
    draws = np.random.default_rng(0).normal(size=(len(LENGTHS), 3, manifold.tangent_size))
    with jax.enable_x64(request.param == "float64"), jax.numpy_rank_promotion("raise"):
        program = jax.jit(jax.vmap(lambda *row: measure(manifold, *row)), compiler_options=QUICK)
        results = jax.device_get(program(0.7 * draws, LENGTHS, VARIANCES))
    assert {value.dtype.name for value in results.values()} == {request.param}
    tolerance = 2e-5 if request.param == "float32" else 1e-12
    return SimpleNamespace(**results, results=results, tolerance=tolerance)


def length(v):
    return np.linalg.norm(v, axis=-1)


def test_everything_is_finite(at):
    assert [name for name, value in at.results.items() if not np.isfinite(value).all()] == []


def test_exp_stays_on_the_manifold(at):
    assert_allclose(at.normalised, at.y, atol=at.tolerance, rtol=at.tolerance)


def test_log_inverts_exp(at):
    assert_allclose(at.log[LENGTHS < 3], at.v[LENGTHS < 3], atol=at.tolerance)
    assert_allclose(at.round_trip, 0, atol=at.tolerance)


def test_exp_repeats_along_circles(at):
    assert_allclose(at.wound, 0, atol=at.tolerance)


def test_distance_is_the_length_of_the_geodesic(at):
    assert_allclose(at.distance, LENGTHS, atol=at.tolerance)
    assert_allclose(length(at.log_back), LENGTHS, atol=at.tolerance)


def test_transport_is_an_isometry_of_tangent_spaces(at):
    assert_allclose(length(at.moved), length(at.u), atol=at.tolerance)
    assert_allclose(at.moved_projected, at.moved, atol=at.tolerance)
    assert_allclose((at.moved * at.moved_log).sum(1), (at.u * at.log).sum(1), atol=5 * at.tolerance)


def test_geodesics_transport_their_own_velocity(at):
    assert_allclose(at.moved_log[LENGTHS < 3], -at.log_back[LENGTHS < 3], atol=at.tolerance)


def test_basis_is_orthonormal_and_spans_the_tangents(at, manifold):
    gram = at.basis @ at.basis.transpose(0, 2, 1)
    assert_allclose(gram - np.eye(manifold.dim), 0, atol=at.tolerance)
    assert_allclose(length(np.einsum("nij,nj->ni", at.basis, at.u)), length(at.u), atol=1e-5)


def test_velocity_is_the_derivative_of_exp(at):
    assert_allclose(at.velocity, at.exp_rate, atol=at.tolerance)


def test_embedding_about_preserves_short_lengths(at):
    assert_allclose(length(at.embed_rate), length(at.u), rtol=0.6)


def test_kernel_is_symmetric(at):
    assert_allclose(at.kernel, at.kernel_back, atol=at.tolerance, rtol=at.tolerance)


def test_kernel_is_gaussian_at_small_variance(at, manifold):
    rows = (VARIANCES == 1e-9) & (LENGTHS < 3)
    gaussian = -(at.distance**2 / 1e-9 + manifold.dim * np.log(2e-9 * np.pi)) / 2
    assert_allclose(at.kernel[rows], gaussian[rows], rtol=1e-5)
    assert_allclose(1e-9 * at.score[rows], at.log[rows], atol=1e-6, rtol=1e-5)


def test_score_is_the_gradient_of_the_kernel(at):
    error = length(at.score - at.kernel_gradient) * np.minimum(VARIANCES, 1)
    assert_allclose(error[LENGTHS < 3], 0, atol=5e-5)


def test_kernel_solves_the_heat_equation(at):
    expected = VARIANCES * (at.laplacian + length(at.score) ** 2) / 2
    assert_allclose(at.kernel_rate[SMOOTH], expected[SMOOTH], rtol=1e-3, atol=0.02)


def test_ricci_matches_the_volume_distortion(manifold):
    m = manifold

    @jax.jit
    def both(key):
        x = m.origin()
        v = m.noise(key, x)
        basis = m.basis(x)
        pushed = jax.vmap(lambda e: jax.jvp(lambda w: m.exp(x, w), (v,), (e,))[1])(basis)
        y = m.exp(x, v)
        frame = jax.vmap(m.velocity, (None, 0))(y, m.basis(y))
        derived = Manifold.ricci(m, x, v)
        return pushed, frame, m.log_exp_jacobian(v), m.ricci(x, v), derived

    pushed, frame, log_jacobian, ricci, derived = jax.device_get(both(jax.random.key(3)))
    jacobian = np.linalg.lstsq(frame.T, pushed.T)[0]
    assert_allclose(log_jacobian, np.linalg.slogdet(jacobian)[1], atol=1e-3)
    assert_allclose(ricci, derived, atol=1e-5)


def test_manifolds_are_plain_values(manifold):
    twin = jax.tree.map(lambda leaf: leaf, manifold)
    assert twin == manifold
    assert hash(twin) == hash(manifold)
    assert not any(eqx.is_array(leaf) for leaf in jax.tree.leaves(manifold))


def test_spec_points_are_checked(manifold):
    point = manifold.from_spec([0.1] * manifold.spec_size)
    assert point.shape == (manifold.size,)
    assert_allclose(jax.jit(manifold.normalise)(point), point, atol=1e-6)
    with pytest.raises(ValueError, match=f"takes {manifold.spec_size} numbers"):
        manifold.from_spec([0.1] * (manifold.spec_size + 1))
    with pytest.raises(ValueError, match="finite"):
        manifold.from_spec([np.nan] * manifold.spec_size)
