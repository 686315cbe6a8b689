"""The look that all figures share."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

INK = "#1f2933"
MUTED = "#6b7580"
FAINT = "#d5dae0"

# Okabe and Ito's colours, which colour-blind readers can tell apart.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#4d4d4d")
GENERATED, GIVEN, THIRD = SERIES[:3]

# Nearly white where there is no mass, so that coastlines show; ever darker, so that it prints.
DENSITY = LinearSegmentedColormap.from_list(
    "density", ["#fcfdf7", "#e3f2c1", "#9bd8b9", "#3fb0c3", "#2272b3", "#253a94", "#0b1a4a"]
)

SETTINGS: dict[Any, Any] = {
    # Users' text stays text, whatever their matplotlibrc says.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    # Sheets are laid out by arithmetic: the automatic passes cost more than the drawing.
    "axes.titley": 1.0,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "savefig.facecolor": "white",
    "font.family": "DejaVu Sans",
    "font.size": 8.5,
    "text.color": INK,
    "axes.titlesize": 9,
    "axes.titlepad": 5,
    "axes.labelcolor": INK,
    "axes.labelpad": 3,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.4,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "rdsb",
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {
            "color": MUTED,
            "labelcolor": INK,
            "labelsize": 7.5,
            "major.size": 2.5,
            "major.width": 0.6,
            "major.pad": 2,
        }.items()
    },
}


def number(value: float, _position: float = 0) -> str:
    """A tick label, in plain text and with a true minus sign."""
    return f"{value + 0.0:.7g}".replace("-", "−")


def inches(axes: Axes) -> tuple[float, float]:
    """The width and height of a panel, to which marks and labels are fitted."""
    return axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi


def series(index: int) -> str:
    """The colour of the curve with this index."""
    return SERIES[index % len(SERIES)]
