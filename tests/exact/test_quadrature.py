import jax
import numpy as np
import pytest

from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus

tiled = pytest.mark.parametrize("manifold", [Sphere(2), Torus(1), Torus(2)], ids=["S2", "T1", "T2"])


@tiled
def test_cells_tile_the_manifold(manifold):
    assert np.log(manifold.quadrature(12).areas.sum()) == pytest.approx(manifold.log_volume)


@tiled
def test_the_chart_finds_each_cell_centre(manifold):
    grid = manifold.quadrature(12)
    index = np.moveaxis(np.indices(grid.areas.shape), 0, -1)
    found = (grid.chart(grid.points) * grid.areas.shape).astype(int)
    np.testing.assert_array_equal(found, index)


def test_index_gradients_are_those_of_the_chart():
    grid = Sphere(2).quadrature(12)
    jacobians = jax.jit(jax.vmap(jax.vmap(jax.jacfwd(grid.chart))))(grid.points)
    gradients = np.moveaxis(jacobians, 2, 0) * np.reshape(grid.areas.shape, (2, 1, 1, 1))
    np.testing.assert_allclose(gradients, grid.index_gradients, atol=1e-4)


def test_poles_and_seams_lie_in_a_block():
    points = np.array([[0, 0, 1.0], [0, 0, -1], [1, -1e-20, 1e-3]])
    assert Sphere(2).quadrature(12).block_of(points).tolist() == [0, 11 * 24, 5 * 24 + 23]
    assert Torus(2).quadrature(16).block_of(np.array([[2 * np.pi, -1e-3]])).tolist() == [15]


@pytest.mark.parametrize("manifold", [Sphere(3), Torus(3), Euclidean(2)])
def test_larger_manifolds_have_no_grid(manifold):
    assert manifold.quadrature(12) is None
