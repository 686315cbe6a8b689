"""What the time slider of a report needs to play a bridge, as JSON."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

from rdsb.figures.charts.base import Chart
from rdsb.figures.charts.flat import Line, Plane
from rdsb.figures.charts.maps import Map, angles
from rdsb.figures.scene import Scene, notes, thinned


def player(scene: Scene, count: int) -> dict[str, Any]:
    """The paths of at most `count` points, frame by frame, and the data that they aim for."""
    gallery, view = scene.gallery, scene.wide
    frames, data = gallery.movie[:count].swapaxes(0, 1), thinned(gallery.data, count)
    if view.globe:
        stages = [_globe(view.globe, frames, data)]
    else:
        stages = [_flat(chart, frames, data) for chart in view.charts]
    note = view.globe.subject.note if view.globe else notes(view.charts)
    return {"times": gallery.movie_times.tolist(), "stages": stages, "note": note}


def coastlines_of(scenes: list[Scene]) -> str | None:
    """The coastlines, once for all the globes of a page."""
    globes = [scene.wide.globe for scene in scenes]
    found = (g.subject.coastlines for g in globes if g and g.subject.coastlines is not None)
    return next(map(_packed, found), None)


def _globe(chart: Map, frames: np.ndarray, data: np.ndarray) -> dict[str, Any]:
    """A globe that starts facing the data, and close to them if they are regional."""
    mean = data.mean(axis=0)
    longitude, latitude = angles(mean)
    if np.linalg.norm(mean) < 0.7:  # spread over the world, which is best known from the side
        latitude = np.radians(25)
    reach = max(np.quantile(np.linalg.norm(p - mean, axis=-1), 0.995) for p in (data, frames))
    return {
        "kind": "globe",
        "frames": _packed(frames),
        "data": _packed(data),
        "longitude": float(longitude),
        "latitude": float(latitude),
        "zoom": float(np.clip(0.9 / max(reach, 1e-5), 1, None)),
        "coast": chart.subject.coastlines is not None,
    }


def _flat(chart: Chart, frames: np.ndarray, data: np.ndarray) -> dict[str, Any]:
    axes = [chart.across] if isinstance(chart, Plane | Line) else []
    axes += [chart.up] if isinstance(chart, Plane) else []
    return {
        "kind": "histogram" if isinstance(chart, Line) else "flat",
        "name": "" if axes else chart.name,
        "frames": _packed(chart.project(chart.locate(frames))),
        "data": _packed(chart.project(chart.locate(data))),
        "extent": [float(edge) for edge in chart.extent],
        "aspect": float(chart.aspect),
        "outline": None if chart.outline is None else _packed(chart.outline),
        "axes": [{"name": axis.name, "ticks": axis.ticks} for axis in axes],
    }


def _packed(array: np.ndarray) -> str:
    return base64.b64encode(array.astype("<f4").tobytes()).decode("ascii")
