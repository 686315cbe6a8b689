"""Combinations of values that cannot work, refused without building anything.

A rule's parameters name the tables that it reads. It runs whenever those are valid, so that its
findings are reported together with mistakes elsewhere in the spec.
"""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from rdsb import registry
from rdsb.spec import limits
from rdsb.spec.base import Key
from rdsb.spec.files import FileMarginal
from rdsb.spec.manifolds import Space
from rdsb.spec.marginals import (
    MarginalSpec,
    MixtureSpec,
    NormalSpec,
    VonMisesFisherSpec,
    WrappedNormalSpec,
)
from rdsb.spec.mistakes import Mistake
from rdsb.spec.models import SCHEDULES, IpfSpec, NetworkSpec, ReferenceSpec

Mistakes = Iterator[Mistake]

_GRIDDED = (("sphere", 2), ("torus", 1), ("torus", 2))
_DRIFTS = ("ornstein_uhlenbeck", "langevin")


def conflicts(tables: dict[str, Any]) -> Mistakes:
    """What the rules find in the valid tables, with `data` and `prior` for the marginals."""
    for rule in _RULES:
        needed = inspect.signature(rule).parameters
        if all(name in tables for name in needed):
            yield from rule(*(tables[name] for name in needed))


def _size(manifold: Space) -> Mistakes:
    if (manifold.dimension or 0) > limits.DIMENSION:
        yield Mistake(
            ("manifold", "factors"),
            f"have {manifold.dimension} dimensions in all, and the limit is {limits.DIMENSION}",
        )


def _data(manifold: Space, data: MarginalSpec) -> Mistakes:
    return _law(("marginals", "data"), data, manifold)


def _prior(manifold: Space, prior: MarginalSpec) -> Mistakes:
    return _law(("marginals", "prior"), prior, manifold)


def _law(key: Key, law: MarginalSpec, manifold: Space) -> Mistakes:
    if problem := _misplaced(law.kind, manifold):
        yield Mistake((*key, "kind"), problem)
    elif law.kind == "auto" and (key != ("marginals", "prior") or not manifold.has_lines):
        yield Mistake(
            (*key, "kind"), '"auto" is only for the prior of a space with flat axes; name a kind'
        )
    elif isinstance(law, MixtureSpec):
        for index, component in enumerate(law.components):
            yield from _law((*key, "components", index), component, manifold)
    elif isinstance(law, VonMisesFisherSpec | WrappedNormalSpec | NormalSpec):
        if problem := _no_point(law.mean, manifold):
            yield Mistake((*key, "mean"), problem)
        if isinstance(law, NormalSpec):
            yield from _per_axis((*key, "scale"), law.scale, manifold)
    elif isinstance(law, FileMarginal) and law.smoothing == "learned":
        yield from _unlearnable((*key, "smoothing"), manifold)


def _unlearnable(key: Key, manifold: Space) -> Mistakes:
    if not 0 < len(manifold.angles or ()) <= limits.LEARNED_DIMENSION:
        yield Mistake(
            key,
            '"learned" needs a torus, euclidean space or a product of them, with at most '
            f'{limits.LEARNED_DIMENSION} dimensions; on {manifold.name} use "auto"',
        )


def _misplaced(kind: str, manifold: Space) -> str | None:
    instead = f'and the manifold is {manifold.name}; use "wrapped_normal"'
    match kind:
        case "uniform" if manifold.compact is False:
            return f'"uniform" exists only on a compact space, {instead}'
        case "spherical_harmonic" if (manifold.kind, manifold.dimension) != ("sphere", 2):
            return f'"spherical_harmonic" exists only on the sphere with dim = 2, {instead}'
        case "von_mises_fisher" if manifold.kind != "sphere":
            return f'"von_mises_fisher" exists only on spheres, {instead}, scale ≈ 1/√concentration'
        case "normal" if manifold.kind != "euclidean":
            return f'"normal" exists only in euclidean space, {instead}'
    return None


def _no_point(mean: list[float], manifold: Space) -> str | None:
    if manifold.origin is None:
        return None if mean else f"is missing; give the coordinates of a point on {manifold.name}"
    if len(mean) != len(manifold.origin):
        return (
            f"has length {len(mean)}, but a point on {manifold.name} has length "
            f"{len(manifold.origin)}. {inspect.getdoc(manifold)}"
        )
    return manifold.point_problem(mean)


def _per_axis(key: Key, value: float | list[float], manifold: Space) -> Mistakes:
    if isinstance(value, list) and len(value) != manifold.dimension:
        yield Mistake(
            key,
            f"has length {len(value)}, but the manifold is {manifold.name}; give one number, or "
            "one for each axis",
        )


def _drift(manifold: Space, reference: ReferenceSpec) -> Mistakes:
    key = ("reference", "kind")
    if reference.kind in _DRIFTS and manifold.compact:
        yield Mistake(
            key,
            f'"{reference.kind}" is for spaces that are not compact; on {manifold.name} Brownian '
            'motion mixes by itself, so use "brownian"',
        )
    elif reference.kind == "ornstein_uhlenbeck" and manifold.kind != "euclidean":
        yield Mistake(
            key,
            f'"ornstein_uhlenbeck" exists only in euclidean space; on {manifold.name} use '
            '"langevin" or "brownian"',
        )
    elif reference.kind == "ornstein_uhlenbeck":
        yield from _per_axis(("reference", "mean"), reference.mean, manifold)


def _drift_parameters(reference: ReferenceSpec) -> Mistakes:
    for name in ("mean", "scale"):
        is_default = getattr(reference, name) == ReferenceSpec.model_fields[name].default
        if reference.kind != "ornstein_uhlenbeck" and not is_default:
            yield Mistake(
                ("reference", name), 'needs kind = "ornstein_uhlenbeck"; set that, or remove it'
            )


def _langevin_method(reference: ReferenceSpec, ipf: IpfSpec) -> Mistakes:
    if reference.kind != "langevin":
        return
    lack = 'needs the transition kernel, which a "langevin" reference has not'
    if ipf.method in ("sinkhorn", "markovian"):
        yield Mistake(
            ("ipf", "method"),
            f'"{ipf.method}" {lack}; use "implicit", "mean_matching" or "score_matching"',
        )
    elif (ipf.method, ipf.loss) == ("score_matching", "denoising"):
        yield Mistake(("ipf", "loss"), f'"denoising" {lack}; use "transition" or "implicit"')


def _langevin_prior(reference: ReferenceSpec, prior: MarginalSpec) -> Mistakes:
    if reference.kind == "langevin" and prior.kind == "file":
        yield Mistake(
            ("reference", "kind"),
            '"langevin" follows the gradient of the prior\'s density, which a file does not give; '
            'use "brownian", or a prior in closed form',
        )


def _exact_grid(manifold: Space, ipf: IpfSpec) -> Mistakes:
    if ipf.method == "exact" and (manifold.kind, manifold.dimension) not in _GRIDDED:
        yield Mistake(
            ("ipf", "method"),
            '"exact" needs a grid, which only the sphere with dim = 2 and the torus with dim = 1 '
            f'or 2 have; on {manifold.name} use "auto"',
        )


def _exact_reference(reference: ReferenceSpec, ipf: IpfSpec) -> Mistakes:
    if ipf.method == "exact" and reference.kind in _DRIFTS:
        yield Mistake(
            ("ipf", "method"),
            f'"exact" cannot follow the drift of "{reference.kind}"; use "auto", or a "brownian" '
            "reference",
        )


def _schedules(ipf: IpfSpec) -> Mistakes:
    for name in SCHEDULES:
        values = getattr(ipf, name)
        if isinstance(values, list) and len(values) != ipf.iterations:
            yield Mistake(
                ("ipf", name),
                f"has length {len(values)}, but there are {ipf.iterations} iterations; give one "
                "number, or one for each iteration",
            )


def _network_options(network: NetworkSpec) -> Mistakes:
    if network.options and network.kind in registry.BUILT_IN["network"]:
        yield Mistake(
            ("network", "options"),
            f'are only for a registered network, and kind is "{network.kind}"; remove them',
        )


_RULES: tuple[Callable[..., Mistakes], ...] = (
    _size,
    _data,
    _prior,
    _drift,
    _drift_parameters,
    _langevin_method,
    _langevin_prior,
    _exact_grid,
    _exact_reference,
    _schedules,
    _network_options,
)
