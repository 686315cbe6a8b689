"""Results as text for people; `--json` gives the same to programs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

_LISTED = 12


def describe_check(spec: Path, report: dict[str, Any]) -> str:
    """What `rdsb check` found."""
    if "layout" in report:
        lines = [f"  {name} (runs: {runs})" for name, runs in report["layout"].items()]
        return "\n".join([f"{spec} is a valid layout of these specs:", *lines])
    noise = report["noise"]
    length = f"{_value(noise['length'])} {noise['units']}".strip()
    chosen = ", chosen from the marginals" if noise["automatic"] else ""
    lines = [
        f"{spec} is valid.",
        *_section("manifold", report["manifold"]),
        *_section("data", report["marginals"]["data"]),
        *_section("prior", report["marginals"]["prior"]),
        f"noise: length {length} (total variance {_value(noise['total_variance'])}){chosen}",
    ]
    if noise["axes"] != 1:
        lines.append(f"  on the flat axes, times {_value(noise['axes'])}")
    if runs := report.get("sweep"):
        lines.append(f"sweep: {len(runs)} runs, of which the above is the first")
        lines += [f"  {run['label']}" for run in runs]
    return "\n".join(lines)


def _section(name: str, table: dict[str, Any]) -> Iterator[str]:
    rest = {key: value for key, value in table.items() if key != "kind" and value not in ("", None)}
    if units := rest.pop("spread_units", None):
        rest["spread"] = f"{_value(rest.get('spread'))} {units}"
    yield f"{name}: {table['kind']}"
    width = max(map(len, rest), default=0)
    for key, value in rest.items():
        label = "kept" if key == "count" else key.replace("_", " ")
        yield f"  {label:<{width}}  {_value(value, digits=6)}"


def describe_differences(sections: dict[str, dict[str, tuple[Any, Any]]]) -> str:
    """What `rdsb diff` found."""
    lines = []
    for section, changes in sections.items():
        lines.append(f"{section}:")
        width = max(map(len, changes))
        for key, (a, b) in changes.items():
            shown = [_value(value, 6, None) for value in (a, b)]
            if shown[0] == shown[1]:  # Rounding has hidden the difference.
                shown = [repr(a), repr(b)]
            lines.append(f"  {key:<{width}}  {' → '.join(shown)}")
    return "\n".join(lines) or "No differences."


def _value(value: Any, digits: int = 4, most: int | None = _LISTED) -> str:
    match value:
        case None:
            return "(not set)"
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.{digits}g}"
        case dict():
            pairs = (f"{key}: {_value(item, digits, most)}" for key, item in value.items())
            return ", ".join(pairs) or "none"
        case list():
            items = [_value(item, digits, most) for item in value[:most]]
            if len(items) < len(value):
                items.append(f"… {len(value)} in all")
            separator = "; " if value and isinstance(value[0], dict) else ", "
            return f"[{separator.join(items)}]"
    # A name from a file must not send control codes to the terminal.
    text = str(value)
    return text if text.isprintable() else ascii(text)
