"""The commands that train: `run` and `reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import rdsb
from rdsb import runtime
from rdsb.cli import options
from rdsb.errors import FELL_SHORT

if TYPE_CHECKING:
    from rdsb.runs.reproduce import Summary


@click.command()
@click.argument("spec", type=options.FILE)
@click.option("--out", type=options.NEW_FOLDER, help="The run folder.  [default: runs/SPEC's name]")
@options.overrides
@click.option(
    "--continue-from",
    type=options.FOLDER,
    metavar="RUN",
    help="Take a finished run on to this spec's greater number of iterations.",
)
@options.device
@click.option("--devices", type=options.COUNT, default=1, help="Devices to share the run among.")
@click.option("--coordinator", metavar="HOST:PORT", help="Process 0's address, for several hosts.")
@click.option("--processes", type=options.COUNT, help="How many processes share the run.")
@click.option("--process-id", type=click.IntRange(min=0), help="Which of them this is, from 0.")
@options.plugin
def run(
    spec: Path,
    out: Path | None,
    overrides: tuple[str, ...],
    continue_from: Path | None,
    device: str | None,
    devices: int,
    coordinator: str | None,
    processes: int | None,
    process_id: int | None,
) -> None:
    """Train, evaluate and draw a spec.

    The same command resumes an interrupted run and skips a finished one. A spec with a [sweep]
    is run as by `rdsb reproduce`. The exit code is 3 if the verdict fails.
    """
    _check_hosts(coordinator, processes, process_id)
    if rdsb.load_sweep(spec, overrides)[0].settings:
        if continue_from or coordinator or devices > 1:
            raise click.UsageError(
                "--continue-from, --devices and --coordinator are for one run, and this spec has "
                "a [sweep]. Give each swept key one value with --set."
            )
        _finish(rdsb.reproduce([spec], out, overrides=overrides, device=device))
        return
    if processes is not None and process_id is not None:
        runtime.configure(
            device, coordinator=coordinator, processes=processes, process_id=process_id
        )
    trained = rdsb.train(
        spec, out, overrides=overrides, device=device, devices=devices, continue_from=continue_from
    )
    if trained.shortfall:
        _exit_short()


def _check_hosts(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    if (coordinator, processes, process_id) == (None, None, None):
        return
    if coordinator is None or processes is None or process_id is None:
        raise click.UsageError("Give all of --coordinator, --processes and --process-id, or none.")
    host, _, port = coordinator.rpartition(":")
    if not (host and port.isdecimal() and len(port) <= 5 and 0 < int(port) < 2**16):
        raise click.UsageError("Write --coordinator as HOST:PORT, as in node1:8476.")
    if process_id >= processes:
        raise click.UsageError(f"--process-id counts from 0, so it must be below {processes}.")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.FILE_OR_FOLDER, metavar="PATH...")
@click.option("--out", type=options.NEW_FOLDER, help="Where the runs, figures and tables go.")
@options.overrides
@click.option("--jobs", type=options.COUNT, default=1, help="Runs to train at the same time.")
@click.option(
    "--slurm",
    multiple=True,
    metavar="KEY=VALUE",
    help="Submit the runs to Slurm with this sbatch setting, as in partition=gpu. Repeatable.",
)
@options.device
@options.plugin
def reproduce(
    paths: tuple[Path, ...],
    out: Path | None,
    overrides: tuple[str, ...],
    jobs: int,
    slurm: tuple[str, ...],
    device: str | None,
) -> None:
    """Run many specs, then build their figures and tables.

    Each PATH is a spec, a layout or a folder of them. All are validated first, finished runs are
    skipped, and a failed run does not stop the others. The exit code is 1 if anything failed, or
    else 3 if a verdict did.
    """
    settings = dict(map(_slurm_setting, slurm)) or None
    _finish(
        rdsb.reproduce(paths, out, overrides=overrides, jobs=jobs, slurm=settings, device=device)
    )


def _slurm_setting(setting: str) -> tuple[str, str]:
    name, _, value = setting.partition("=")
    if not (name and value):
        raise click.UsageError(f"--slurm {setting}: write KEY=VALUE, as in --slurm partition=gpu.")
    return name, value


def _finish(summary: "Summary") -> None:
    if not summary.ok:
        click.get_current_context().exit(rdsb.RdsbError.exit_code)
    if summary.fell_short:
        _exit_short()


def _exit_short() -> None:
    click.echo(
        f"Exit code {FELL_SHORT}: a verdict failed. Every result is written. If it is meant to "
        "fail, as a baseline may be, set `required = false` under [evaluation].",
        err=True,
    )
    click.get_current_context().exit(FELL_SHORT)
