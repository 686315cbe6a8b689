"""Marginals of a spec as laws."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rdsb import registry
from rdsb.errors import InputError
from rdsb.geometry.base import Manifold
from rdsb.marginals.base import Marginal
from rdsb.marginals.harmonic import SphericalHarmonic
from rdsb.marginals.mixture import Mixture
from rdsb.marginals.normal import Normal, WrappedNormal
from rdsb.marginals.uniform import Uniform
from rdsb.marginals.von_mises_fisher import VonMisesFisher
from rdsb.spec import marginals as models
from rdsb.spec.files import FileMarginal

if TYPE_CHECKING:
    from rdsb.marginals.files.dataset import Dataset


def build_marginal(
    model: models.MarginalSpec, manifold: Manifold, dataset: "Dataset | None", seed: int
) -> tuple[Marginal, models.MarginalSpec]:
    """The law, and `model` with every "auto" resolved, which builds the same law again."""
    if not isinstance(model, FileMarginal):
        return _analytic(model, manifold), model
    if dataset is None:
        raise ValueError("a file marginal is built from its dataset")
    # SciPy's trees and optimisers are slow to import, and only files need them.
    from rdsb.compiler.smoothing import build_file_marginal

    return build_file_marginal(model, manifold, dataset, seed)


def _analytic(model: Any, manifold: Manifold) -> Marginal:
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
        case models.WrappedNormalSpec():
            return WrappedNormal(manifold, _mean(model.mean, manifold), model.scale)
        case models.NormalSpec():
            return Normal(manifold, _mean(model.mean, manifold), model.scale)
        case models.MixtureSpec():
            laws = [_analytic(component, manifold) for component in model.components]
            return Mixture(laws, [component.weight for component in model.components])
    return _registered(model, manifold)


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
