"""Where a reproduction's runs take place: this process, local processes, or Slurm."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, cast

from rdsb import registry
from rdsb.errors import InputError, RdsbError
from rdsb.runs.plan import Job
from rdsb.runs.progress import Reporter
from rdsb.runs.training import Training

Outcome = tuple[Job, str | None]
"""A job that has ended, and why it failed if it did."""

_SLURM_DEFAULTS: dict[str, Any] = {"job_name": "rdsb", "time": 120, "cpus_per_task": 2}
_SECONDS_BETWEEN_POLLS = 2


@dataclass(frozen=True)
class Task:
    """A job with all that another process needs to run it."""

    job: Job
    device: str | None
    reporter_prefix: str
    progress: bool
    plugins: tuple[str, ...] = field(default_factory=registry.loaded_plugins)

    def __call__(self) -> str | None:
        reporter = Reporter(self.progress, self.reporter_prefix)
        try:
            for plugin in self.plugins:
                registry.load_plugin(plugin)
            Training(self.job.request, self.job.folder, reporter, self.device).complete()
        except Exception as error:  # A fault in one run must not cost the others.
            return describe_failure(error)
        return None

    def checkpoint(self) -> Any:
        """What submitit requeues at a time limit or a pre-emption: the same task, which resumes."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def describe_failure(error: Exception) -> str:
    """The message of an error that was foreseen, and the traceback of any other."""
    if isinstance(error, RdsbError):
        return str(error)
    return "".join(traceback.format_exception(error))


def in_this_process(tasks: Sequence[Task], reporter: Reporter) -> Iterator[Outcome]:
    for number, task in enumerate(tasks, 1):
        reporter.say(f"[{number}/{len(tasks)}] {task.job.name}")
        yield task.job, task()


def in_processes(tasks: Sequence[Task], jobs: int) -> Iterator[Outcome]:
    """A process for each run, so that one which is killed takes no other with it."""
    context = multiprocessing.get_context("spawn")  # JAX's threads do not survive a fork.
    waiting = deque(tasks)
    running: dict[Any, tuple[Task, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                task, (receiver, sender) = waiting.popleft(), context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(task, sender))
                process.start()
                sender.close()
                running[receiver] = task, process
            for ready in wait(list(running)):
                task, process = running.pop(ready)
                yield task.job, _collect(cast(Connection, ready), process)
    finally:
        for _, process in running.values():
            process.kill()
            process.join()


def _work(task: Task, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sender.send(task())


def _end_with_parent() -> None:
    """An orphan would keep its run locked against the command that comes to resume it."""
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)


def _collect(receiver: Connection, process: Any) -> str | None:
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        return (
            f"Its process ended with code {process.exitcode}, as when memory runs out. "
            "The same command resumes it; use fewer --jobs."
        )
    finally:
        receiver.close()
        process.join()


def slurm_executor(options: Mapping[str, Any], out: Path) -> Any:
    """submitit's executor, with `options` named as sbatch names them."""
    try:
        import submitit
    except ImportError:
        raise InputError("Slurm needs submitit: pip install submitit.") from None
    settings = _SLURM_DEFAULTS | {
        key.replace("-", "_"): int(value) if str(value).isdecimal() else value
        for key, value in options.items()
    }
    for key in ("time", "array_parallelism"):  # submitit computes with these.
        if not isinstance(settings.get(key, 1), int):
            raise InputError(
                f"--slurm {key}={settings[key]}: give a whole number; time is in minutes."
            )
    if isinstance(settings.get("setup"), str):
        settings["setup"] = [settings["setup"]]
    if any(settings.get(key, 1) != 1 for key in ("nodes", "ntasks_per_node")):
        raise InputError(
            "A reproduction gives each run one Slurm task. To spread one run over several, "
            "start `rdsb run --coordinator` under srun."
        )
    try:
        executor = submitit.SlurmExecutor(out.resolve() / ".slurm", max_num_timeout=100)
    except RuntimeError:
        raise InputError("Slurm's srun is not on the PATH. Use a login node, or --jobs.") from None
    try:
        executor.update_parameters(**settings)
    except ValueError as error:
        raise InputError(f"Slurm option: {error}") from None
    return executor


def on_cluster(tasks: Sequence[Task], executor: Any, reporter: Reporter) -> Iterator[Outcome]:
    """Submit one job array and follow it. The jobs go on if this process stops."""
    from submitit.core.utils import FailedJobError, UncompletedJobError
    from submitit.helpers import as_completed

    try:
        submitted = executor.submit_array(tasks)
    except (FailedJobError, RuntimeError) as error:
        raise InputError(f"Slurm refused the jobs; check its options.\n{error}") from None
    reporter.say(f"submitted {len(tasks)} jobs; their logs go to {executor.folder}")
    jobs = {handle.job_id: task.job for handle, task in zip(submitted, tasks, strict=True)}
    for handle in as_completed(submitted, poll_frequency=_SECONDS_BETWEEN_POLLS):
        try:
            failure = handle.result()
        except UncompletedJobError as error:
            failure = str(error)
        yield jobs[handle.job_id], failure
