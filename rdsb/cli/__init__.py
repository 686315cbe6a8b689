"""The `rdsb` command. Commands import what they need when they run, so `--help` is quick."""

import click

from rdsb import __version__
from rdsb.cli import authoring, results, training
from rdsb.cli.failures import ReportingGroup


@click.group(cls=ReportingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rdsb", message="%(prog)s %(version)s")
def main() -> None:
    """Learn Schrödinger bridges on manifolds, from a TOML spec.

    \b
    A first run:
      rdsb init first.toml
      rdsb run first.toml
    """


for _command in (
    authoring.init,
    authoring.check,
    authoring.schema,
    authoring.completion,
    training.run,
    training.reproduce,
    results.sample,
    results.logprob,
    results.plot,
    results.diff,
):
    main.add_command(_command)
