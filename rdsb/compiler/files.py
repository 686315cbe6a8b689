"""The defaults of a file marginal, measured on its rows: which to learn, and with what kernels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rdsb.compiler.draft import Draft, rounded, written
from rdsb.compiler.marginals import per_factor
from rdsb.geometry.base import Manifold
from rdsb.geometry.scaling import Scaling
from rdsb.geometry.stretched import Stretched
from rdsb.marginals import bandwidths
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.files.labels import label_rows
from rdsb.marginals.folds import Rows
from rdsb.marginals.sites import Sites
from rdsb.marginals.split_effect import visible_change
from rdsb.spec.files import FileMarginal

# Kernels fill the gaps between points well up to the first, and in part up to the second.
FILLED_DIMENSIONS, MOST_KERNEL_DIMENSIONS = 3, 8
MOST_LEARNED_DIMENSIONS = 16  # a draw of a learned density costs the square of the dimension
SITES_A_DIMENSION = 50  # that a density network needs
DRIFT_WEIGHTS = 50_000  # a drift network cannot memorise more points than it has weights
FEWEST_SCORED = 5  # held-out locations that are worth a twin


@dataclass(eq=False)
class FileSample:
    """A file's rows in the model's coordinates, seen through its resolved table."""

    table: FileMarginal
    manifold: Manifold
    dataset: Dataset
    scaling: Scaling

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.scaling.inward(self.dataset.points), self.dataset.weights)

    @cached_property
    def space(self) -> Stretched:
        """Where the kernels are round."""
        axes = 1.0 if self.table.kernels.axes == "auto" else self.table.kernels.axes
        units = per_factor(axes, self.scaling.factors, "marginals: kernels.axes")
        return Stretched(self.manifold, units / self.scaling.units)

    @property
    def learned_rows(self) -> np.ndarray:
        every = np.arange(len(self.dataset.points))
        return self.dataset.train if self.table.train_on == "split" else every

    @cached_property
    def is_heavy(self) -> np.ndarray:
        """For each row, whether its location is a peak."""
        weights, limit = self.dataset.weights, self.table.kernels.heavy
        if limit == "auto" or limit == 1:
            return np.zeros(len(weights), bool)
        labels = label_rows(self.dataset.points)
        shares = np.bincount(labels, weights)[labels] / weights.sum()
        # Something must be left to smooth.
        return shares > max(limit, shares[self.dataset.train].min())

    def light(self, index: np.ndarray) -> Rows:
        return self.rows.take(index[~self.is_heavy[index]])

    def sites(self, index: np.ndarray) -> Sites:
        """Of those rows at `index` that are no peaks."""
        return Sites.merge(self.space, *self.light(index))

    @property
    def background(self) -> float | None:
        width = self.table.kernels.background
        return None if isinstance(width, str) else width


def choose_file_defaults(
    draft: Draft, side: str, manifold: Manifold, dataset: Dataset, scaling: Scaling
) -> None:
    """Call it in float64. Only adaptive kernels are left as "auto", to be fitted."""
    key = f"marginals.{side}"

    def sample() -> FileSample:
        return FileSample(draft.get(key), manifold, dataset, scaling)

    table = draft.get(key)
    if "auto" not in (table.train_on, table.smoothing, *dict(table.kernels).values()):
        return
    draft.choose(f"{key}.train_on", lambda: _train_on(draft, side, sample()))
    # Rows that will be scored have no say in the kernels.
    index = dataset.train if draft.get(f"{key}.train_on") == "both" else sample().learned_rows
    plain = Sites.merge(manifold, *sample().rows.take(index))
    if table.smoothing in ("auto", "learned", "jitter"):
        axes = written(bandwidths.kernel_axes(manifold, plain) * scaling.units)
        draft.default(f"{key}.kernels.axes", axes, "it follows the data's spread on each factor")
        why = "a location that outweighs the others this much is no part of a smooth crowd"
        draft.default(f"{key}.kernels.heavy", rounded(bandwidths.heavy_share(plain)), why)
    for name in ("axes", "heavy"):
        draft.default(f"{key}.kernels.{name}", 1.0, "`smoothing` states the kernels in full")

    space, sites = (found := sample()).space, found.sites(index)
    draft.choose(f"{key}.kernels.background", lambda: _background(space, sites))
    if table.smoothing == "auto" and (chosen := _smoothing(draft, found, sites)):
        draft.set(f"{key}.smoothing", *chosen)


def _background(space: Stretched, sites: Sites) -> tuple[str | float, str]:
    if (width := bandwidths.background_width(space, sites)) is None:
        return "wide", "the data covers the manifold, so a new point may lie anywhere"
    return rounded(width), "it reaches as far as the most isolated points lie from the rest"


def _train_on(draft: Draft, side: str, sample: FileSample) -> tuple[str, str]:
    if (change := visible_change(sample.manifold, sample.rows, sample.dataset.train)) is None:
        return "split", "the training split is distributed as the whole file is"
    why, dataset = f"holding rows out {change}", sample.dataset
    if side == "prior" or draft.spec.ipf.method == "exact":
        return "all", why
    held_out = label_rows(dataset.points[np.r_[dataset.validation, dataset.test]])
    if len(np.unique(held_out)) < FEWEST_SCORED:
        return "all", f"{why}, and too few are held out to score"
    sites = Sites.merge(sample.manifold, *sample.rows)
    light = sites.take(sites.weights <= bandwidths.heavy_share(sites) * sites.weights.sum())
    if sample.table.split_by == "location" and bandwidths.is_discrete(light):
        return "all", f"{why}, and rows that keep to a few locations leave no new ones to score"
    return "both", f"{why}; a twin that learns the split alone is scored"


def _smoothing(draft: Draft, sample: FileSample, sites: Sites) -> tuple[str | float, str] | None:
    dim = sample.space.dim
    if bandwidths.is_discrete(sites):
        why = f"the rows keep to {len(sites):,} location(s), which stay apart"
        return rounded(bandwidths.peak_width(sample.space, sites)), why
    if dim <= FILLED_DIMENSIONS:
        return None
    can_learn = draft.spec.manifold.angles and dim <= MOST_LEARNED_DIMENSIONS
    if can_learn and SITES_A_DIMENSION * dim <= len(sites) <= DRIFT_WEIGHTS:
        return "learned", "enough points to fit a density, and few enough for a drift to memorise"
    # A drift that half memorises jittered points draws the samples towards the crowded ones.
    if dim <= MOST_KERNEL_DIMENSIONS and len(sites) <= DRIFT_WEIGHTS:
        return None
    return "jitter", "kernels that fill the gaps would blur what a drift can learn of these points"
