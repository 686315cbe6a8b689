"""A file's law as networks that were fitted to its points, beside the jittered points."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import cast

import jax
import numpy as np

from rdsb.geometry.base import Manifold
from rdsb.marginals.autoregressive import Autoregressive, Axes
from rdsb.marginals.base import Marginal
from rdsb.marginals.folds import Fold
from rdsb.marginals.jitter import jittered
from rdsb.marginals.kernels import NEGLIGIBLE_SHARE, Kernels
from rdsb.marginals.mixture import Mixture, maximise_likelihood
from rdsb.marginals.points import BACKGROUND_SHARE

NETWORKS = 2  # fitted side by side


def jitter_share(space: Manifold, laws: Sequence[Autoregressive], fold: Fold) -> np.ndarray:
    """The share of the mass that held-out points give to jittered copies of the kept ones."""
    points, kernels = fold.held_out.points, jittered(space, fold.kept)
    logs = [law.log_densities(points) for law in (kernels, Mixture(laws, [1] * len(laws)))]
    share = maximise_likelihood(np.column_stack(logs), fold.held_out.weights)[0]
    return np.array(np.clip(share, 1e-3, 1 - 1e-3))


def as_arrays(laws: Sequence[Autoregressive], share: np.ndarray) -> dict[str, np.ndarray]:
    """What a run keeps: the fitted laws, and the jitter's share."""
    leaves = jax.tree.leaves_with_path(list(laws))
    arrays = {jax.tree_util.keystr(path): np.asarray(leaf) for path, leaf in leaves}
    return {"jitter_share": share, **arrays}


class Learned(Mixture):
    def __init__(self, jitter: Kernels, background: Marginal, arrays: Mapping[str, np.ndarray]):
        manifold = jitter.manifold
        blank = Autoregressive(manifold, Axes(*np.ones((4, manifold.dim))), np.random.default_rng())
        laws = jax.tree.map_with_path(
            lambda path, _: arrays[jax.tree_util.keystr(path)], [blank] * NETWORKS
        )
        share = float(arrays["jitter_share"])
        shares = (1 - BACKGROUND_SHARE) * np.array([share, *[(1 - share) / NETWORKS] * NETWORKS])
        super().__init__([jitter, *laws, background], [*shares, BACKGROUND_SHARE])

    @property
    def finest(self) -> float:
        kernels, law = cast(Kernels, self.components[0]), self.components[1]
        level = NEGLIGIBLE_SHARE / self.weights[0]
        return min(law.finest, kernels.thinnest(level) if level < 1 else math.inf)

    def describe(self) -> str:
        return (
            f"a density learned from the training points; held-out points give "
            f"{self.weights[0]:.0%} of the mass to jittered copies of them"
        )
