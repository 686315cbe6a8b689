"""python -m tests.benchmarks [SUITE]…: print a Markdown table for each suite, by default all."""

import os
import tempfile
from pathlib import Path

import click

from tests.benchmarks import accuracy, methods, own_files, real_data, speed, verdict
from tests.benchmarks.harness import Bench

SUITES = {
    suite.__name__: suite
    for suite in (
        *(accuracy.harmonics, accuracy.spread, accuracy.gaussian, accuracy.symmetric),
        *(methods.methods, methods.baseline, real_data.earth, real_data.rna),
        *(real_data.smoothing, own_files.scales, own_files.pairing),
        *(speed.commands, speed.rows, speed.throughput),
        *(verdict.false_alarms, verdict.whole_verdict, verdict.detection),
    )
}


def _line(cells):
    return "| " + " | ".join(f"{x:.4g}" if isinstance(x, float) else str(x) for x in cells) + " |"


@click.command(help=__doc__)
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--only", multiple=True, help="Keep the cases whose names hold this word.")
@click.option("--seeds", default=1, help="Seeds for the suites that repeat.")
@click.option("--out", type=Path, help="Keep the runs here, and reuse those that are here.")
def main(suites, only, seeds, out):
    with tempfile.TemporaryDirectory() as scratch:
        os.makedirs(out or scratch, exist_ok=True)
        bench = Bench((out or Path(scratch)).resolve(), only, seeds)
        for name in suites or SUITES:
            click.echo(f"\n## {name}")
            columns = []
            for row in SUITES[name](bench):
                if not set(row) <= set(columns):
                    columns = list(row)
                    click.echo(f"\n{_line(columns)}\n{_line(['---'] * len(columns))}")
                click.echo(_line(row.get(column, "") for column in columns))


main()
