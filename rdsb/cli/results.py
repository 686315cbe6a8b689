"""The commands that use finished runs: `sample`, `logprob`, `plot` and `diff`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

import rdsb
from rdsb.cli import options
from rdsb.cli.failures import unwinding_when_terminated
from rdsb.cli.text import describe_differences

if TYPE_CHECKING:
    from rdsb.sde.origin import Origin
    from rdsb.sde.process import SolverName


@click.command()
@click.argument("run", type=options.FOLDER)
@click.option("-n", "count", type=options.COUNT, help="How many paths.")
@click.option(
    "--out",
    type=options.NEW_FILE,
    required=True,
    help="X.npz for paths; X.csv for the arrived points, in the data's own columns and units.",
)
@click.option(
    "--from",
    "origin",
    type=click.Choice(["prior", "data"]),
    help="The end at which paths start.  [default: prior; --start has no default]",
)
@click.option(
    "--start",
    type=options.FILE,
    help="Start from this file's points; needs --from.",
)
@click.option("--steps", type=options.COUNT, help="Time steps.  [default: the spec's]")
@click.option("--frames", type=click.IntRange(min=2), help="Times to keep of each path.")
@click.option(
    "--solver",
    type=click.Choice(["walk", "midpoint", "learned"]),
    help="How to step.  [default: the best that the run has for this many steps]",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed repeats the paths."
)
@options.device
@options.plugin
@unwinding_when_terminated()
def sample(
    run: Path,
    count: int | None,
    out: Path,
    origin: "Origin | None",
    start: Path | None,
    steps: int | None,
    frames: int | None,
    solver: "SolverName | None",
    seed: int,
    device: str | None,
) -> None:
    """Sample paths, by default from the prior back to the data."""
    from rdsb.runs.export import write_samples

    write_samples(
        loaded := rdsb.load_run(run, device),
        out,
        count=count,
        origin=origin,
        steps=steps,
        frames=frames,
        seed=seed,
        solver=solver,
        start=start,
    )
    if steps not in (None, taken := loaded.bridge.steps_for(steps, solver)):
        click.echo(
            f"This run's {steps} learned steps failed their check, so the paths took {taken} "
            "steps. `--solver learned` uses them all the same.",
            err=True,
        )
    click.echo(f"Wrote {out}", err=True)


@click.command()
@click.argument("run", type=options.FOLDER)
@click.argument("points", type=options.FILE)
@click.option("--out", type=options.NEW_FILE, required=True, help="The CSV file to write.")
@click.option(
    "--tolerance",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Tolerance of the likelihood ODE.  [default: the spec's]",
)
@options.device
@options.plugin
@unwinding_when_terminated()
def logprob(
    run: Path, points: Path, out: Path, tolerance: float | None, device: str | None
) -> None:
    """Add the learned log density to each row of POINTS.

    The column `log_density` is in nats against Riemannian volume.
    """
    from rdsb.runs.export import write_log_density

    write_log_density(rdsb.load_run(run, device), points, out, tolerance=tolerance)
    click.echo(f"Wrote {out}", err=True)


@click.command()
@click.argument("run", type=options.FOLDER)
@click.option(
    "--format",
    "formats",
    type=click.Choice(["png", "pdf", "svg"]),
    multiple=True,
    default=["png"],
    show_default=True,
    help="File type of the figures. Repeatable.",
)
@click.option(
    "--animation/--no-animation", default=True, show_default=True, help="Also write a GIF."
)
@options.plugin
def plot(run: Path, formats: tuple[str, ...], animation: bool) -> None:
    """Redraw a run's figures and report, without training."""
    for path in rdsb.load_run(run).plot(formats, animation):
        click.echo(path)


@click.command()
@click.argument("a", type=options.FILE_OR_FOLDER)
@click.argument("b", type=options.FILE_OR_FOLDER)
@options.as_json
@options.plugin
def diff(a: Path, b: Path, as_json: bool) -> None:
    """Show what differs between two specs or runs."""
    from rdsb.runs import compare

    sections = compare.diff(a, b)
    click.echo(json.dumps(sections, indent=2) if as_json else describe_differences(sections))
