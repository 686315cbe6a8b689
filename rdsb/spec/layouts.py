"""Layouts: TOML files that declare figures and tables across runs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from rdsb.spec.base import Key, Model, Table, kinds_of, value_at
from rdsb.spec.load import load_sweep, spec_table
from rdsb.spec.mistakes import Mistake, explain, refusal
from rdsb.spec.models import Spec
from rdsb.spec.reading import read_toml
from rdsb.spec.wording import closest, either, shown

_OUTPUT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


def flattened(table: Table, prefix: str = "") -> Table:
    """Nested tables as one, with dotted keys."""
    flat: Table = {}
    for key, value in table.items():
        name = f"{prefix}{key}"
        flat |= flattened(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


class Source(Model):
    """The runs of one spec: all of its sweep, or the part that `where` picks."""

    spec: str = Field(description="The spec's file, relative to the layout.")
    where: dict[str, Any] = Field(
        default={}, description="Dotted keys of the spec, and the value that each must have."
    )

    def picks(self, spec: Spec, settings: Table) -> bool:
        """Whether the run with this spec and these swept values is one of them."""
        values = flattened(spec_table(spec)) | flattened(settings) if self.where else {}
        return all(values.get(key) == value for key, value in flattened(self.where).items())


class Runs(Source):
    """Runs whose seeds are averaged."""

    label: str | None = Field(default=None, description="By default, the spec's title or name.")


class Level(Runs):
    """A horizontal line at the value that other runs ended with."""

    metric: str | None = Field(
        default=None,
        description="A dotted key of metrics.json; by default the panel's, at the last iteration.",
    )


class PicturePanel(Source):
    """A picture of one run: the first of those picked."""

    kind: Literal["data", "samples", "density", "interpolation", "exact"]
    title: str | None = None


class MetricPanel(Model):
    """A metric against the IPF iteration, as mean ± sd over seeds."""

    kind: Literal["metric"]
    metric: str = Field(description="A dotted key of an entry of `iterations` in metrics.json.")
    curves: list[Runs] = Field(min_length=1, max_length=20)
    levels: list[Level] = Field(default=[], max_length=20)
    marks: dict[str, float] = Field(default={}, description="Lines at fixed values, by label.")
    title: str | None = None
    axis: str | None = Field(default=None, description="The label of the vertical axis.")
    percent: bool = False
    log: bool = False


def _known_kind(panel: Any) -> Any:
    kinds = [*kinds_of(PicturePanel), *kinds_of(MetricPanel)]
    if isinstance(panel, dict) and panel.get("kind") not in kinds:
        match = closest(panel.get("kind"), kinds)
        hint = f"; did you mean {shown(match)}?" if match else ""
        raise ValueError(f"needs a `kind`, one of {either(map(shown, kinds))}{hint}")
    return panel


Panel = Annotated[
    PicturePanel | MetricPanel, Field(discriminator="kind"), BeforeValidator(_known_kind)
]


class Row(Model):
    """Panels side by side."""

    label: str | None = None
    panels: list[Panel] = Field(min_length=1, max_length=8)

    @field_validator("panels")
    @classmethod
    def _fit_the_page(cls, panels: list[Panel]) -> list[Panel]:
        if sum(5 if panel.kind in ("interpolation", "exact") else 1 for panel in panels) > 10:
            raise ValueError(
                "are more than the 10 cells of a row, as `interpolation` and `exact` take five "
                "each; move some to another row"
            )
        return panels


class FigureLayout(Model):
    """Rows of panels, written as NAME.pdf and NAME.png."""

    title: str | None = None
    rows: list[Row] = Field(min_length=1, max_length=12)


class Column(Model):
    """One metric, as mean ± sd over seeds."""

    metric: str = Field(description="A dotted key of metrics.json, or of one of its iterations.")
    label: str | None = None
    digits: int = Field(default=3, ge=0, le=12, description="Decimal places.")
    percent: bool = False


class TableLayout(Model):
    """A table, written as NAME.md, NAME.csv and NAME.tex."""

    title: str | None = None
    rows: Literal["runs", "iterations"] = "runs"
    runs: list[Runs] = Field(min_length=1)
    columns: list[Column] = Field(min_length=1)


FIGURE_FORMATS, TABLE_FORMATS = ("pdf", "png"), ("md", "csv", "tex")


class Layout(Model):
    """The figures and tables of one file."""

    format: Literal[1] = 1
    figures: dict[str, FigureLayout] = Field(default={})
    tables: dict[str, TableLayout] = Field(default={})

    @property
    def specs(self) -> list[Path]:
        """The spec files whose runs are needed, each once."""
        return list(dict.fromkeys(Path(source.spec) for _, source in self.sources()))

    @property
    def files(self) -> list[str]:
        """The names of the files that it makes."""
        kinds = ((self.figures, FIGURE_FORMATS), (self.tables, TABLE_FORMATS))
        return [f"{name}.{end}" for names, ends in kinds for name in names for end in ends]

    def sources(self) -> Iterator[tuple[Key, Source]]:
        """Everything that names a spec, with its key."""
        for name, figure in self.figures.items():
            for r, row in enumerate(figure.rows):
                for p, panel in enumerate(row.panels):
                    key = ("figures", name, "rows", r, "panels", p)
                    if isinstance(panel, PicturePanel):
                        yield key, panel
                    else:
                        yield from (((*key, "curves", i), c) for i, c in enumerate(panel.curves))
                        yield from (((*key, "levels", i), c) for i, c in enumerate(panel.levels))
        for name, table in self.tables.items():
            yield from ((("tables", name, "runs", i), runs) for i, runs in enumerate(table.runs))


_SECTIONS: dict[str, type[Model]] = {"figures": FigureLayout, "tables": TableLayout}


def is_layout(path: Path) -> bool:
    """Whether a TOML file declares figures or tables, and so is no spec."""
    return not _SECTIONS.keys().isdisjoint(read_toml(Path(path)))


def load_layout(path: Path) -> Layout:
    """The layout in a file, with the paths of its specs resolved."""
    path = Path(path)
    table = read_toml(path)
    if mistakes := list(_mistakes(table)):
        raise refusal(mistakes, lambda key: str(path))
    for key, source in Layout.model_validate(table).sources():
        spec = path.parent / source.spec
        if problem := _source_problem(source, spec):
            mistakes.append(Mistake(key, problem))
        else:
            value_at(table, key)["spec"] = str(spec.resolve())
    if mistakes:
        raise refusal(mistakes, lambda key: str(path))
    return Layout.model_validate(table)


def _mistakes(table: Table) -> Iterator[Mistake]:
    # Each entry is checked by itself, as the user's names for them are no fields to look up.
    sections = {key: table[key] for key in _SECTIONS if isinstance(table.get(key), dict)}
    yield from _explained(Layout, {key: table[key] for key in table if key not in sections}, ())
    for section, entries in sections.items():
        for name, entry in entries.items():
            if not _OUTPUT_NAME.fullmatch(name):
                problem = (
                    "names a file of the output folder; use up to 100 letters, digits, - and _"
                )
                yield Mistake((section, name), problem)
            yield from _explained(_SECTIONS[section], entry, (section, name))


def _explained(model: type[Model], table: Any, place: Key) -> Iterator[Mistake]:
    try:
        model.model_validate(table)
    except ValidationError as error:
        for key, problem in explain(error, model, table):
            yield Mistake((*place, *key), problem)


def _source_problem(source: Source, spec: Path) -> str | None:
    if not os.path.isfile(spec):
        return f"there is no file {spec}; name a spec by its path from this file's folder"
    if is_layout(spec):
        return f"{spec} is a layout; name a spec"
    if source.where:
        variants = load_sweep(spec)
        if not any(source.picks(variant.spec, variant.settings) for variant in variants):
            example = ", ".join(f'"{k}" = {shown(v)}' for k, v in variants[0].settings.items())
            fix = f"one that does is {{ {example} }}" if example else "remove it: nothing is swept"
            return f"`where` picks no run of {spec}; {fix}"
    return None
