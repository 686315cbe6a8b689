"""The laws of a file's training points: as they are, or smoothed."""

import math
from typing import cast

import jax.numpy as jnp
import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.marginals.base import Marginal, Point, Transformed, Words
from rdsb.marginals.kernels import Kernels, Shapes
from rdsb.marginals.mixture import Mixture
from rdsb.marginals.normal import WrappedNormal
from rdsb.marginals.sites import Sites
from rdsb.marginals.tables import AliasTable
from rdsb.marginals.uniform import Uniform
from rdsb.marginals.widths import narrowest_width

# Without this much mass everywhere, one isolated held-out point costs tens of nats.
BACKGROUND_SHARE = 1e-3


class Empirical(Transformed):
    """The weighted points themselves, which have no density."""

    points: np.ndarray
    choice: AliasTable
    resolution: np.ndarray

    def __init__(self, manifold: Manifold, sites: Sites):
        self.manifold, self.points = manifold, sites.points
        self.choice = AliasTable(sites.weights)
        self.resolution = np.asarray(max(sites.spacing() / 4, narrowest_width(manifold, sites)))

    def from_words(self, words: Words) -> Point:
        return jnp.asarray(self.points)[self.choice.pick(words)]

    @property
    def finest(self) -> float:
        return float(self.resolution)

    def describe(self) -> str:
        return f"no smoothing: the {len(self.points):,} distinct training points as they are"


class Smoothed(Mixture):
    """Kernels about the points, and a small share spread over the whole space."""

    def __init__(
        self,
        manifold: Manifold,
        sites: Sites,
        shapes: Shapes,
        shares: np.ndarray,
        background_share: float = BACKGROUND_SHARE,
    ):
        laws = [Kernels(manifold, sites, shapes, shares), background(manifold, sites)]
        super().__init__(laws, [1 - background_share, background_share])

    @classmethod
    def of_width(cls, manifold: Manifold, sites: Sites, width: float) -> "Smoothed":
        """One round kernel for every point."""
        shapes = Shapes.round(manifold, sites, np.array([width]))
        return cls(manifold, sites, shapes, np.ones((1, 1)))

    @property
    def kernels(self) -> Kernels:
        return cast(Kernels, self.components[0])

    def describe(self) -> str:
        """One line for a run's report; widths are lengths on the manifold."""
        kernels = self.kernels
        if len(kernels.shapes.along) == 1:
            text = f"a round kernel of width {kernels.finest:.3g}"
        else:
            low, middle, high = map(kernels.width_quantile, (0.05, 0.5, 0.95))
            elongated = kernels.mean_shares() @ (kernels.shapes.along > kernels.shapes.across)
            text = (
                f"kernels of median width {middle:.2g} (90% of the mass from {low:.2g} to "
                f"{high:.2g}), {elongated:.0%} of them elongated along the data"
            )
        rest = "uniformly" if self.manifold.compact else "over a wide normal law"
        return f"{text}; {self.weights[1]:.1%} of the mass is spread {rest}"


def background(manifold: Manifold, sites: Sites) -> Marginal:
    """The uniform law, or where there is none a normal law wider than the data."""
    if manifold.compact:
        return Uniform(manifold)
    scale = max(1.5 * sites.spread() / math.sqrt(manifold.dim), narrowest_width(manifold, sites))
    return WrappedNormal(manifold, sites.points[np.argmin(sites.offsets())], scale)
