"""Grids of cells on the manifolds that are small enough to tile, and their symmetries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

# Points [..., size], NumPy or JAX, to the share of each grid axis that lies before them [..., 2].
Chart = Callable[[Any], Any]

_LINE_POINTS = 2049


@dataclass(frozen=True, eq=False)
class Quadrature:
    """Rows and columns of cells. Shifting or mirroring the columns is an isometry.

    The grid of `k * rows` rows splits each of these cells into equal blocks.
    """

    rows: int  # as asked for: R, but for the circle, whose cells lie in one row
    points: np.ndarray  # [R, C, size] cell centres
    areas: np.ndarray  # [R, C]
    spacing: float  # the longest side of a cell
    index_gradients: np.ndarray  # [2, R, C, tangent_size]: of the row and of the column index
    chart: Chart
    # Adds a ring of cells round a table [R, C, ...], continuing it across seams and poles.
    surround: Callable[[np.ndarray], np.ndarray]
    # If set, the heat kernel is a product with one factor for each axis. If not, it is a
    # function of the distance between two points, which is that of their chord on a unit circle.
    separable: bool
    line: np.ndarray  # [P, size] evenly spaced on a geodesic of length π, along an axis
    blocks: tuple[int, int]  # coarse cells along each axis, on which samples are counted
    row_range: tuple[int, int]  # the fewest rows worth using, and the most that are affordable

    def cell_of(self, points: np.ndarray) -> np.ndarray:
        """The flat index of the cell that holds each point."""
        return self._index(points, self.areas.shape)

    def block_of(self, points: np.ndarray, splits: int = 1) -> np.ndarray:
        """The flat index of the coarse cell that holds each point, with each side in `splits`."""
        return self._index(points, tuple(splits * count for count in self.blocks))

    def _index(self, points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        index = (self.chart(points) * shape).astype(int)
        return np.ravel_multi_index((index[..., 0], index[..., 1]), shape, mode="clip")


def sphere_quadrature(rows: int) -> Quadrature:
    """Cells of equal polar and azimuthal angle on S²."""
    step = np.pi / rows
    centres = step * (np.arange(2 * rows) + 0.5)
    polar, azimuth = np.meshgrid(centres[:rows], centres, indexing="ij")
    south = _on_sphere(polar + np.pi / 2, azimuth)
    east = _on_sphere(np.full_like(polar, np.pi / 2), azimuth + np.pi / 2)
    return Quadrature(
        rows=rows,
        points=_on_sphere(polar, azimuth),
        areas=2 * step * np.sin(step / 2) * np.sin(polar),
        spacing=step,
        index_gradients=np.stack([south, east / np.sin(polar)[..., None]]) / step,
        chart=_sphere_chart,
        surround=_surround_sphere,
        separable=False,
        line=_on_sphere(np.linspace(0, np.pi, _LINE_POINTS), np.zeros(_LINE_POINTS)),
        blocks=(12, 24),
        row_range=(72, 144),
    )


def torus_quadrature(dim: int, rows: int) -> Quadrature | None:
    """`rows` cells along each axis of T¹ or T². The circle is a single row of the table."""
    if dim > 2:
        return None
    step = 2 * np.pi / rows
    axes = np.meshgrid(*[step * (np.arange(rows) + 0.5)] * dim, indexing="ij")
    points = np.stack(axes, -1).reshape(-1, rows, dim)
    directions = np.eye(2)[:, -dim:]
    return Quadrature(
        rows=rows,
        points=points,
        areas=np.full(points.shape[:2], step**dim),
        spacing=step,
        index_gradients=np.broadcast_to(directions[:, None, None] / step, (2, *points.shape)),
        chart=_torus_chart,
        surround=_surround_torus,
        separable=True,
        line=np.linspace(0, np.pi, _LINE_POINTS)[:, None] * directions[1],
        blocks=(16, 16) if dim == 2 else (1, 64),
        row_range=(128, 512) if dim == 2 else (512, 2048),
    )


def _on_sphere(polar: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
    ring = np.sin(polar)
    return np.stack([ring * np.cos(azimuth), ring * np.sin(azimuth), np.cos(polar)], -1)


def _sphere_chart(points: Any) -> Any:
    xp = points.__array_namespace__()
    x, y, z = points[..., 0], points[..., 1], points[..., 2]
    x = xp.where(x**2 + y**2 < 1e-12, 1e-6, x)  # the angles have no derivative on the axis
    polar, azimuth = xp.atan2(xp.sqrt(x**2 + y**2), z), xp.atan2(y, x)
    return xp.stack([polar / np.pi, azimuth / (2 * np.pi) % 1], axis=-1)


def _torus_chart(points: Any) -> Any:
    xp = points.__array_namespace__()
    return xp.stack([points[..., 0], points[..., -1]], axis=-1) / (2 * np.pi) % 1


def _wrap(table: np.ndarray, axis: int) -> np.ndarray:
    return np.take(table, np.arange(-1, table.shape[axis] + 1), axis, mode="wrap")


def _surround_torus(table: np.ndarray) -> np.ndarray:
    return _wrap(_wrap(table, 0), 1)


def _surround_sphere(table: np.ndarray) -> np.ndarray:
    # Reflecting each end row through its mean gives the pole one value from every side.
    north, south = (2 * row.mean(1, keepdims=True) - row for row in (table[:1], table[-1:]))
    return _wrap(np.concatenate([north, table, south]), 1)
