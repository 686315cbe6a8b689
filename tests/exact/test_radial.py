import numpy as np
import pytest
from scipy.stats import chi

from tests.exact import radial


def test_flat_space_gives_the_gaussian_bridge():
    space, a, b, variance = radial.euclidean(5, reach=6), 0.4, 0.8, 0.5
    laws = [radial.wrapped_normal(space, scale) for scale in (a, b)]
    bridge = radial.RadialBridge(space, *laws, variance)
    scale = np.sqrt(a**2 + b**2 + np.sqrt(4 * a**2 * b**2 + variance**2)) / 2
    radii = np.linspace(0, 4, 30)
    np.testing.assert_allclose(bridge.cdf(radii, 0.25), chi.cdf(radii, 5, scale=scale), atol=1e-3)

    draws = chi.rvs(5, scale=scale, size=50_000, random_state=0)
    error, noise_floor = bridge.score(draws, 0.25)
    assert error == pytest.approx(noise_floor, rel=0.4)
    assert bridge.score(1.05 * draws, 0.25)[0] > 0.05


@pytest.mark.parametrize(
    ("space", "eigenfunction", "rate"),
    [
        (radial.sphere(5), np.cos, -2.5),
        (radial.rotations(), lambda r: 1 + 2 * np.cos(r), -1),
        (radial.hyperbolic_plane(), np.cosh, 1),
    ],
    ids=["S5", "SO3", "H2"],
)
def test_the_chain_moves_like_brownian_motion(space, eigenfunction, rate):
    law = radial.wrapped_normal(space, 0.4)
    bridge = radial.RadialBridge(space, law, law, 0.3, cells=200)
    values = eigenfunction((bridge.edges[1:] + bridge.edges[:-1]) / 2)
    carried = bridge.transition(0.3) @ values
    np.testing.assert_allclose(carried[:80], np.exp(0.3 * rate) * values[:80], rtol=2e-3, atol=1e-3)
