"""Arguments and options that several commands share."""

from pathlib import Path

import click

from rdsb import registry, runtime

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)


def _load_plugins(ctx: click.Context, _: click.Parameter, references: tuple[str, ...]) -> None:
    if not ctx.resilient_parsing:  # Completing a command line must not run its plugins.
        for reference in references:
            registry.load_plugin(reference)


plugin = click.option(
    "--plugin",
    multiple=True,
    metavar="FILE_OR_MODULE",
    callback=_load_plugins,
    expose_value=False,
    help="Import Python code that registers manifolds, marginals or networks. Repeatable.",
)
overrides = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change a key of the spec, as in --set ipf.iterations=3. Repeatable.",
)
device = click.option(
    "--device",
    type=click.Choice(runtime.DEVICES),
    help="Where to compute. By default a GPU if there is one.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
