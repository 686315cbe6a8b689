"""Heat kernels against series, closed forms and their own integral identities."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special

from rdsb.geometry.hyperbolic import Hyperbolic
from rdsb.geometry.so3 import SO3
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus

ANGLES = np.concatenate([np.linspace(0.01, 3.1, 30), np.pi - np.logspace(-2, -5, 7)])


@jax.jit(static_argnums=(0, 1))
def _along_a_geodesic(m, method, radii, variances):
    x = m.origin()

    def one(radius, variance):
        y = m.exp(x, radius * m.basis(x)[0])
        if method == "wrapped":
            return m.wrapped_log_density(x, variance**0.5, y)
        return m.log_heat_kernel(x, y, variance)

    return jax.vmap(one)(radii, variances)


def log_kernel(m, radii, variances, method="heat", double=True):
    """The kernel at these distances, padded to one shape so that each manifold compiles once."""
    radii, variances = np.broadcast_arrays(radii, variances)
    padded = (np.resize(values, 8192).astype(float) for values in (radii, variances))
    with jax.enable_x64(double):
        values = np.asarray(_along_a_geodesic(m, method, *padded), np.float64)
    return values[: radii.size].reshape(radii.shape)


def sphere_series(dim, radii, variance):
    order, degree = (dim - 1) / 2, np.arange(200)[:, None]
    zonal = (degree / order + 1) * special.eval_gegenbauer(degree, order, np.cos(radii))
    decay = np.exp(-degree * (degree + dim - 1) * variance / 2)
    return np.log((zonal * decay).sum(axis=0)) - Sphere(dim).log_volume


@pytest.mark.parametrize("dim", [2, 5, 12])
@pytest.mark.parametrize("variance", [0.3, 1.0, 5.0, 100.0])
def test_sphere_matches_its_series(dim, variance):
    expected = sphere_series(dim, ANGLES, variance)
    assert_allclose(log_kernel(Sphere(dim), ANGLES, variance), expected, atol=1e-4)


@pytest.mark.parametrize("variance", [1e-6, 1e-3, 0.03, 1.0])
def test_three_sphere_matches_its_images_out_to_the_antipode(variance):
    lengths = ANGLES + 2 * np.pi * np.arange(-4, 5)[:, None]
    images = special.logsumexp(-(lengths**2) / (2 * variance), b=lengths / np.sin(ANGLES), axis=0)
    expected = images + variance / 2 - 1.5 * np.log(2 * np.pi * variance)
    assert_allclose(log_kernel(Sphere(3), ANGLES, variance), expected, atol=1e-5)
    single = log_kernel(Sphere(3), ANGLES, variance, double=False)
    assert_allclose(single, expected, atol=2e-5, rtol=2e-6)


def test_two_sphere_at_the_antipode():
    """Poisson summation of the series, whose terms there cancel to 1 part in e^4900."""
    t = 1e-3
    expected = np.log(np.pi / 2) - 0.5 * np.log(2 * np.pi) + np.log(2) - 1.5 * np.log(t)
    expected += t / 8 - np.pi**2 / (2 * t)
    assert_allclose(log_kernel(Sphere(2), np.pi, t), expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("variance", [0.3, 3.0, 100.0])
def test_rotations_match_their_characters(variance):
    degree = np.arange(100)[:, None]
    characters = np.sin((degree + 0.5) * ANGLES) / np.sin(ANGLES / 2)
    series = ((2 * degree + 1) * characters * np.exp(-degree * (degree + 1) * variance / 2)).sum(0)
    assert_allclose(log_kernel(SO3(), ANGLES, variance), np.log(series / 8 / np.pi**2), atol=1e-5)


@pytest.mark.parametrize("m", [Torus(1), Sphere(1)], ids=repr)
@pytest.mark.parametrize("double", [False, True])
def test_circles_match_their_images(m, double):
    variances = np.array([1e-3, 0.5, 8.0, 30.0, 100.0])[:, None]
    lengths = ANGLES + 2 * np.pi * np.arange(-30, 31)[:, None, None]
    images = special.logsumexp(-(lengths**2) / (2 * variances), axis=0)
    expected = images - np.log(2 * np.pi * variances) / 2
    assert_allclose(log_kernel(m, ANGLES, variances, double=double), expected, atol=1e-5, rtol=2e-6)


@pytest.mark.parametrize("variance", [1e-3, 1.0, 100.0])
def test_hyperbolic_plane_matches_its_integral(variance):
    def expected(r):
        def integrand(u):
            root = np.sqrt(2 * np.sinh(r + u**2 / 2) * np.sinh(u**2 / 2))
            return 2 * u * (r + u**2) * np.exp(-(2 * r * u**2 + u**4) / (2 * variance)) / root

        integral = integrate.quad(integrand, 0, 3 * variance**0.25, epsabs=0)[0]
        factor = np.sqrt(2) / (2 * np.pi * variance) ** 1.5
        return np.log(factor * integral) - variance / 8 - r**2 / (2 * variance)

    radii = [0.01, 0.5, 3.0, 8.0, 25.0]
    assert_allclose(
        log_kernel(Hyperbolic(2), radii, variance), [expected(r) for r in radii], atol=1e-4, rtol=0
    )


def test_five_dimensional_hyperbolic_space_matches_its_closed_form():
    r, t = np.geomspace(0.01, 30, 40), np.geomspace(1e-4, 100, 30)[:, None]
    amplitude = (r / np.sinh(r)) ** 2 * (1 + t * (r / np.tanh(r) - 1) / r**2)
    expected = np.log(amplitude) - 2 * t - r**2 / (2 * t) - 2.5 * np.log(2 * np.pi * t)
    assert_allclose(log_kernel(Hyperbolic(5), r, t), expected, atol=1e-4, rtol=1e-12)


@pytest.mark.parametrize(
    ("m", "reach", "circle"),
    [
        (Sphere(2), np.pi, np.sin),
        (Sphere(12), np.pi, np.sin),
        (SO3(), np.pi, lambda r: 2 * np.sin(r / 2)),
        (Hyperbolic(2), 30.0, np.sinh),
        (Hyperbolic(5), 30.0, np.sinh),
    ],
    ids=["S2", "S12", "SO3", "H2", "H5"],
)
@pytest.mark.parametrize("method", ["heat", "wrapped"])
def test_densities_have_mass_one(m, reach, circle, method):
    radii = (np.arange(2000) + 0.5) * reach / 2000
    area = np.exp(Sphere(m.dim - 1).log_volume) * circle(radii) ** (m.dim - 1)
    density = np.exp(log_kernel(m, radii, np.array([[0.05], [1.0], [5.0]]), method))
    assert_allclose(density @ area * reach / 2000, 1, atol=5e-4)


def test_chapman_kolmogorov_on_the_sphere():
    polar, weights = np.polynomial.legendre.leggauss(128)
    polar, weights = (polar[:, None] + 1) * np.pi / 2, weights * np.pi / 2
    azimuth = (np.arange(64) + 0.5) * np.pi / 64
    onward = np.arccos(np.cos(polar) * np.cos(3) + np.sin(polar) * np.sin(3) * np.cos(azimuth))
    m = Sphere(2)
    terms = log_kernel(m, polar, 0.02) + log_kernel(m, onward, 0.05) - log_kernel(m, 3.0, 0.07)
    total = weights @ (np.exp(terms) * np.sin(polar)).mean(axis=1) * 2 * np.pi
    assert_allclose(total, 1, atol=1e-5)
