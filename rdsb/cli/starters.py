"""The specs that `rdsb init` writes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import tomli_w

from rdsb.compiler.datasets import load_datasets
from rdsb.errors import InputError
from rdsb.marginals.files.charts import Geographic
from rdsb.marginals.files.columns import by_usual_names
from rdsb.marginals.files.headers import Column, Header
from rdsb.marginals.files.loading import recognise_header
from rdsb.marginals.files.recipe import Factor, Recipe
from rdsb.marginals.files.sources import open_source, read_bytes
from rdsb.spec.base import Table
from rdsb.spec.layers import Layer, combine, setting_layer
from rdsb.spec.load import build_spec
from rdsb.spec.marginals import SIDES
from rdsb.spec.reading import require_text

_HEAD = """\
# `rdsb check` shows what this spec means; `rdsb run` trains it.
# Every key that is left out has a default: `rdsb schema --markdown` lists them.
"""
_TAIL = """
# [ipf]
# method = "auto"          # or sinkhorn, markovian, implicit, mean_matching, score_matching

# [sweep]                  # one run for each value
# "seed" = [0, 1, 2]
"""
_FILE_HINTS = """\
# split = [0.8, 0.1, 0.1]  # train, validation, test
# where = { COLUMN = { min = 0 } }  # keep only some rows
"""
_NOISE_HINT = """
# [time]
# volatility = 0.3         # the noise g; by default it is chosen from the data
"""

FIRST = f"""{_HEAD}format = 1

[manifold]
kind = "sphere"            # or torus, euclidean, hyperbolic, so3, product
dim = 2

[marginals.data]           # the law at t = 0; for your own points: rdsb init SPEC --data FILE
kind = "spherical_harmonic"
degree = 4
order = 2

[marginals.prior]          # the law at t = 1; left out, it is uniform
kind = "spherical_harmonic"
degree = 6
order = 2

[time]
volatility = 0.3           # the noise g: less of it gives straighter paths
{_TAIL}"""

_GLOBE, _ROTATIONS = Factor("sphere", 2), Factor("so3", 3)
_RECOGNISED = (_GLOBE, _ROTATIONS, Factor("torus", 2), Factor("torus", 7))


def from_data(
    target: Path,
    files: Sequence[Path],
    columns: str | None,
    kind: str | None,
    overrides: Sequence[str],
) -> str:
    """A spec for the file `target`, whose marginals are `files`. They are read to prove it."""
    for argument in (*(str(file.absolute()) for file in files), columns or ""):
        require_text(argument, "init")
    chosen = [_column(name) for name in columns.split(",")] if columns else None
    factor, stated = _recognise(files[0], chosen, kind)
    folder = Path(os.path.realpath(target.parent))
    table: Table = {
        "format": 1,
        "manifold": {"kind": factor.kind} | ({} if factor == _ROTATIONS else {"dim": factor.dim}),
        "marginals": {
            side: {"kind": "file", "path": str(file.absolute()), **stated}
            for side, file in zip(SIDES, files, strict=False)
        },
    }
    layers = [Layer(str(target), folder, (), table), *map(setting_layer, overrides)]
    try:
        spec = build_spec(layers)
        load_datasets(spec)
    except InputError as error:
        raise InputError(
            f"{error}\nNothing was written. init takes any key as --set marginals.data.KEY=VALUE."
        ) from error
    table = combine(layers)
    for side, marginal in table["marginals"].items():
        if "path" in marginal:
            marginal["path"] = _path_from(folder, Path(getattr(spec.marginals, side).path))
    return _commented(table)


def _column(text: str) -> Column:
    return int(text) if text.strip().isdecimal() and len(text) < 10 else text.strip()


def _recognise(file: Path, columns: list[Column] | None, kind: str | None) -> tuple[Factor, Table]:
    """The manifold, and the keys that the marginal needs to be read as lying on it."""
    content = read_bytes(file)
    stated = {"columns": columns} if columns else {}
    for factor in _RECOGNISED:
        recipe = Recipe((factor,), columns=columns)
        header = open_source(content, str(file), partial(recognise_header, recipe), None).header
        positions = [header.find(column, "--columns") for column in columns or ()]
        if kind in (None, factor.kind) and _is_named_for(header, positions, recipe):
            return factor, stated
    # PLUMED marks its periodic columns, which are then known to be in radians.
    if kind is None and positions and all(header.units(p) == "radians" for p in positions):
        kind = "torus"
    if kind is None:
        raise InputError(
            f"{file}: the names of the columns do not show where the points lie. Give --columns "
            f"and --manifold, as in --columns NORTH,EAST --manifold sphere. {header.listing()}"
        )
    width = len(columns or header.names)
    if kind == "sphere" and width <= 2:
        roles = dict(zip(("latitude", "longitude"), columns or (), strict=False))
        return _GLOBE, {"columns": roles} if roles else {}
    return Factor(kind, {"sphere": width - 1, "so3": 3}.get(kind, width)), stated


def _is_named_for(header: Header, positions: list[int], recipe: Recipe) -> bool:
    """Whether the chosen columns, or else any, have the usual names on the recipe's manifold."""
    if positions:
        header = replace(header, names=tuple(header.names[position] for position in positions))
    choices = by_usual_names(header, recipe)
    if not choices or len(choices[0].positions) < len(positions):
        return False
    return recipe.factors != (_GLOBE,) or choices[0].chart is Geographic  # x, y, z may be flat.


def _path_from(folder: Path, file: Path) -> str:
    """Relative where the two share a folder, so that they can be moved together."""
    shared = any(parent.name and folder.is_relative_to(parent) for parent in file.parents)
    path = Path(os.path.relpath(file, folder) if shared else file).as_posix()
    return f"./{path}" if path.startswith("~") else path


def _commented(table: Table) -> str:
    marginals = table.pop("marginals")
    text = _HEAD + tomli_w.dumps(table)
    for side, moment in zip(SIDES, ("t = 0", "the horizon"), strict=True):
        if side in marginals:
            text += f"\n# The law at {moment}.\n"
            text += tomli_w.dumps({"marginals": {side: marginals[side]}})
            text += _FILE_HINTS if side == "data" else ""
    return text + _NOISE_HINT + _TAIL
