"""What a spec means and what its files hold, without training."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from rdsb import runtime
from rdsb.compiler.datasets import default_convention, load_datasets
from rdsb.marginals.files.dataset import Dataset
from rdsb.runs.atomic import plain
from rdsb.runs.request import Request, as_spec
from rdsb.spec.load import spec_table
from rdsb.spec.models import Spec, TimeSpec, VolatilitySchedule


def check(spec: Spec | str | Path, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Validate a spec and read its data. The summary is in JSON's types."""
    spec = as_spec(spec, overrides)
    datasets = load_datasets(spec)
    digests = {side: dataset.digest for side, dataset in datasets.items()}
    document = spec_table(spec)
    marginals = {
        side: {"kind": "file", **datasets[side].summary()} if side in datasets else table
        for side, table in document["marginals"].items()
    }
    resolved = _with_noise(spec, datasets)
    variance, axes = _total_variance(resolved.time), resolved.scaling.axes
    units, factor = _length_unit(spec, datasets)
    return plain(
        {
            "identity": Request(spec, digests).identity,
            "manifold": document["manifold"],
            "marginals": marginals,
            "noise": {
                "automatic": spec.time.volatility == "auto",
                "total_variance": variance,
                "length": math.sqrt(variance) * factor,
                "units": units,
                "axes": 1.0 if axes == "auto" else axes,
            },
        }
    )


def _with_noise(spec: Spec, datasets: dict[str, Dataset]) -> Spec:
    """The spec with its volatility, and the axes of that, resolved."""
    if spec.ipf.method == "exact":  # Only the compiler knows whether a grid resolves the problem.
        runtime.configure()
        from rdsb.compiler.experiment import compile_spec

        return compile_spec(spec, datasets).spec
    if spec.time.volatility == "auto":
        runtime.configure()
        from rdsb.compiler.preview import preview_noise

        return preview_noise(spec, datasets)
    return spec


def _total_variance(time: TimeSpec) -> float:
    if isinstance(time.volatility, VolatilitySchedule):
        return fmean(time.volatility.squared) * time.horizon
    return float(time.volatility) ** 2 * time.horizon


def _length_unit(spec: Spec, datasets: dict[str, Dataset]) -> tuple[str, float]:
    """A sphere is the Earth, and measured in km, only where a file's columns say so."""
    if datasets:
        return next(iter(datasets.values())).convention.length_unit
    if spec.manifold.kind == "torus":
        return default_convention(spec.manifold).length_unit
    return "", 1.0
