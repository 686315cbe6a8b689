"""The manifolds under test. One line in MANIFOLDS puts a new one through every shared identity."""

import jax
import numpy as np
import pytest

from rdsb.geometry.base import Manifold
from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.hyperbolic import Hyperbolic
from rdsb.geometry.product import Product
from rdsb.geometry.so3 import SO3
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus


class Diagonal(Manifold):
    """A line laid diagonally in the plane, with only what a user's manifold has to define."""

    dim = 1
    size = 2

    def origin(self):
        return jax.numpy.zeros(2)

    def normalise(self, y):
        return jax.numpy.full(2, y.mean())

    def project(self, x, v):
        return self.normalise(v)

    def exp(self, x, v):
        return x + v

    def log(self, x, y):
        return y - x

    def transport(self, x, y, v):
        return v

    def log_exp_jacobian(self, v):
        return 0 * v.sum()

    def log_heat_kernel(self, x, y, variance):
        return -(((y - x) ** 2).sum() / variance + jax.numpy.log(2 * np.pi * variance)) / 2


MANIFOLDS = {
    "circle": Sphere(1),
    "sphere": Sphere(2),
    "sphere5": Sphere(5),
    "torus": Torus(2),
    "euclidean": Euclidean(3),
    "so3": SO3(),
    "hyperbolic": Hyperbolic(2),
    "product": Product((Hyperbolic(1), Sphere(2))),
    "minimal": Diagonal(),
}


@pytest.fixture(scope="module", params=MANIFOLDS)
def manifold(request):
    return MANIFOLDS[request.param]
