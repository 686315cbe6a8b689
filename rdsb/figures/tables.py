"""Tables of mean ± sd over seeds, as Markdown, CSV and LaTeX."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rdsb.figures.summaries import Results, Summary, groups, require_metric, setting, summarise
from rdsb.marginals.files.writing import as_text
from rdsb.spec.layouts import TABLE_FORMATS, Column, TableLayout

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the end of a row, [ and * would be read as its options.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "−": "$-$",
        "±": r"$\pm$",
    }
)


@dataclass(frozen=True)
class _Line:
    names: list[str]
    seeds: int
    summaries: list[Summary | None]


@dataclass(frozen=True)
class Table:
    """Lines that are named by their leading cells."""

    title: str
    names: list[str]
    columns: list[Column]
    lines: list[_Line]

    @classmethod
    def of(cls, name: str, layout: TableLayout, results: Results) -> Table:
        found = [group for source in layout.runs for group in groups(source, results)]
        swept = list(dict.fromkeys(key for group in found for key in group.settings))
        by_iteration = layout.rows == "iterations"
        entries: list[tuple[list[str], list[dict[str, Any]]]] = []
        for group in found:
            names = [group.label, *(setting(group.settings.get(key, "")) for key in swept)]
            if by_iteration:
                entries += [([*names, str(i)], each) for i, each in group.by_iteration().items()]
            else:
                entries.append((names, [run.metrics for run in group.runs]))
        for column in layout.columns:
            metrics = [entry for _, each in entries for entry in each]
            require_metric(metrics, column.metric, f"tables.{name}")
        lines = [
            _Line(names, len(each), [summarise(each, c.metric, c.percent) for c in layout.columns])
            for names, each in entries
        ]
        names = ["run", *swept, *["iteration"] * by_iteration]
        return cls(layout.title or "", names, layout.columns, lines)

    def save(self, stem: Path) -> list[Path]:
        """Write STEM.md, STEM.csv and STEM.tex."""
        stem.parent.mkdir(parents=True, exist_ok=True)
        markdown, values, latex = (stem.with_suffix(f".{end}") for end in TABLE_FORMATS)
        markdown.write_text(self._markdown(), encoding="utf-8")
        latex.write_text(self._latex(), encoding="utf-8")
        with values.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(self._values())
        return [markdown, values, latex]

    def _text(self) -> list[list[str]]:
        """The header and the lines, as they are to be read."""
        return [[*self.names, "seeds", *map(_heading, self.columns)]] + [
            [
                *line.names,
                str(line.seeds),
                *(
                    _rounded(s, c, line.seeds)
                    for s, c in zip(line.summaries, self.columns, strict=True)
                ),
            ]
            for line in self.lines
        ]

    def _markdown(self) -> str:
        header, *lines = ([_markdown(cell) for cell in line] for line in self._text())
        rule = [":--"] * len(self.names) + ["--:"] * (1 + len(self.columns))
        table = "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *lines))
        return f"### {_markdown(self.title)}\n\n{table}" if self.title else table

    def _latex(self) -> str:
        header, *lines = (
            " & ".join(_one_line(cell).translate(_LATEX) for cell in line) + r" \\"
            for line in self._text()
        )
        alignment = "l" * len(self.names) + "r" * (1 + len(self.columns))
        title = [f"% {_one_line(self.title)}"] if self.title else []
        top = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline"]
        return "\n".join([*title, *top, *lines, r"\hline", r"\end{tabular}", ""])

    def _values(self) -> list[list[Any]]:
        """For programs: nothing is rounded, and the mean and the sd have a column each."""
        headings = [f"{_heading(c)} {part}" for c in self.columns for part in ("mean", "sd")]
        return [[as_text(cell) for cell in (*self.names, "seeds", *headings)]] + [
            [
                *map(as_text, line.names),
                line.seeds,
                *(value for s in line.summaries for value in ((s.mean, s.sd) if s else ("", ""))),
            ]
            for line in self.lines
        ]


def _heading(column: Column) -> str:
    return (column.label or column.metric) + " (%)" * column.percent


def _rounded(summary: Summary | None, column: Column, seeds: int) -> str:
    if summary is None:
        return "–"
    text = f"{summary.mean:z.{column.digits}f}".replace("-", "−")
    if summary.sd is not None:
        text += f" ± {summary.sd:.{column.digits}f}"
    return text if summary.count == seeds else f"{text} ({summary.count} of {seeds})"


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#@:])", r"\\\1", _one_line(text))
