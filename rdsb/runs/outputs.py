"""The figures, tables and report of a reproduction, redrawn only when their inputs change."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rdsb.errors import RdsbError
from rdsb.figures.layouts import build_layout
from rdsb.figures.report import write_reproduction_report
from rdsb.figures.results import RunResults
from rdsb.runs.atomic import replacing, write_json, writing
from rdsb.runs.drawing import results_of
from rdsb.runs.executors import describe_failure
from rdsb.runs.plan import Plan
from rdsb.runs.run import Run
from rdsb.spec.layouts import Layout

_STAMPS = ".layouts.json"


def build_outputs(
    plan: Plan, report: Path, failures: Mapping[str, str], fail: Callable[[str, str], None]
) -> list[Path]:
    """Build all that the finished runs allow. `fail` hears of the rest, and adds to `failures`."""
    out, runs = report.parent, _finished_runs(plan, failures, fail)
    stamps, outputs = _read_stamps(out), []
    for name, part in _parts(plan):
        needed = {member.job.name for spec in part.specs for member in plan.members[spec]}
        if missing := sorted(needed - runs.keys()):
            fail(name, f"It needs {', '.join(missing)}, which failed.")
            continue
        results = {spec: _results(plan, spec, runs) for spec in part.specs}
        try:
            outputs += _build_unless_current(name, part, results, out, stamps)
        except Exception as error:  # As with runs, one must not cost the others.
            fail(name, describe_failure(error))
    everything = [results_of(run, name) for name, run in runs.items()]
    folders = {name: run.path for name, run in runs.items()}
    with replacing(report) as scratch:
        write_reproduction_report(everything, outputs, dict(failures), scratch, folders)
    return outputs


def _finished_runs(
    plan: Plan, failures: Mapping[str, str], fail: Callable[[str, str], None]
) -> dict[str, Run]:
    runs = {}
    for job in plan.jobs:
        if job.name not in failures:
            try:
                run = Run(job.folder.path)
                run.verify()
                runs[job.name] = run
            except RdsbError as error:
                fail(job.name, str(error))
    return runs


def _parts(plan: Plan) -> list[tuple[str, Layout]]:
    """Each figure and table by itself, so that it waits only for the runs that it shows."""
    parts = []
    for layout in plan.layouts.values():
        parts += [(f"figure {n}", Layout(figures={n: f})) for n, f in layout.figures.items()]
        parts += [(f"table {n}", Layout(tables={n: t})) for n, t in layout.tables.items()]
    return parts


def _results(plan: Plan, spec: Path, runs: dict[str, Run]) -> list[RunResults]:
    return [
        results_of(runs[member.job.name], spec.stem, member.settings, member.request.spec.title)
        for member in plan.members[spec]
    ]


def _build_unless_current(
    name: str,
    layout: Layout,
    results: dict[Path, list[RunResults]],
    out: Path,
    stamps: dict[str, Any],
) -> list[Path]:
    inputs = _hash_inputs(layout, results)
    stamp = stamps.get(name, {})
    files = [out / file for file in stamp.get("files", [])]
    if stamp.get("inputs") == inputs and all(file.exists() for file in files):
        return files
    # A stamp must not outlive files that a kill leaves half written.
    stamps.pop(name, None)
    write_json(out / _STAMPS, stamps)
    with writing(out):
        files = build_layout(layout, results, out)
    stamps[name] = {"inputs": inputs, "files": [str(file.relative_to(out)) for file in files]}
    write_json(out / _STAMPS, stamps)
    return files


def _hash_inputs(layout: Layout, results: dict[Path, list[RunResults]]) -> str:
    shown = [
        [run.name, run.settings, run.spec.model_dump(mode="json"), run.metrics]
        for runs in results.values()
        for run in runs
    ]
    return hashlib.sha256(json.dumps([layout.model_dump(mode="json"), shown]).encode()).hexdigest()


def _read_stamps(out: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):  # Without them all is drawn again.
        return json.loads((out / _STAMPS).read_bytes())
    return {}
