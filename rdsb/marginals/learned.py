"""A file's law as networks that were fitted to its points, beside the jittered points."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import cast

import jax
import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.marginals.autoregressive import Autoregressive, Axes
from rdsb.marginals.folds import Fold
from rdsb.marginals.jitter import jittered
from rdsb.marginals.kernels import NEGLIGIBLE_SHARE, Kernels
from rdsb.marginals.mixture import Mixture, maximise_likelihood
from rdsb.marginals.points import BACKGROUND_SHARE, background
from rdsb.marginals.sites import Sites

NETWORKS = 2  # fitted side by side


def as_arrays(laws: Sequence[Autoregressive], fold: Fold) -> dict[str, np.ndarray]:
    """What a run keeps: the fitted laws, and the share that held-out points give to the jitter."""
    points, kernels = fold.held_out.points, jittered(laws[0].manifold, fold.kept).kernels
    logs = [law.log_densities(points) for law in (kernels, Mixture(laws, [1] * len(laws)))]
    share = maximise_likelihood(np.column_stack(logs), fold.held_out.weights)[0]
    leaves = jax.tree.leaves_with_path(list(laws))
    arrays = {jax.tree_util.keystr(path): np.asarray(leaf) for path, leaf in leaves}
    return {"jitter_share": np.array(np.clip(share, 1e-3, 1 - 1e-3)), **arrays}


class Learned(Mixture):
    def __init__(self, manifold: Manifold, sites: Sites, arrays: Mapping[str, np.ndarray]):
        blank = Autoregressive(manifold, Axes(*np.ones((4, manifold.dim))), np.random.default_rng())
        laws = jax.tree.map_with_path(
            lambda path, _: arrays[jax.tree_util.keystr(path)], [blank] * NETWORKS
        )
        share = float(arrays["jitter_share"])
        shares = (1 - BACKGROUND_SHARE) * np.array([share, *[(1 - share) / NETWORKS] * NETWORKS])
        super().__init__(
            [jittered(manifold, sites).kernels, *laws, background(manifold, sites)],
            [*shares, BACKGROUND_SHARE],
        )

    @property
    def finest(self) -> float:
        kernels, law = cast(Kernels, self.components[0]), self.components[1]
        level = NEGLIGIBLE_SHARE / self.weights[0]
        return min(law.finest, kernels.width_quantile(level) if level < 1 else math.inf)

    def describe(self) -> str:
        return (
            f"a density learned from the training points; held-out points give "
            f"{self.weights[0]:.0%} of the mass to jittered copies of them"
        )
