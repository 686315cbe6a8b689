"""Riemannian Diffusion Schrödinger Bridges as a declarative experiment language.

Each name is imported when it is first used, so that `import rdsb` does not wait for JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rdsb.compiler.experiment import compile_spec
    from rdsb.errors import InputError, NumericalError, RdsbError
    from rdsb.geometry.base import Manifold
    from rdsb.marginals.base import Marginal
    from rdsb.registry import register_manifold, register_marginal, register_network
    from rdsb.runs.reproduce import reproduce
    from rdsb.runs.run import Run, load_run
    from rdsb.runs.training import train
    from rdsb.spec.load import dump_spec, load_spec, load_sweep, parse_spec
    from rdsb.spec.models import Spec

__version__ = "0.1.0"

__all__ = [
    "InputError",
    "Manifold",
    "Marginal",
    "NumericalError",
    "RdsbError",
    "Run",
    "Spec",
    "compile_spec",
    "dump_spec",
    "load_run",
    "load_spec",
    "load_sweep",
    "parse_spec",
    "register_manifold",
    "register_marginal",
    "register_network",
    "reproduce",
    "train",
]

_HOMES = {
    "compiler.experiment": ("compile_spec",),
    "errors": ("InputError", "NumericalError", "RdsbError"),
    "geometry.base": ("Manifold",),
    "marginals.base": ("Marginal",),
    "registry": ("register_manifold", "register_marginal", "register_network"),
    "runs.reproduce": ("reproduce",),
    "runs.run": ("Run", "load_run"),
    "runs.training": ("train",),
    "spec.load": ("dump_spec", "load_spec", "load_sweep", "parse_spec"),
    "spec.models": ("Spec",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"rdsb.{module}"), name)
    raise AttributeError(f"module 'rdsb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
