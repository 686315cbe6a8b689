"""The marginals that a spec gives by formula, as laws in the model's coordinates."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rdsb import registry
from rdsb.compiler.draft import one_each
from rdsb.errors import InputError
from rdsb.geometry.base import Manifold
from rdsb.geometry.factors import Factors
from rdsb.geometry.scaling import Scaling
from rdsb.marginals.base import Marginal
from rdsb.marginals.harmonic import SphericalHarmonic
from rdsb.marginals.mixture import Mixture
from rdsb.marginals.normal import WrappedNormal
from rdsb.marginals.uniform import Uniform
from rdsb.marginals.von_mises_fisher import VonMisesFisher
from rdsb.spec import marginals as models


def build_formula(model: Any, manifold: Manifold, scaling: Scaling) -> Marginal:
    match model:
        case models.UniformSpec():
            if not manifold.compact:
                raise InputError(
                    "marginals: there is no uniform law on a space that is not compact; "
                    'use kind = "wrapped_normal"'
                )
            return Uniform(manifold)
        case models.SphericalHarmonicSpec():
            return SphericalHarmonic(manifold, model.degree, model.order, model.part)
        case models.VonMisesFisherSpec():
            return VonMisesFisher(manifold, _mean(model.mean, manifold), model.concentration)
        case models.WrappedNormalSpec() | models.NormalSpec():
            scales = per_factor(model.scale, scaling.factors, "marginals: scale") / scaling.units
            mean = scaling.inward(_mean(model.mean, manifold))
            return WrappedNormal(manifold, mean, scales[scaling.factors.of_tangent])
        case models.MixtureSpec():
            laws = [build_formula(part, manifold, scaling) for part in model.components]
            return Mixture(laws, [part.weight for part in model.components])
    return _registered(model, manifold)


def components(model: Any, share: float = 1.0) -> Iterator[tuple[float, Any]]:
    """The tables that are no mixtures, each with its share of the mass."""
    if not isinstance(model, models.MixtureSpec):
        yield share, model
        return
    total = sum(part.weight for part in model.components)
    for part in model.components:
        yield from components(part, share * part.weight / total)


def per_factor(value: float | list[float], factors: Factors, key: str) -> np.ndarray:
    return one_each(value, len(factors.dims), key, "flat axes, angles and curved factors")


def _mean(values: list[float], manifold: Manifold) -> np.ndarray:
    try:
        return manifold.from_spec(values) if values else np.asarray(manifold.origin())
    except ValueError as error:
        raise InputError(f"marginals: mean = {values}: {error}") from error


def _registered(model: models.RegisteredMarginal, manifold: Manifold) -> Marginal:
    factory = registry.lookup("marginal", model.kind)
    try:
        law = factory(manifold, **model.options)
    except (TypeError, ValueError) as error:
        raise InputError(f"marginal {model.kind!r}: {error}; check its `options`") from error
    if not isinstance(law, Marginal):
        raise InputError(
            f"marginal {model.kind!r}: its factory returned {type(law).__name__}; return an "
            "instance of a subclass of rdsb.marginals.base.Marginal"
        )
    return law
