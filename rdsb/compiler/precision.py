"""Whether float32 can follow the detail of the marginals."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from rdsb.compiler.draft import Draft
from rdsb.compiler.files import FileSample
from rdsb.compiler.marginals import build_formula, components
from rdsb.errors import InputError
from rdsb.geometry.base import Manifold
from rdsb.geometry.scaling import Scaling
from rdsb.geometry.stretched import Stretched
from rdsb.marginals.bandwidths import DETAIL_RANK, least_width
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.sites import SPACING_SITES, Sites
from rdsb.spec.marginals import SIDES


def choose_precision(
    draft: Draft, manifold: Manifold, datasets: dict[str, Dataset], scaling: Scaling
) -> tuple[str, str]:
    """Call it in float64."""
    chosen = "float32", "it resolves the detail of both marginals"
    for side in SIDES:
        for space, sites, width in _details(draft, side, manifold, datasets, scaling):
            if 100 * width < least_width(space, sites, "float64"):
                raise InputError(
                    f"marginals.{side}: its points lie so far from the origin, beside their "
                    "detail, that even float64 rounds it away. Move them nearer to the origin."
                )
            if width < least_width(space, sites, "float32"):
                chosen = "float64", f"float32 would round away the detail of the {side}"
    return chosen


def _details(
    draft: Draft, side: str, manifold: Manifold, datasets: dict[str, Dataset], scaling: Scaling
) -> Iterator[tuple[Stretched, Sites, float]]:
    """Points of a marginal, and the width of the features about them."""
    table = draft.get(f"marginals.{side}")
    if side in datasets:
        sample = FileSample(table, manifold, datasets[side], scaling)
        index = np.random.default_rng(0).permutation(sample.learned_rows)[:SPACING_SITES]
        sites = Sites.merge(sample.space, sample.rows.points[index])
        given = table.smoothing if isinstance(table.smoothing, float) else None
        yield sample.space, sites, given or sites.spacing(DETAIL_RANK) / 4 or np.inf
        return
    for _, part in components(table):
        if hasattr(part, "mean"):
            law = build_formula(part, manifold, scaling)
            mean = law.mean[None]  # type: ignore[attr-defined]
            yield Stretched(manifold), Sites(mean, np.ones(1), np.ones(1), mean), law.finest
