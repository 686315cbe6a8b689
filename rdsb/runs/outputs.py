"""The figures, tables and report of a reproduction, redrawn only when their inputs change."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path

from rdsb.errors import InputError, RdsbError
from rdsb.figures.layouts import build_layout
from rdsb.figures.report import write_reproduction_report
from rdsb.figures.results import RunResults
from rdsb.runs.atomic import writing
from rdsb.runs.drawing import results_of
from rdsb.runs.executors import describe_failure
from rdsb.runs.ledger import REPORT, Ledger
from rdsb.runs.plan import Plan
from rdsb.runs.run import Run
from rdsb.runs.scratch import scratch_folder
from rdsb.spec.layouts import Layout


def build_outputs(
    plan: Plan, out: Path, failures: Mapping[str, str], fail: Callable[[str, str], None]
) -> tuple[list[Path], dict[str, Run]]:
    """The outputs that the finished runs allow, and those runs.

    `fail` hears of the rest, and adds to `failures`.
    """
    runs, outputs = _finished_runs(plan, failures, fail), []
    with Ledger.locked(out) as ledger:
        for name, part in _parts(plan):
            needed = {member.job.name for spec in part.specs for member in plan.members[spec]}
            if missing := sorted(needed - runs.keys()):
                fail(name, f"It needs {', '.join(missing)}, which failed.")
                continue
            results = {spec: _results(plan, spec, runs) for spec in part.specs}
            try:
                outputs += _build_unless_current(part, results, ledger)
            except Exception as error:  # As with runs, one must not cost the others.
                fail(name, describe_failure(error))
        everything = [results_of(run, name) for name, run in runs.items()]
        with writing(out / REPORT), scratch_folder(out) as scratch:
            # The report's links are relative, and must hold once it has moved to `out`.
            folders = {name: scratch / run.path.relative_to(out) for name, run in runs.items()}
            write_reproduction_report(everything, outputs, failures, scratch / REPORT, folders)
            try:
                ledger.publish([scratch / REPORT])
            except InputError as error:
                fail("report", str(error))
    return outputs, runs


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
    layout: Layout, results: dict[Path, list[RunResults]], ledger: Ledger
) -> list[Path]:
    inputs, out = _hash_inputs(layout, results), ledger.out
    if not ledger.is_current(layout.files, inputs):
        with writing(out), scratch_folder(out) as scratch:
            ledger.publish(build_layout(layout, results, scratch), inputs)
    return [out / name for name in layout.files]


def _hash_inputs(layout: Layout, results: dict[Path, list[RunResults]]) -> str:
    shown = [
        [run.name, run.settings, run.spec.model_dump(mode="json"), run.metrics]
        for runs in results.values()
        for run in runs
    ]
    return hashlib.sha256(json.dumps([layout.model_dump(mode="json"), shown]).encode()).hexdigest()
