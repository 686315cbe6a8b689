"""The `[reference]` and `[time]` tables as a process, with defaults from the marginals' scales."""

from __future__ import annotations

import math
from dataclasses import replace

import jax.numpy as jnp
import numpy as np

from rdsb.compiler.draft import Draft, rounded
from rdsb.compiler.scales import LEAST, Scales
from rdsb.errors import InputError
from rdsb.geometry.scaling import Scaling
from rdsb.marginals.normal import WrappedNormal
from rdsb.sde.clock import NARROW, Clock
from rdsb.sde.process import Process
from rdsb.sde.reference import Brownian, Langevin, OrnsteinUhlenbeck, Reference
from rdsb.spec.marginals import NormalSpec, WrappedNormalSpec
from rdsb.spec.models import TimeSpec, VolatilitySchedule

LONGEST = 1e6  # stands for the finest length of a law that has no features
ROUNDING = 0.02  # by which scales that a spec rounds to three digits may differ


def build_process(draft: Draft, scales: Scales, scaling: Scaling) -> Process:
    """Lengths are in the user's units in the spec, and in the model's in the process."""
    reference, length = choose_noise(draft, scales, scaling), scaling.length
    finest = draft.choose("time.finest", lambda: _finest(scales, length))
    extent = draft.choose("time.extent", lambda: _extent(scales, length))
    if draft.spec.ipf.method == "mean_matching" or draft.spec.ipf.loss == "transition":
        draft.default("time.solver", "walk", "this loss learns to reverse the walk's own steps")
    solver = draft.default("time.solver", "midpoint", "second order, at one evaluation a step")
    grid = draft.default("time.grid", "refined", "fine detail needs short steps")
    time = draft.spec.time
    knots = tuple(knot / length**2 for knot in _knots(time))
    clock = Clock(time.horizon, knots, (finest[0] / length, finest[1] / length), grid == "refined")
    if not LEAST**2 <= clock.total <= LEAST**-2:
        raise InputError(
            f"time.volatility: the noise is {math.sqrt(clock.total):.3g} times the problem's unit "
            'of length, which floating point cannot follow; check its units, or use "auto"'
        )
    zoom = draft.choose("network.zoom", lambda: _zoom(draft, scales, clock.total))
    data, prior = (x / length if on else math.inf for x, on in zip(extent, zoom, strict=True))
    clock, precision = replace(clock, extent=(data, prior)), draft.spec.precision
    return Process(
        reference, clock, scales.data, scales.prior, time.steps, solver, precision, scaling
    )


def choose_noise(draft: Draft, scales: Scales, scaling: Scaling) -> Reference:
    reference = _reference(draft, scales, scaling)
    draft.choose("time.volatility", lambda: _volatility(draft, scales, reference, scaling.length))
    return reference


def _knots(time: TimeSpec) -> tuple[float, ...]:
    if not isinstance(time.volatility, VolatilitySchedule):
        return (float(time.volatility) ** 2,) * 2
    first, second = time.volatility.squared
    return (first, second) if time.volatility.kind == "linear" else (first, second, first)


def _finest(scales: Scales, unit: float) -> tuple[list[float], str]:
    lengths = np.clip([scales.data.finest, scales.prior.finest], LEAST, LONGEST)
    return [rounded(unit * x) for x in lengths], "the length of each marginal's finest feature"


def _extent(scales: Scales, unit: float) -> tuple[list[float], str]:
    lengths = [rounded(unit * math.sqrt(scales.variances(end).max())) for end in (0, 1)]
    return lengths, "each marginal's spread along its widest axis"


def _zoom(draft: Draft, scales: Scales, total: float) -> tuple[list[bool], str]:
    variances = [scales.variances(end) for end in (0, 1)]
    travelled = np.maximum(*variances) + total / 4
    unequal = travelled.max() > NARROW**2 * travelled.min()
    zoom = [bool(unequal or NARROW**2 * each.min() < total) for each in variances]
    if draft.spec.ipf.method in ("implicit", "mean_matching"):
        zoom[1] = False  # IPF must start from the reference, not from a drift to the prior.
    return zoom, f"it is on where an axis is {NARROW} times narrower than the noise or another axis"


def _reference(draft: Draft, scales: Scales, scaling: Scaling) -> Reference:
    manifold, spec = scales.data.manifold, draft.spec
    if spec.ipf.method == "score_matching" and not manifold.compact:
        draft.choose("reference.kind", lambda: _noising(draft, scales, scaling))
    kind = draft.default("reference.kind", "brownian", "it assumes no dynamics")
    if kind == "ornstein_uhlenbeck":
        table = draft.spec.reference
        mean = scaling.inward(np.broadcast_to(table.mean, manifold.size))
        return OrnsteinUhlenbeck(
            manifold, jnp.asarray(mean), jnp.asarray(np.array(table.scale / scaling.length))
        )
    if kind == "langevin":
        if not scales.prior.has_density:
            raise InputError(
                "reference.kind: `langevin` needs a prior with a density; give it a log_density"
            )
        return Langevin(manifold, scales.prior)
    return Brownian(manifold)


def _noising(draft: Draft, scales: Scales, scaling: Scaling) -> tuple[str, str]:
    """A reference that settles to the prior."""
    spec, prior, law = draft.spec, draft.spec.marginals.prior, scales.prior
    is_round = isinstance(law, WrappedNormal) and np.ptp(law.scale) < ROUNDING * law.scale.min()
    if spec.manifold.kind == "euclidean" and is_round:
        assert isinstance(prior, NormalSpec | WrappedNormalSpec)
        draft.set("reference.mean", prior.mean, "the prior's mean")
        draft.set("reference.scale", law.finest * scaling.length, "the prior's scale")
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


def _volatility(
    draft: Draft, scales: Scales, reference: Reference, unit: float
) -> tuple[float, str]:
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
    return rounded(unit * math.sqrt(variance / draft.spec.time.horizon)), why
