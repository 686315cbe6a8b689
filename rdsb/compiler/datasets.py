"""The `file` marginals of a spec as datasets, and further files of points for a finished run."""

from __future__ import annotations

from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from rdsb.errors import InputError
from rdsb.marginals.files.charts import TOLERANCE
from rdsb.marginals.files.columns import plain_convention
from rdsb.marginals.files.convention import Convention
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.files.fetch import fetch
from rdsb.marginals.files.loading import load_dataset
from rdsb.marginals.files.points import PointTable, read_point_table
from rdsb.marginals.files.recipe import Factor, Recipe
from rdsb.spec.files import FileMarginal
from rdsb.spec.manifolds import ManifoldSpec, ProductSpec, RegisteredManifold
from rdsb.spec.marginals import SIDES
from rdsb.spec.models import Spec


def load_datasets(spec: Spec) -> dict[str, Dataset]:
    """Read and split each marginal that is a file."""
    datasets = {}
    for side, model in _files(spec).items():
        path = (
            fetch(model.url, model.sha256) if model.url and model.sha256 else Path(model.path or "")
        )
        dataset = load_dataset(path, _recipe(spec.manifold, model), spec.seed, model.sha256)
        datasets[side] = replace(dataset, points=_on_manifold(spec.manifold, dataset.points, path))
    return datasets


def read_points(spec: Spec, path: str | Path, side: str, convention: Convention) -> PointTable:
    """Every row of a file of points that belong to one side of the bridge."""
    files = _files(spec)
    model = files.get(side) or next(iter(files.values()), None)
    table = read_point_table(Path(path), _recipe(spec.manifold, model), convention)
    return replace(table, points=_on_manifold(spec.manifold, table.points, Path(path)))


def default_convention(manifold: ManifoldSpec) -> Convention:
    """How a run without files writes its points."""
    return plain_convention(_factors(manifold))


def _files(spec: Spec) -> dict[str, FileMarginal]:
    models = {side: getattr(spec.marginals, side) for side in SIDES}
    return {side: model for side, model in models.items() if isinstance(model, FileMarginal)}


def _recipe(manifold: ManifoldSpec, model: FileMarginal | None) -> Recipe:
    keys = {field.name for field in fields(Recipe)}
    stated = model.model_dump(include=keys, exclude_none=True) if model else {}
    return Recipe(_factors(manifold), **stated)


def _leaves(manifold: ManifoldSpec) -> list[ManifoldSpec]:
    if isinstance(manifold, ProductSpec):
        return [leaf for factor in manifold.factors for leaf in _leaves(factor)]
    return [manifold]


def _factors(manifold: ManifoldSpec) -> tuple[Factor, ...]:
    """A registered manifold's points are written as the plain coordinates that it works in."""
    return tuple(
        Factor("euclidean", leaf.build().size)
        if isinstance(leaf, RegisteredManifold)
        else Factor(leaf.kind, leaf.dimension or 0)
        for leaf in _leaves(manifold)
    )


def _on_manifold(table: ManifoldSpec, points: np.ndarray, path: Path) -> np.ndarray:
    """Only a registered manifold itself can tell whether coordinates are a point of it."""
    if not any(isinstance(leaf, RegisteredManifold) for leaf in _leaves(table)):
        return points
    import jax

    from rdsb.compiler.manifolds import build_manifold

    def nearest_and_gap(point: jax.Array) -> tuple[jax.Array, jax.Array]:
        nearest = manifold.normalise(point)
        return nearest, abs(manifold.embed(nearest) - manifold.embed(point)).max()

    with jax.enable_x64():
        manifold = build_manifold(table)
        nearest, gaps = map(np.asarray, jax.jit(jax.vmap(nearest_and_gap))(points))
    off = np.flatnonzero(~(gaps <= TOLERANCE * np.maximum(np.abs(points).max(axis=1), 1)))
    if off.size:
        raise InputError(
            f"{path}: {points[off[0]].tolist()} is not a point of {table.name}. "
            "Check `columns`: they must hold the manifold's own coordinates."
        )
    return nearest
