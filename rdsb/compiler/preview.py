"""What `volatility = "auto"` will come to, at a cost that does not grow with the files."""

from __future__ import annotations

import numpy as np

from rdsb import runtime
from rdsb.compiler.coordinates import choose_scaling
from rdsb.compiler.draft import Draft
from rdsb.compiler.manifolds import build_manifold
from rdsb.compiler.marginals import build_formula
from rdsb.compiler.process import choose_noise
from rdsb.compiler.scales import DRAWS, Scales
from rdsb.marginals.base import Marginal
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.points import Empirical
from rdsb.marginals.sites import Sites
from rdsb.spec.marginals import SIDES
from rdsb.spec.models import Spec


def preview_noise(spec: Spec, datasets: dict[str, Dataset]) -> Spec:
    """The spec with its scaling and, within a few per cent of the run's, its volatility.

    A sample of each file stands in for its smoothed law.
    """
    draft = Draft(spec)

    def rough(side: str) -> Marginal:
        if (dataset := datasets.get(side)) is None:
            return build_formula(draft.get(f"marginals.{side}"), manifold, scaling)
        shares = dataset.weights / dataset.weights.sum()
        rows = np.random.default_rng(0).choice(len(shares), 4 * DRAWS, p=shares)
        return Empirical(manifold, Sites.merge(manifold, scaling.inward(dataset.points[rows])))

    with runtime.precision("float64"):
        manifold = build_manifold(spec.manifold)
        scaling = choose_scaling(draft, manifold, datasets)
        choose_noise(draft, Scales(*map(rough, SIDES)), scaling)
    return draft.spec
