"""The commands that help to write a spec: `init`, `check`, `schema`, and shell completion."""

import json
import shlex
from pathlib import Path
from typing import Any

import click

import rdsb
from rdsb.cli import options
from rdsb.cli.text import describe_check


def _shipped_names(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from rdsb.spec.shipped import shipped_specs

    return [name for name in shipped_specs() if name.startswith(typed)]


@click.command()
@click.argument("file", type=options.NEW_FILE, required=False)
@click.option(
    "--from",
    "shipped",
    metavar="NAME",
    shell_complete=_shipped_names,
    help="Start from a shipped spec.",
)
@click.option(
    "--data",
    type=options.FILE,
    multiple=True,
    help="Start from a file of points. A second --data gives the prior.",
)
@click.option(
    "--columns", metavar="A,B", help="The coordinates, by name or position from 0; latitude first."
)
@click.option(
    "--manifold",
    type=click.Choice(["sphere", "torus", "so3", "euclidean", "hyperbolic"]),
    help="Where the points lie, if the file does not show it.",
)
@options.overrides
@click.option("--list", "listing", is_flag=True, help="List the shipped specs.")
def init(
    file: Path | None,
    shipped: str | None,
    data: tuple[Path, ...],
    columns: str | None,
    manifold: str | None,
    overrides: tuple[str, ...],
    listing: bool,
) -> None:
    """Write a starter spec that runs as it stands."""
    from rdsb.cli import starters
    from rdsb.spec.shipped import catalogue, standalone_text

    if listing:
        click.echo(catalogue())
        return
    if file is None:
        raise click.UsageError("Name the spec to write, as in: rdsb init first.toml")
    if file.exists() or file.is_symlink():
        raise rdsb.InputError(f"{file} exists, and init never overwrites; choose another name")
    if (shipped and data) or len(data) > 2:
        raise click.UsageError("Give --from, or --data once or twice (the data, then the prior).")
    if not data and (columns or manifold or overrides):
        raise click.UsageError("--columns, --manifold and --set go with --data.")
    if data:
        text = starters.from_data(file, data, columns, manifold, overrides)
    else:
        text = starters.FIRST if shipped is None else standalone_text(shipped)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(text)
    click.echo(f"Wrote {file}. Next: rdsb run {shlex.quote(str(file))}")


@click.command()
@click.argument("spec", type=options.FILE)
@options.overrides
@options.as_json
@options.plugin
def check(spec: Path, overrides: tuple[str, ...], as_json: bool) -> None:
    """Validate a spec and read its data, without training.

    Every run of a sweep is checked, and the first is shown. For a layout, the specs that it
    names are validated.
    """
    from rdsb.spec.layouts import is_layout

    report = (_check_layout if is_layout(spec) else _check_runs)(spec, overrides)
    click.echo(json.dumps(report, indent=2) if as_json else describe_check(spec, report))


def _check_layout(path: Path, overrides: tuple[str, ...]) -> dict[str, Any]:
    from rdsb.spec.layouts import load_layout

    specs = load_layout(path).specs
    return {"layout": {str(spec): len(rdsb.load_sweep(spec, overrides)) for spec in specs}}


def _check_runs(path: Path, overrides: tuple[str, ...]) -> dict[str, Any]:
    variants = rdsb.load_sweep(path, overrides)
    from rdsb.runs.check import check as check_spec

    reports = [check_spec(variant.spec) for variant in variants]
    if not variants[0].settings:
        return reports[0]
    runs = [{"label": v.label, **report} for v, report in zip(variants, reports, strict=True)]
    return {**reports[0], "sweep": runs}


@click.command()
@click.option("--markdown", is_flag=True, help="Print the reference of all keys instead.")
@options.plugin
def schema(markdown: bool) -> None:
    """Print the JSON Schema of specs, for editors."""
    from rdsb.spec.reference import key_reference
    from rdsb.spec.schema import json_schema

    click.echo(key_reference() if markdown else json.dumps(json_schema(), indent=2))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    In ~/.bashrc: eval "$(rdsb completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(ctx.find_root().command, {}, "rdsb", "_RDSB_COMPLETE", f"{shell}_source")
