"""The specs that come with rdsb."""

import itertools
from pathlib import Path

import tomli_w

from rdsb.errors import InputError
from rdsb.spec.base import dotted
from rdsb.spec.layers import combine, file_layers
from rdsb.spec.layouts import is_layout
from rdsb.spec.sweep import split_sweep
from rdsb.spec.wording import closest


def shipped_folder() -> Path:
    """Inside the package when it came from a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "specs" if (package / "specs").is_dir() else package.parent / "specs"


def shipped_specs() -> dict[str, Path]:
    """Each shipped spec by its name, such as "earth/volcano"; `_*.toml` are only bases."""
    folder = shipped_folder()
    return {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for path in sorted(folder.rglob("*.toml"), key=lambda path: (path.parent, path.name))
        if not (path.name.startswith("_") or is_layout(path))
    }


def catalogue() -> str:
    """The names with their titles, and the folder that holds them."""
    specs = shipped_specs()
    width = max(map(len, specs), default=0)
    lines = [
        f"{name:<{width}}  {combine(file_layers(path)).get('title', '')}".rstrip()
        for name, path in specs.items()
    ]
    return "\n".join([*lines, "", f"These files are in {shipped_folder()}"])


def standalone_text(name: str) -> str:
    """A shipped spec as one file that needs no other, wherever it is put."""
    path = _find(name)
    text, layers = path.read_text(encoding="utf-8"), file_layers(path)
    if len(layers) == 1:
        return text
    layers, axes = split_sweep(layers)
    table = combine(layers)
    if axes:
        table["sweep"] = {dotted(axis.key): axis.value for axis in axes}
    comment = itertools.takewhile(lambda line: line.startswith("#"), text.splitlines(keepends=True))
    return "".join(comment) + tomli_w.dumps(table)


def _find(given: str) -> Path:
    specs = shipped_specs()
    name = given.removeprefix("specs/").removesuffix(".toml")
    matches = [name] if name in specs else [each for each in specs if each.endswith(f"/{name}")]
    if len(matches) == 1:
        return specs[matches[0]]
    guess = " or ".join(matches) or closest(name, specs)
    advice = f"did you mean {guess}?" if guess else "`rdsb init --list` shows their names"
    raise InputError(f"--from {given}: names no single shipped spec; {advice}")
