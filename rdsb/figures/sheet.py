"""Lays rows of cells out on a page, in inches, and writes the page to files."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from rdsb.errors import InputError
from rdsb.figures import style

DPI = 180
# Without dates, the same run gives the same bytes.
FORMATS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}

EDGE, GAP, LINE, LETTER = 0.12, 0.14, 0.16, 0.072
Y_AXIS, X_AXIS, COLOUR_BAR, ROW_LABEL = 0.5, 0.34, 0.85, 0.36
TALLEST_CELL = 4.4


@dataclass(frozen=True)
class Scale:
    """A range of densities, shared by the cells that are to be compared."""

    norm: Normalize
    label: str


@dataclass(frozen=True)
class Cell:
    """One panel. Neighbours whose axes compare equal share one set of labels."""

    draw: Callable[[Axes], None]
    aspect: float
    title: str = ""
    x_axis: Hashable = None
    y_axis: Hashable = None


@dataclass(frozen=True)
class Row:
    """Cells of equal width; None leaves a gap. Successive rows with one scale share its bar."""

    cells: Sequence[Cell | None]
    label: str = ""
    scale: Scale | None = None


@dataclass(frozen=True)
class Sheet:
    """A whole figure."""

    rows: Sequence[Row]
    title: str = ""
    note: str = ""
    width: float = 9.0

    def save(self, stem: Path, formats: Sequence[str]) -> list[Path]:
        """Write one file a format, and return their paths."""
        for name in formats:
            if name not in FORMATS:
                raise InputError(f"Cannot draw in the format {name!r}: use {', '.join(FORMATS)}.")
        stem.parent.mkdir(parents=True, exist_ok=True)
        paths = [stem.with_name(f"{stem.name}.{name}") for name in formats]
        with matplotlib.rc_context(style.SETTINGS):
            figure = self.figure()
            for name, path in zip(formats, paths, strict=True):
                figure.savefig(path, dpi=DPI, format=name, **FORMATS[name])
        return paths

    def pixels(self, dpi: int) -> np.ndarray:
        """The sheet as an RGBA image."""
        with matplotlib.rc_context(style.SETTINGS):
            figure = self.figure()
            figure.set_dpi(dpi)
            canvas = FigureCanvasAgg(figure)
            canvas.draw()
        return np.array(canvas.buffer_rgba())

    def figure(self) -> Figure:
        """Draw every cell. To be called under `style.SETTINGS`."""
        title = _wrap(self.title, (self.width - 2 * EDGE) * 0.75)
        note = _wrap(self.note, (self.width - 2 * EDGE) * 1.2)
        bands = self._bands(top=EDGE + (1.3 * _height(title) + 0.08 if title else 0))
        height = bands[-1].end + _height(note) + EDGE
        page = _Page(self.width, height)
        for band in bands:
            band.draw(page)
        for scale, group in groupby(bands, lambda band: band.row.scale):
            if scale is not None:
                page.colour_bar(scale, list(group))
        page.text(EDGE, EDGE, title, size=11, weight="bold", va="top")
        page.text(EDGE, height - EDGE, note, size=7.5, color=style.MUTED, va="bottom")
        return page.figure

    def _bands(self, top: float) -> list[_Band]:
        left = EDGE + ROW_LABEL * any(row.label for row in self.rows)
        left += Y_AXIS * any(_y_axis(row.cells[0]) is not None for row in self.rows)
        right = self.width - EDGE - (COLOUR_BAR if any(row.scale for row in self.rows) else 0.08)
        bands = []
        for row, below in zip(self.rows, [*self.rows[1:], None], strict=True):
            bands.append(_Band(row, below, left, right, top))
            top = bands[-1].end
        return bands


class _Band:
    """The place of one row on the page, measured from the top."""

    def __init__(self, row: Row, below: Row | None, left: float, right: float, top: float) -> None:
        self.row = row
        y_axes = [_y_axis(cell) for cell in row.cells]
        self.y_labels = [
            axis is not None and (i == 0 or axis != y_axes[i - 1]) for i, axis in enumerate(y_axes)
        ]
        x_axes = _x_axes(row)
        self.x_labels = any(x_axes) and not _continues(x_axes, _x_axes(below) if below else [])
        # The outermost tick labels of neighbours must not touch.
        gap = GAP + 0.1 * (any(x_axes) and len(set(x_axes)) == 1)
        gaps = [0.0, *(gap + Y_AXIS * labelled for labelled in self.y_labels[1:])]
        self.slot = (right - left - sum(gaps)) / len(gaps)
        self.lefts = [left + i * self.slot + sum(gaps[: i + 1]) for i in range(len(gaps))]
        self.titles = [_wrap(cell.title, self.slot) if cell else "" for cell in row.cells]
        self.top = top + max(map(_height, self.titles)) + 0.05 * any(self.titles)
        self.height = min(TALLEST_CELL, max(self.slot * c.aspect for c in row.cells if c))
        self.bottom = self.top + self.height
        self.end = self.bottom + X_AXIS * self.x_labels + GAP

    def draw(self, page: _Page) -> None:
        for i, cell in enumerate(self.row.cells):
            if cell is None:
                continue
            width = min(self.slot, self.height / cell.aspect)
            height = width * cell.aspect
            left = self.lefts[i] + (self.slot - width) / 2
            axes = page.axes(left, self.top + (self.height - height) / 2, width, height)
            cell.draw(axes)
            page.text(left + width / 2, self.top - 0.06, self.titles[i], size=9, ha="center")
            if not self.y_labels[i]:
                axes.tick_params(labelleft=False)
                axes.set_ylabel("")
            if not self.x_labels:
                axes.tick_params(labelbottom=False)
                axes.set_xlabel("")
        label = _wrap(self.row.label, self.height + GAP, lines=2)
        middle = self.top + self.height / 2
        page.text(EDGE + LINE, middle, label, rotation=90, ha="center", va="center")


class _Page:
    """A figure addressed in inches from its top left corner."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.figure = Figure((width, height), dpi=DPI, facecolor="white")

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        x, y = left / self.width, 1 - (top + height) / self.height
        return self.figure.add_axes((x, y, width / self.width, height / self.height))

    def text(self, x: float, y: float, text: str, **options: Any) -> None:
        if text:
            self.figure.text(x / self.width, 1 - y / self.height, text, **options)

    def colour_bar(self, scale: Scale, bands: list[_Band]) -> None:
        top, bottom = bands[0].top, bands[-1].bottom
        height = min(bottom - top, 2.4)
        axes = self.axes(self.width - COLOUR_BAR + 0.02, (top + bottom - height) / 2, 0.09, height)
        ticks = (
            LogLocator(numticks=6)
            if isinstance(scale.norm, LogNorm)
            else MaxNLocator(5, steps=[1, 2, 5, 10])
        )
        bar = self.figure.colorbar(ScalarMappable(scale.norm, style.DENSITY), cax=axes, ticks=ticks)
        axes.yaxis.set_major_formatter(style.number)
        bar.minorticks_off()
        bar.set_label(_wrap(scale.label, 1.2 * height + GAP, lines=2), size=7.5)


def _y_axis(cell: Cell | None) -> Hashable:
    return cell.y_axis if cell else None


def _x_axes(row: Row) -> list[Hashable]:
    return [cell.x_axis if cell else None for cell in row.cells]


def _continues(above: list[Hashable], below: list[Hashable]) -> bool:
    """Whether every horizontal axis of a row is repeated straight under it."""
    return len(above) == len(below) and all(
        a is None or a == b for a, b in zip(above, below, strict=True)
    )


def _wrap(text: str, inches: float, lines: int = 3) -> str:
    return textwrap.fill(text, max(8, int(inches / LETTER)), max_lines=lines, placeholder="…")


def _height(text: str) -> float:
    return LINE * len(text.splitlines())


def shortened(text: str, inches: float) -> str:
    """Text on one line of about this length."""
    return _wrap(text, inches, lines=1)
