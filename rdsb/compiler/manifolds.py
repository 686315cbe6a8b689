"""The `[manifold]` table as a manifold."""

from __future__ import annotations

from collections.abc import Callable

from rdsb.geometry.base import Manifold
from rdsb.geometry.euclidean import Euclidean
from rdsb.geometry.hyperbolic import Hyperbolic
from rdsb.geometry.product import Product
from rdsb.geometry.so3 import SO3
from rdsb.geometry.sphere import Sphere
from rdsb.geometry.torus import Torus
from rdsb.spec.manifolds import ManifoldSpec, ProductSpec, RegisteredManifold, RotationsSpec

_BY_DIMENSION: dict[str, Callable[[int], Manifold]] = {
    "sphere": Sphere,
    "torus": Torus,
    "euclidean": Euclidean,
    "hyperbolic": Hyperbolic,
}


def build_manifold(table: ManifoldSpec) -> Manifold:
    match table:
        case RegisteredManifold():
            return table.build()
        case ProductSpec():
            return Product(tuple(map(build_manifold, table.factors)))  # type: ignore[call-arg, arg-type]
        case RotationsSpec():
            return SO3()
        case _:
            return _BY_DIMENSION[table.kind](table.dim)
