"""The `[scaling]` table and the default prior, from where the marginals lie on the flat axes."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from rdsb.compiler.draft import Draft, one_each, rounded, written
from rdsb.compiler.marginals import build_formula, components, per_factor
from rdsb.errors import InputError
from rdsb.geometry.base import Manifold
from rdsb.geometry.factors import Factors
from rdsb.geometry.scaling import Scaling
from rdsb.marginals.files.dataset import Dataset
from rdsb.spec.marginals import SIDES, RegisteredMarginal, WrappedNormalSpec

KEYS = ("scaling.origin", "scaling.axes", "scaling.length")
CONSTANT = 1e-9  # of its value: the spread given to an axis on which nothing varies
LEAST_SPREAD = 0.2  # of the distance between the marginals along an axis


class Moments(NamedTuple):
    """Of a marginal, on each flat axis."""

    means: np.ndarray
    spreads: np.ndarray


def choose_scaling(draft: Draft, manifold: Manifold, datasets: dict[str, Dataset]) -> Scaling:
    """Call it in float64. It also resolves a prior of kind "auto"."""
    factors = Factors.of(manifold)
    lines = int(factors.is_line.sum())

    def moments(side: str) -> Moments:
        return _moments(draft.get(f"marginals.{side}"), manifold, datasets.get(side))

    if draft.spec.marginals.prior.kind == "auto":
        draft.set("marginals.prior", *_default_prior(draft, manifold, moments("data")))
    registered = any(
        isinstance(part, RegisteredMarginal)
        for side in SIDES
        for _, part in components(draft.get(f"marginals.{side}"))
    )
    if not lines or registered:
        why = "a registered marginal works in its own units" if lines else "no axis is flat"
        for key, value in zip(KEYS, (0.0, 1.0, 1.0), strict=True):
            if draft.default(key, value, why) != value:
                raise InputError(f"{key}: cannot be set, as {why}; remove it")
        return Scaling.of(manifold)
    if any(draft.get(key) == "auto" for key in KEYS):
        _choose(draft, moments("data"), moments("prior"), bool(factors.is_line.all()))
    origin, axes = (one_each(draft.get(key), lines, key, "flat axes") for key in KEYS[:2])
    if (length := draft.get("scaling.length")) != 1 and not factors.is_line.all():
        raise InputError("scaling.length: a curved factor has a length of its own; remove it")
    return Scaling.of(manifold, origin, axes, length)


def _choose(draft: Draft, data: Moments, prior: Moments, all_flat: bool) -> None:
    apart = LEAST_SPREAD * np.abs(data.means - prior.means)
    spreads = np.maximum.reduce([data.spreads, prior.spreads, apart])
    spreads = np.where(spreads > 0, spreads, _constant_spreads(data))
    origin = [_to_scale(mean, spread) for mean, spread in zip(data.means, spreads, strict=True)]
    draft.default("scaling.origin", origin, "the data's mean")
    if _is_isotropic(draft):
        draft.default("scaling.axes", 1.0, "the spec gives the reference in the data's own units")
    else:
        usual = math.exp(np.log(spreads).mean()) if all_flat else 1.0
        why = "each axis gets noise in proportion to the marginals' spread on it"
        draft.default("scaling.axes", written(spreads / usual), why)
    axes = one_each(draft.get("scaling.axes"), len(spreads), "scaling.axes", "flat axes")
    length = rounded(math.sqrt(np.mean((spreads / axes) ** 2))) if all_flat else 1.0
    why = "the marginals' spread" if all_flat else "a curved factor sets the unit of length"
    draft.default("scaling.length", length, why)


def _is_isotropic(draft: Draft) -> bool:
    """Whether the user has said what the reference is, which is then alike on all axes."""
    drifts = draft.spec.reference.kind == "ornstein_uhlenbeck"
    return drifts or not draft.was_auto("time.volatility")


def _default_prior(draft: Draft, manifold: Manifold, data: Moments) -> tuple[Any, str]:
    spec, factors = draft.spec, Factors.of(manifold)
    spreads = np.where(data.spreads > 0, data.spreads, _constant_spreads(data))
    means = [_to_scale(mean, spread) for mean, spread in zip(data.means, spreads, strict=True)]
    why = "normal, with the data's mean and spread on each flat axis"
    if spec.reference.kind == "ornstein_uhlenbeck":
        means = np.broadcast_to(spec.reference.mean, len(means)).tolist()
        spreads, why = np.array(spec.reference.scale), "the law that the reference settles to"
    elif spec.ipf.method == "score_matching" and _is_isotropic(draft):
        spreads, why = np.sqrt(np.mean(spreads**2)), "normal, with the data's mean and spread"
    scales = np.ones(len(factors.dims))
    scales[factors.is_line] = spreads
    mean = spec.manifold.centred_on(iter(means))
    return WrappedNormalSpec(mean=mean, scale=written(scales)), why


def _constant_spreads(moments: Moments) -> np.ndarray:
    return CONSTANT * np.where(moments.means != 0, np.abs(moments.means), 1)


def _to_scale(value: float, spread: float) -> float:
    """Without the digits that are far below the spread."""
    return round(float(value), 3 - math.floor(math.log10(spread))) + 0.0


def _moments(table: Any, manifold: Manifold, dataset: Dataset | None) -> Moments:
    factors = Factors.of(manifold)
    flat = factors.is_line[factors.of_coordinate]
    if dataset is not None:
        centres, weights, variances = dataset.points[:, flat], dataset.weights, np.zeros(1)
    elif any(isinstance(part, RegisteredMarginal) for _, part in components(table)):
        law = build_formula(table, manifold, Scaling.of(manifold))
        centres = law.generate(np.random.default_rng(0), 4096)[:, flat]
        weights, variances = np.ones(len(centres)), np.zeros(1)
    else:
        shares, parts = zip(*components(table), strict=True)
        weights = np.array(shares)
        centres = np.array([manifold.from_spec(part.mean)[flat] for part in parts])
        scales = [per_factor(part.scale, factors, "marginals: scale") for part in parts]
        variances = weights @ np.square(scales)[:, factors.is_line]
    offsets = centres - centres[0]  # A constant axis then has no spread at all.
    shift = np.average(offsets, axis=0, weights=weights)
    variances = variances + np.average((offsets - shift) ** 2, axis=0, weights=weights)
    return Moments(centres[0] + shift, np.sqrt(variances))
