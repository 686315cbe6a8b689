"""Metrics against the IPF iteration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from rdsb.figures import style
from rdsb.figures.results import RunResults
from rdsb.figures.sheet import Cell, Row, Sheet, shortened
from rdsb.figures.summaries import number_at

# Lines differ by more than colour, for grey print.
MARKERS = "osD^vPX"
DASHES = ((5, 2), (2.5, 1.5), (6, 1.5, 1, 1.5), (1, 1.5))


@dataclass(frozen=True)
class Curve:
    """Values by iteration, with their standard deviations if they are means."""

    label: str
    colour: str
    iterations: Sequence[int]
    values: Sequence[float]
    spreads: Sequence[float] | None = None
    dotted: bool = False


@dataclass(frozen=True)
class Rule:
    """A value to compare with, drawn across the panel."""

    label: str
    colour: str
    value: float
    spread: float = 0.0


def curves_cell(
    title: str, axis: str, curves: Sequence[Curve], rules: Sequence[Rule] = (), log: bool = False
) -> Cell:
    def draw(axes: Axes) -> None:
        handles = [_draw_curve(axes, curve, mark) for curve, mark in zip(curves, cycle(MARKERS))]
        handles += [_draw_rule(axes, rule, dashes) for rule, dashes in zip(rules, cycle(DASHES))]
        last = max((max(curve.iterations) for curve in curves), default=1)
        values = [value for curve in curves for value in curve.values] + [r.value for r in rules]
        _frame(axes, axis, last, log and min(values, default=0) > 0)
        # Labels are passed by hand, as matplotlib would drop one that starts with "_".
        _legend(axes, handles, [c.label for c in curves] + [rule.label for rule in rules])

    return Cell(draw, 0.72, title, "iteration", draw)


def _draw_curve(axes: Axes, curve: Curve, marker: str) -> Any:
    if curve.dotted:  # A little longer at both ends, so that it shows for a single iteration too.
        x = [curve.iterations[0] - 0.2, *curve.iterations, curve.iterations[-1] + 0.2]
        return axes.plot(x, np.pad(curve.values, 1, "edge"), ":", color=curve.colour, lw=1.1)[0]
    if curve.spreads is not None and any(curve.spreads):
        axes.errorbar(
            curve.iterations, curve.values, curve.spreads, fmt="none", color=curve.colour, lw=0.8
        )
    every = max(1, len(curve.values) // 25)
    return axes.plot(
        curve.iterations, curve.values, color=curve.colour, marker=marker, markevery=every
    )[0]


def _draw_rule(axes: Axes, rule: Rule, dashes: tuple[float, ...]) -> Any:
    if rule.spread:
        low, high = rule.value - rule.spread, rule.value + rule.spread
        axes.axhspan(low, high, color=rule.colour, alpha=0.12, lw=0)
    axes.update_datalim([(1, rule.value)])
    return axes.axhline(rule.value, color=rule.colour, lw=1.1, ls=(0, dashes), zorder=1.8)


def _frame(axes: Axes, axis: str, last: int, log: bool) -> None:
    axes.autoscale_view()
    if log:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        low, high = axes.dataLim.intervaly
        # Errors are read against zero; other quantities only if little detail is lost by it.
        if 0 <= low < (np.inf if "error" in axis else 0.7 * high) and high > 0:
            axes.set_ylim(0, 1.05 * high)
    axes.yaxis.set_major_formatter(style.number)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    margin = max(0.3, 0.03 * last)
    axes.set(xlabel="IPF iteration", xlim=(1 - margin, last + margin))
    axes.set_ylabel(shortened(axis, style.inches(axes)[1] + 0.3))
    axes.grid(axis="y")
    axes.spines[["top", "right"]].set_visible(False)


def _legend(axes: Axes, handles: list[Any], labels: list[str]) -> None:
    """Put the legend in room that is made for it above the curves."""
    if not labels:
        return
    width, height = style.inches(axes)
    labels = [shortened(label, 1.15 * (width - 0.45)) for label in labels]
    columns = max(1, int(width / (0.5 + 0.058 * max(map(len, labels)))))
    share = min(0.6, (0.145 * np.ceil(len(labels) / columns) + 0.08) / height)
    scale = axes.yaxis.get_transform()
    low, high = scale.transform(np.array(axes.get_ylim()))
    axes.set_ylim(*scale.inverted().transform(np.array([low, low + (high - low) / (1 - share)])))
    axes.legend(
        handles,
        labels,
        loc="upper right",
        ncols=columns,
        frameon=True,
        edgecolor="none",
        framealpha=1,
        borderaxespad=0,
        labelspacing=0.35,
        columnspacing=1.2,
    )


def convergence(results: RunResults) -> Sheet | None:
    """Each iteration's errors beside their noise floors, its held-out scores and its losses."""

    def curves(*lines: tuple[str, str, str], factor: float = 1) -> list[Curve]:
        found = []
        for key, label, colour in lines:
            values = {entry["iteration"]: number_at(entry, key) for entry in results.iterations}
            known = {i: factor * value for i, value in values.items() if value is not None}
            if known:
                dotted = key.endswith("noise_floor")
                found.append(Curve(label, colour, [*known], [*known.values()], dotted=dotted))
        return found

    blue, orange, green = style.SERIES[:3]
    losses = dict.fromkeys(name for entry in results.iterations for name in entry.get("loss", {}))
    ends = curves(
        ("data_error", "data", blue),
        ("data_noise_floor", "noise floor", blue),
        ("prior_error", "prior", green),
        ("prior_noise_floor", "noise floor", green),
    )
    exact = curves(
        ("marginal_error", "marginals", blue),
        ("noise_floor", "noise floor", blue),
        ("cost_error", "transport cost", orange),
    )
    stray = curves(("stray_share", "samples", blue), factor=100)
    held_out = curves(("validation_nll", "validation", green), ("test_nll", "test", blue))
    trained = curves(*((f"loss.{n}", n, style.series(i)) for i, n in enumerate(losses)))
    panels = [
        ("Error at the two ends", "error", ends, []),
        ("Error against the exact bridge", "error", exact, []),
        ("Stray samples", "share (%)", stray, [Rule("ideal", style.MUTED, 1)]),
        ("Held-out likelihood", "NLL (nats)", held_out, []),
        ("Training loss", "loss", trained, []),
    ]
    cells = [
        curves_cell(title, axis, lines, rules, log=axis == "error" and _spans_decades(lines))
        for title, axis, lines, rules in panels
        if lines
    ]
    columns = 2 if len(cells) == 4 else min(3, len(cells))
    if not cells:
        return None
    padded: list[Cell | None] = [*cells, *[None] * (-len(cells) % columns)]
    rows = [Row(padded[i : i + columns]) for i in range(0, len(cells), columns)]
    return Sheet(rows, width=min(9.0, 4.0 * columns))


def _spans_decades(curves: Sequence[Curve]) -> bool:
    values = [value for curve in curves for value in curve.values]
    return max(values) > 10 * float(np.median(values))
