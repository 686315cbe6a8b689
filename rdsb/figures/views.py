"""The one place where a spec's manifold decides how it is pictured."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from rdsb.figures import coastlines
from rdsb.figures.charts.base import Chart, padded_range
from rdsb.figures.charts.disc import Disc, poincare
from rdsb.figures.charts.flat import Coordinate, Line, Plane
from rdsb.figures.charts.maps import Map, Subject, map_of
from rdsb.marginals.files import charts as file_charts
from rdsb.marginals.files.convention import Convention
from rdsb.spec.manifolds import ManifoldSpec, ProductSpec
from rdsb.spec.models import Spec

MOST_CHARTS = 3
MOST_COORDINATES = 7

_EMBEDDED = ("sphere", "hyperbolic", "so3")  # their points have one number more than dimensions

Reader = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class View:
    """A few charts, and the coordinates to draw in pairs where one chart cannot show it all."""

    charts: list[Chart]
    coordinates: list[Coordinate] = field(default_factory=list)
    globe: Map | None = None  # the map, if the manifold is the sphere that it shows


@dataclass(frozen=True)
class _Factor:
    """A manifold, or one factor of a product, with the points that its charts must hold."""

    kind: str
    points: np.ndarray
    part: slice
    written: file_charts.Chart | None  # how the user's file writes it
    prefix: str = ""

    @property
    def size(self) -> int:
        return self.read(self.points).shape[-1]

    def read(self, points: np.ndarray) -> np.ndarray:
        return points[..., self.part]

    def names(self, symbol: str, count: int) -> list[str]:
        """The user's names for the coordinates, or else numbered symbols."""
        if self.written and len(self.written.names) == count:
            return list(self.written.names[:MOST_COORDINATES])
        return [f"{self.prefix}{symbol}{i}" for i in "₁₂₃₄₅₆₇"[:count]]

    def coordinates(self, names: list[str], read: Reader) -> list[Coordinate]:
        """Axes that hold the points: all of one length, so that shapes are true, if that fits."""
        ranges = np.array([padded_range(v) for v in read(self.points).T[: len(names)]])
        middles, spans = ranges.mean(axis=1), ranges[:, 1] - ranges[:, 0]
        if spans.max() < 3 * spans.min():
            spans[:] = spans.max()
        return [
            Coordinate.between(name, _entry(read, i), middle - span / 2, middle + span / 2)
            for i, (name, middle, span) in enumerate(zip(names, middles, spans, strict=True))
        ]


def view_of(spec: Spec, convention: Convention | None, points: np.ndarray) -> View:
    """The view of the spec's manifold that holds these points."""
    factors = _factors(_leaves(spec.manifold), convention, points)
    views = [_VIEWS.get(factor.kind, _plain)(factor) for factor in factors[:MOST_COORDINATES]]
    if len(views) == 1:
        return views[0]
    coordinates = [coordinate for view in views for coordinate in view.coordinates]
    return View([view.charts[0] for view in views[:MOST_CHARTS]], coordinates[:MOST_COORDINATES])


def _factors(
    manifolds: list[ManifoldSpec], convention: Convention | None, points: np.ndarray
) -> list[_Factor]:
    if convention:
        sizes = [chart.size for chart in convention.charts]
    elif all(manifold.dimension for manifold in manifolds):
        sizes = [(m.dimension or 0) + (m.kind in _EMBEDDED) for m in manifolds]
    else:  # where a registered factor ends is not known
        return [_Factor("", points, slice(None), None)]
    ends = np.cumsum([0, *sizes])
    return [
        _Factor(
            manifold.kind,
            points,
            slice(ends[i], ends[i + 1]),
            convention.charts[i] if convention else None,
            prefix=f"factor {i + 1}: " if len(manifolds) > 1 else "",
        )
        for i, manifold in enumerate(manifolds)
    ]


def _leaves(manifold: ManifoldSpec) -> list[ManifoldSpec]:
    if isinstance(manifold, ProductSpec):
        return [leaf for factor in manifold.factors for leaf in _leaves(factor)]
    return [manifold]


def _entry(read: Reader, index: int) -> Reader:
    return lambda points: read(points)[..., index]


def _paired(coordinates: list[Coordinate]) -> View:
    """Coordinates two to a chart."""
    pairs = [coordinates[i : i + 2] for i in range(0, len(coordinates), 2)][:MOST_CHARTS]
    if len(coordinates) > 2 and len(pairs[-1]) == 1:
        pairs[-1] = coordinates[-2:]
    return View([Plane(*pair) if len(pair) == 2 else Line(pair[0]) for pair in pairs], coordinates)


def _plain(factor: _Factor) -> View:
    return _paired(factor.coordinates(factor.names("x", factor.size), factor.read))


def _torus(factor: _Factor) -> View:
    written = factor.written
    degrees = written is not None and written.units == "degrees"
    unsigned = (written.unsigned or [False] * factor.size) if written else [True] * factor.size
    return _paired(
        [
            Coordinate.angle(name, _entry(factor.read, i), degrees, signed=not unsigned[i])
            for i, name in enumerate(factor.names("θ", factor.size))
        ]
    )


def _sphere(factor: _Factor) -> View:
    if factor.size == 2:

        def angle(points: np.ndarray) -> np.ndarray:
            return np.arctan2(factor.read(points)[..., 1], factor.read(points)[..., 0])

        return _paired([Coordinate.angle(f"{factor.prefix}angle", angle, False, signed=True)])
    plain = _plain(factor)
    if factor.size > 3:
        return plain
    subject = Subject(factor.read, factor.prefix.rstrip(": "))
    if isinstance(factor.written, file_charts.Geographic):
        coast = coastlines.coastlines()
        note = coastlines.MISSING if coast is None else coastlines.CREDIT
        subject = replace(subject, earth=True, coastlines=coast, note=note)
    chart = map_of(subject, factor.points)
    return View([chart], plain.coordinates, globe=chart)


def _hyperbolic(factor: _Factor) -> View:
    def read(points: np.ndarray) -> np.ndarray:
        return poincare(factor.read(points))

    names = factor.names("Poincaré x", factor.size - 1)
    view = _paired([Coordinate.between(n, _entry(read, i), -1, 1) for i, n in enumerate(names)])
    return replace(view, charts=[Disc(read)]) if len(names) == 2 else view


def _rotations(factor: _Factor) -> View:
    """Where a rotation carries each of the three axes, which determines it."""

    def carried(axis: int) -> Reader:
        def read(points: np.ndarray) -> np.ndarray:
            w, *v = np.moveaxis(factor.read(points), -1, 0).astype(float)
            i, j, k = axis, (axis + 1) % 3, (axis + 2) % 3
            column = {
                i: 1 - 2 * (v[j] ** 2 + v[k] ** 2),
                j: 2 * (v[i] * v[j] + w * v[k]),
                k: 2 * (v[i] * v[k] - w * v[j]),
            }
            return np.stack([column[0], column[1], column[2]], axis=-1)

        return read

    quaternions = factor.read(factor.points)
    typical = np.linalg.eigh(quaternions.T @ quaternions)[1][:, -1]
    typical *= np.copysign(1, typical[0])

    def rotation_vector(points: np.ndarray) -> np.ndarray:
        # Of q and −q, the one nearer the typical rotation: a cluster at a half turn stays whole.
        q = factor.read(points)
        w, v = np.split(q * np.copysign(1, q @ typical)[..., None], [1], axis=-1)
        sine = np.linalg.norm(v, axis=-1, keepdims=True)
        return v * 2 * np.arctan2(sine, w) / np.maximum(sine, 1e-12)

    note = "Each map shows where the rotations carry one axis."
    charts: list[Chart] = [
        map_of(Subject(carried(axis), f"{factor.prefix}{name} axis", note), factor.points)
        for axis, name in enumerate("xyz")
    ]
    names = [f"{factor.prefix}rotation {name}" for name in "xyz"]
    return View(charts, factor.coordinates(names, rotation_vector))


_VIEWS: dict[str, Callable[[_Factor], View]] = {
    "sphere": _sphere,
    "torus": _torus,
    "hyperbolic": _hyperbolic,
    "so3": _rotations,
}
