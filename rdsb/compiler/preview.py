"""What `volatility = "auto"` will come to, at a cost that does not grow with the files."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rdsb import runtime
from rdsb.compiler.draft import Draft
from rdsb.compiler.manifolds import build_manifold
from rdsb.compiler.marginals import build_marginal
from rdsb.compiler.process import build_process
from rdsb.compiler.scales import DRAWS, Scales
from rdsb.marginals.base import Marginal
from rdsb.marginals.files.dataset import Dataset
from rdsb.spec.marginals import SIDES
from rdsb.spec.models import Spec


def preview_variance(spec: Spec, datasets: dict[str, Dataset]) -> float:
    """Within a few per cent of the run's: a sample of each file stands in for its smoothed law."""
    manifold = build_manifold(spec.manifold)

    def rough(side: str) -> Marginal:
        table, dataset = getattr(spec.marginals, side), datasets.get(side)
        if dataset is not None:
            table = table.model_copy(update={"smoothing": "none"})
            rows = np.random.default_rng(0).permutation(dataset.train)[: 4 * DRAWS]
            dataset = replace(dataset, train=rows)
        return build_marginal(table, manifold, dataset, spec.seed)[0]

    with runtime.precision(spec.precision):
        return build_process(Draft(spec), Scales(*map(rough, SIDES))).clock.total
