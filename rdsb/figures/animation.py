"""The bridge as a GIF."""

from __future__ import annotations

from pathlib import Path

from PIL import Image

from rdsb.figures import style
from rdsb.figures.scene import Scene, notes, points_cell
from rdsb.figures.sheet import Row, Sheet

FRAME_MILLISECONDS = 120
END_MILLISECONDS = 1200


def write_animation(scene: Scene, title: str, path: Path) -> Path:
    """Points that travel from the prior to the data, resting at both ends."""
    gallery, charts = scene.gallery, scene.wide.charts
    width = min(9.0, 0.8 + sum(3.4 / chart.aspect for chart in charts))
    frames = []
    for time, points in zip(gallery.movie_times, gallery.movie.swapaxes(0, 1), strict=True):
        cells = [points_cell(c, points, style.GENERATED, f"t = {time:.3g}") for c in charts]
        frames.append(Image.fromarray(Sheet([Row(cells)], title, notes(charts), width).pixels(110)))
    *rest, first = (frame.convert("RGB") for frame in frames)
    durations = [END_MILLISECONDS, *[FRAME_MILLISECONDS] * (len(rest) - 1), END_MILLISECONDS]
    first.save(path, save_all=True, append_images=rest[::-1], duration=durations, loop=0)
    return path
