"""The `[reference]` and `[time]` tables as a process, with defaults from the marginals' scales."""

from __future__ import annotations

import math

import jax.numpy as jnp
import numpy as np

from rdsb.compiler.draft import Draft, rounded
from rdsb.compiler.scales import Scales
from rdsb.errors import InputError
from rdsb.sde.clock import Clock
from rdsb.sde.process import Process
from rdsb.sde.reference import Brownian, Langevin, OrnsteinUhlenbeck, Reference
from rdsb.spec.marginals import NormalSpec, WrappedNormalSpec
from rdsb.spec.models import TimeSpec, VolatilitySchedule

LONGEST = 1e6  # stands for the finest length of a law that has no features


def build_process(draft: Draft, scales: Scales) -> Process:
    reference = _reference(draft, scales)
    draft.choose("time.volatility", lambda: _volatility(draft, scales, reference))
    finest = draft.choose("time.finest", lambda: _finest(scales))
    # Mean matching learns the reversal of the walk's own steps.
    walks = draft.spec.ipf.method == "mean_matching" or draft.spec.ipf.loss == "transition"
    solver = draft.default("time.solver", "walk" if walks else "midpoint")
    refined = draft.default("time.grid", "refined") == "refined"
    time = draft.spec.time
    clock = Clock(time.horizon, _knots(time), tuple(finest), refined)
    return Process(
        reference, clock, scales.data, scales.prior, time.steps, solver, draft.spec.precision
    )


def _knots(time: TimeSpec) -> tuple[float, ...]:
    if not isinstance(time.volatility, VolatilitySchedule):
        return (float(time.volatility) ** 2,) * 2
    first, second = time.volatility.squared
    return (first, second) if time.volatility.kind == "linear" else (first, second, first)


def _finest(scales: Scales) -> tuple[list[float], str]:
    lengths = [rounded(min(max(law.finest, 1e-6), LONGEST)) for law in (scales.data, scales.prior)]
    return lengths, "the length of each marginal's finest feature"


def _reference(draft: Draft, scales: Scales) -> Reference:
    manifold, spec = scales.data.manifold, draft.spec
    if spec.ipf.method == "score_matching" and not manifold.compact:
        draft.choose("reference.kind", lambda: _noising(draft, scales))
    kind, table = draft.default("reference.kind", "brownian"), draft.spec.reference
    if kind == "ornstein_uhlenbeck":
        return OrnsteinUhlenbeck(
            manifold, jnp.asarray(np.array(table.mean)), jnp.asarray(np.array(table.scale))
        )
    if kind == "langevin":
        if not scales.prior.has_density:
            raise InputError(
                "reference.kind: `langevin` needs a prior with a density; give it a log_density"
            )
        return Langevin(manifold, scales.prior)
    return Brownian(manifold)


def _noising(draft: Draft, scales: Scales) -> tuple[str, str]:
    """A reference that settles to the prior."""
    spec, prior = draft.spec, draft.spec.marginals.prior
    if (
        spec.manifold.kind == "euclidean"
        and isinstance(prior, NormalSpec | WrappedNormalSpec)
        and not isinstance(prior.scale, list)
    ):
        draft.set("reference.mean", prior.mean)
        draft.set("reference.scale", prior.scale)
        return "ornstein_uhlenbeck", "it settles to the normal prior"
    if prior.kind == "file":
        raise InputError(
            "marginals.prior: `score_matching` needs a prior that noise settles to, not a file; "
            'bridge two files with ipf.method = "auto"'
        )
    if spec.ipf.loss == "denoising":
        raise InputError(
            "ipf.loss: `denoising` needs a kernel, and the Langevin process that settles to this "
            'prior has none; use "implicit" or "transition"'
        )
    return "langevin", "it settles to the prior"


def _volatility(draft: Draft, scales: Scales, reference: Reference) -> tuple[float, str]:
    manifold = reference.manifold
    per_axis = scales.prior_separation / manifold.dim
    if draft.spec.ipf.method != "score_matching":
        # Noise much wider than both marginals would make their ends independent.
        wider = max(scales.data_separation, scales.prior_separation)
        variance = float(np.clip(wider, scales.separation / 25, scales.separation)) / 4
        why = "the noise length is about half the width of the wider marginal"
    elif not reference.is_brownian:
        # An offset from the prior shrinks by exp(−variance / per_axis).
        folds = 5 + math.log(max(scales.separation / scales.prior_separation, 1)) / 2
        variance, why = folds * per_axis, "enough noise to settle to the prior"
    elif manifold.compact:
        variance, why = 3.5 * per_axis, "enough noise to become uniform"
    else:
        variance, why = per_axis / 2, "the noise has the prior's variance"
    return rounded(math.sqrt(variance / draft.spec.time.horizon)), why
