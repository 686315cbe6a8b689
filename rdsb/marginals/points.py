"""The laws of a file's training points: as they are, or smoothed."""

import math
from typing import cast

import jax.numpy as jnp
import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.geometry.stretched import Stretched
from rdsb.marginals.base import Marginal, Point, Transformed, Words
from rdsb.marginals.kernels import Kernels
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

    @property
    def sample_size(self) -> float:
        return len(self.points)

    @property
    def copied_share(self) -> float:
        return 1.0

    def describe(self) -> str:
        return f"no smoothing: the {len(self.points):,} distinct training points as they are"


class Smoothed(Mixture):
    """Kernels about the points, and a small share spread more widely."""

    def __init__(self, kernels: Kernels, background: Marginal):
        super().__init__([kernels, background], [1 - BACKGROUND_SHARE, BACKGROUND_SHARE])

    @property
    def kernels(self) -> Kernels:
        return cast(Kernels, self.components[0])

    def describe(self) -> str:
        kernels, rest = self.kernels, self.components[1]
        if len(kernels.shapes.along) == 1:
            text = f"a round kernel of width {kernels.shapes.along[0]:.3g}"
        else:
            low, middle, high = map(kernels.width_quantile, (0.05, 0.5, 0.95))
            elongated = kernels.mean_shares() @ (kernels.shapes.along > kernels.shapes.across)
            text = (
                f"kernels of median width {middle:.2g} (90% of the mass from {low:.2g} to "
                f"{high:.2g}), {elongated:.0%} of them elongated along the data"
            )
        where = "uniformly" if isinstance(rest, Uniform) else "more widely"
        return f"{text}; {self.weights[1]:.1%} of the mass is spread {where}"


class Peaked(Mixture):
    """A smoothed law, beside narrow kernels on the few locations that outweigh the rest."""

    def __init__(self, crowd: Marginal, peaks: Kernels, share: float):
        super().__init__([crowd, peaks], [1 - share, share])

    def describe(self) -> str:
        peaks = f"{self.components[1].sample_size:,} heavy location(s)"
        return f"{self.components[0].describe()}; {self.weights[1]:.0%} stays at {peaks}"


def background(manifold: Manifold, sites: Sites, width: float | None = None) -> Marginal:
    """Kernels of `width`; without one, the uniform law or else a normal law wider than the data."""
    space = Stretched.of(manifold)
    if width is not None:
        return Kernels.of_width(space, sites, width)
    if space.compact:
        return Uniform(space.base)
    scale = max(1.5 * sites.spread() / math.sqrt(space.dim), narrowest_width(space, sites))
    return WrappedNormal(space.base, sites.points[np.argmin(sites.offsets())], scale * space.units)
