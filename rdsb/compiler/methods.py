"""Which method `ipf.method` means, and which one `auto` becomes."""

from __future__ import annotations

import math

from jaxtyping import PRNGKeyArray

from rdsb.compiler.draft import Draft
from rdsb.errors import InputError
from rdsb.ipf import score_matching
from rdsb.ipf.coupling import CellCoupling
from rdsb.ipf.exact import checked_grid, exact_rows
from rdsb.ipf.implicit import Implicit
from rdsb.ipf.markovian import Markovian
from rdsb.ipf.mean_matching import MeanMatching
from rdsb.ipf.method import Method
from rdsb.ipf.sinkhorn import Sinkhorn
from rdsb.sde.process import Process
from rdsb.sde.reference import KernelReference

METHODS: dict[str, type[Method]] = {
    "sinkhorn": Sinkhorn,
    "markovian": Markovian,
    "implicit": Implicit,
    "mean_matching": MeanMatching,
}
SCORE_LOSSES: dict[str, type[Method]] = {
    "denoising": score_matching.DenoisingScoreMatching,
    "transition": score_matching.TransitionScoreMatching,
    "implicit": score_matching.ImplicitScoreMatching,
}
# Counts of cells, each with the blur of Sinkhorn's coupling up to which it is enough.
CELLS = {1024: 0.008, 2048: 0.012, 4096: math.inf}
EXACT_DIVERGENCE = 6  # dimensions, each of which costs a derivative
BIASED = 0.06  # the blur beyond which `auto` turns to Markovian fitting


def choose_method(draft: Draft, process: Process, key: PRNGKeyArray) -> type[Method] | None:
    """None stands for `exact`, which trains nothing."""
    has_kernel = isinstance(process.reference, KernelReference)
    why = "the reference has a known kernel" if has_kernel else "the reference has no known kernel"
    loss = draft.default("ipf.loss", "denoising" if has_kernel else "implicit", why)
    divergence = "exact" if process.manifold.dim <= EXACT_DIVERGENCE else "hutchinson"
    cost = f"an exact one costs a derivative for each of {process.manifold.dim} dimensions"
    draft.default("ipf.divergence", divergence, cost)
    if not has_kernel:
        draft.default("ipf.method", "implicit", why)
    ipf = draft.spec.ipf
    if ipf.method == "exact":
        _choose_grid(draft, process)
        return None
    if ipf.method == "auto" or (ipf.method in ("sinkhorn", "markovian") and ipf.cells == "auto"):
        _choose_cells(draft, process, key)
    draft.default("ipf.cells", min(CELLS), "this method does not use them")
    return SCORE_LOSSES[loss] if ipf.method == "score_matching" else METHODS[draft.spec.ipf.method]


def _choose_grid(draft: Draft, process: Process) -> None:
    rows = draft.get("ipf.cells")
    if rows == "auto":
        rows = exact_rows(process.manifold, process.data, process.prior, process.clock.total)
    if rows is None:
        raise InputError(
            "ipf.method: no affordable grid resolves these marginals at this variance, so "
            '`exact` cannot work; use "auto"'
        )
    checked_grid(process.manifold, rows)
    draft.default("ipf.cells", rows, "the coarsest grid that resolves the marginals and the noise")


def _choose_cells(draft: Draft, process: Process, key: PRNGKeyArray) -> None:
    """As many as the coupling needs; where no count will do, `auto` becomes `markovian`."""
    given = draft.spec.ipf.cells
    for cells in CELLS if given == "auto" else [given]:
        blur = CellCoupling(process, cells, key).blur
        if not CELLS.get(cells, math.inf) < blur < 4 * BIASED:  # enough, or hopeless
            break
    method, verdict = ("markovian", "biases") if blur > BIASED else ("sinkhorn", "does not bias")
    why = f"{cells:,} cells blur {blur:.1%} of the coupling, which {verdict} Sinkhorn's plan"
    draft.default("ipf.cells", cells, "the fewest that make the blur small, if any count does")
    draft.default("ipf.method", method, why)
