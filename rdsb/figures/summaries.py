"""Reading numbers out of metrics, and averaging them over seeds."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from rdsb.errors import InputError
from rdsb.figures.results import RunResults
from rdsb.spec.layouts import Runs, Source, flattened
from rdsb.spec.wording import closest, either, shown

Results = dict[Path, list[RunResults]]


@dataclass(frozen=True)
class Summary:
    """A mean over seeds. One seed has no standard deviation."""

    mean: float
    sd: float | None
    count: int


@dataclass(frozen=True)
class Group:
    """Runs that differ in their seed alone."""

    label: str
    settings: dict[str, Any]
    runs: list[RunResults]

    @property
    def legend(self) -> str:
        return ", ".join([self.label, *(f"{k} = {setting(v)}" for k, v in self.settings.items())])

    def by_iteration(self) -> dict[int, list[dict[str, Any]]]:
        """Each iteration's metrics, from every run that reached it."""
        entries: dict[int, list[dict[str, Any]]] = {}
        for run in self.runs:
            for entry in run.iterations:
                entries.setdefault(entry["iteration"], []).append(entry)
        return dict(sorted(entries.items()))


def setting(value: Any) -> str:
    """A swept value, in full."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def number_at(metrics: dict[str, Any], key: str) -> float | None:
    """The finite number under a dotted key, if there is one."""
    value = flattened(metrics).get(key)
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def summarise(metrics: Iterable[dict[str, Any]], key: str, percent: bool) -> Summary | None:
    """The mean and sample standard deviation of a metric, over the runs that have it."""
    found = (number_at(entry, key) for entry in metrics)
    values = [value * (100 if percent else 1) for value in found if value is not None]
    if not values:
        return None
    return Summary(fmean(values), stdev(values) if len(values) > 1 else None, len(values))


def require_metric(metrics: Sequence[dict[str, Any]], key: str, place: str) -> None:
    """Refuse a key that none of these finished runs has: it is more likely a slip than a gap."""
    known = {
        name: None
        for entry in metrics
        for name, value in flattened(entry).items()
        if value is None or isinstance(value, int | float)
    }
    if known and key not in known:
        match = closest(key, known)
        fix = f"did you mean {shown(match)}?" if match else f"they have {either(known)}"
        raise InputError(f"{place}: none of its runs has the metric {shown(key)}; {fix}")


def picked(source: Source, results: Results) -> list[RunResults]:
    """The finished runs that a part of a layout names."""
    runs = results.get(Path(source.spec), [])
    return [run for run in runs if source.picks(run.spec, run.settings)]


def groups(source: Runs, results: Results) -> list[Group]:
    """Those runs, split by the swept keys other than the seed and those that `where` fixes."""
    fixed = {"seed", *flattened(source.where)}
    found: dict[str, Group] = {}
    for run in picked(source, results):
        settings = {key: value for key, value in run.settings.items() if key not in fixed}
        label = source.label or run.spec.title or Path(source.spec).stem
        found.setdefault(setting(settings), Group(label, settings, [])).runs.append(run)
    return list(found.values())
