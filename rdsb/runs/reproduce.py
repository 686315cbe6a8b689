"""Many specs in one command: run what is missing, then build the figures and tables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rdsb import runtime
from rdsb.errors import InputError
from rdsb.runs import executors
from rdsb.runs.ledger import REPORT
from rdsb.runs.outputs import build_outputs
from rdsb.runs.plan import Job, make_plan
from rdsb.runs.progress import Reporter
from rdsb.runs.training import DEFAULT_ROOT


@dataclass
class Summary:
    report: Path
    ran: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The runs that were finished already."""

    failures: dict[str, str] = field(default_factory=dict)
    """The cause of each failed run or layout, by its name."""

    fell_short: dict[str, str] = field(default_factory=dict)
    """The verdict of each run that failed it, unless its specs do not require it."""

    outputs: list[Path] = field(default_factory=list)
    """The layouts' figures and tables."""

    @property
    def ok(self) -> bool:
        """Whether all the work was done, whatever the verdicts."""
        return not self.failures

    def __str__(self) -> str:
        counts = f"{len(self.ran)} run, {len(self.skipped)} finished already"
        return "\n".join(
            [
                f"{counts}, {len(self.failures)} failed",
                *(f"failed: {name}: {_gist(cause)}" for name, cause in self.failures.items()),
                *(f"fell short: {name}: {verdict}" for name, verdict in self.fell_short.items()),
                *(f"output: {path}" for path in self.outputs),
                f"report: {self.report}",
            ]
        )


def reproduce(
    paths: str | Path | Sequence[str | Path],
    out: str | Path | None = None,
    *,
    overrides: Sequence[str] = (),
    jobs: int = 1,
    slurm: Mapping[str, Any] | None = None,
    device: str | None = None,
    progress: bool = True,
) -> Summary:
    """Run the specs at or under `paths` into `out`, and build the layouts found with them.

    A mistake in any of them raises before anything runs. A run that fails is reported in the
    summary, and the others go on. `out` is by default runs/<name> for one folder, else runs.
    """
    sources = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    out = _default_out(sources) if out is None else Path(out)
    if jobs < 1:
        raise InputError(f"--jobs {jobs}: ask for 1 or more.")
    if jobs > 1:  # Otherwise the first process to use a GPU takes most of its memory.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if device is not None and slurm is None:
        runtime.configure(device)
    reporter = Reporter(progress)
    cluster = None if slurm is None else executors.slurm_executor(slurm, out)
    plan = make_plan(sources, out, overrides)
    summary = Summary(out / REPORT)
    missing = []
    for job in plan.jobs:
        if job.folder.is_finished_for(job.request):
            summary.skipped.append(job.name)
        else:
            missing.append(job)

    def fail(name: str, cause: str) -> None:
        summary.failures[name] = cause
        reporter.say(f"FAILED {name}: {cause}")

    for job, failure in _execute(missing, jobs, cluster, device, reporter):
        if failure is None:
            summary.ran.append(job.name)
        else:
            fail(job.name, failure)
    summary.outputs, runs = build_outputs(plan, out, summary.failures, fail)
    summary.fell_short = {name: run.shortfall for name, run in runs.items() if run.shortfall}
    reporter.say(str(summary))
    return summary


def _default_out(sources: list[Path]) -> Path:
    if len(sources) == 1 and sources[0].is_dir():
        return DEFAULT_ROOT / sources[0].resolve().name
    return DEFAULT_ROOT


def _execute(
    missing: list[Job], jobs: int, cluster: Any, device: str | None, reporter: Reporter
) -> Iterator[executors.Outcome]:
    if not missing:
        return iter(())
    alone = cluster is None and min(jobs, len(missing)) == 1
    tasks = [
        executors.Task(job, device, "" if alone else f"{job.name}: ", reporter.enabled)
        for job in missing
    ]
    if alone:
        return executors.in_this_process(tasks, reporter)
    if cluster is None:
        return executors.in_processes(tasks, jobs)
    return executors.on_cluster(tasks, cluster, reporter)


def _gist(cause: str) -> str:
    """A message's first line, or a traceback's last."""
    lines = cause.strip().splitlines()
    return lines[-1] if cause.startswith("Traceback") else lines[0]
