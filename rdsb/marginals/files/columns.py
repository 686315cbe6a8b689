"""Choosing the columns that hold the points. An order is taken from names or from the spec."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, cast

from rdsb.errors import InputError
from rdsb.marginals.files.charts import (
    Angles,
    Cartesian,
    Chart,
    Geographic,
    Hyperboloid,
    Poincare,
    UnitVector,
)
from rdsb.marginals.files.convention import Convention
from rdsb.marginals.files.headers import Column, Header, stem
from rdsb.marginals.files.recipe import Factor, Group, Recipe
from rdsb.marginals.files.rotations import (
    ROTATION_CHARTS,
    EulerAngles,
    Quaternion,
    RotationMatrix,
)
from rdsb.marginals.files.usual_names import default_names, find_usual

_ROLES: dict[type[Chart], tuple[str, ...]] = {
    Geographic: ("latitude", "longitude"),
    Quaternion: ("w", "x", "y", "z"),
    UnitVector: ("x", "y", "z"),
    Cartesian: ("x", "y", "z"),
}
_ROTATION_WIDTHS: dict[type[Chart], int] = {Quaternion: 4, RotationMatrix: 9}
_BOOKKEEPING = ("id", "index", "frame", "step", "time", "timestamp", "weight", "logdensity")
_STATE_ROTATION = (
    'Set `rotation` to "wxyz" or "xyzw" (quaternions), "matrix" (row by row), "rotation_vector", '
    'or the frame and axes of Euler angles, such as "intrinsic ZYX".'
)


class Choice(NamedTuple):
    """One factor's chart, and the positions of its columns in the chart's own order."""

    chart: type[Chart]
    positions: list[int]
    axes: str = ""


class _Form(NamedTuple):
    chart: type[Chart]
    width: int


def _forms(factor: Factor, rotation: str | None) -> list[_Form]:
    """The ways in which a file can write this factor, the default first."""
    kind, dim = factor
    if kind == "sphere":
        return [_Form(Geographic, 2)] * (dim == 2) + [_Form(UnitVector, dim + 1)]
    if kind == "hyperbolic":
        return [_Form(Poincare, dim), _Form(Hyperboloid, dim + 1)]
    if kind == "so3":
        charts = (
            [ROTATION_CHARTS[rotation.split()[0]]] if rotation else [Quaternion, RotationMatrix]
        )
        return [_Form(chart, _ROTATION_WIDTHS.get(chart, 3)) for chart in charts]
    return [_Form(Angles if kind == "torus" else Cartesian, dim)]


def name_columns(header: Header, choices: Sequence[Choice]) -> list[tuple[str, ...]]:
    """Each choice's names: the file's own, else defaults that are numbered if factors share one."""
    defaults = [default_names(choice.chart, len(choice.positions)) for choice in choices]
    clash = len({name for names in defaults for name in names}) < sum(map(len, defaults))
    return [
        tuple(
            header.names[position] or (f"{name}_{number}" if clash else name)
            for position, name in zip(choice.positions, names, strict=True)
        )
        for number, (choice, names) in enumerate(zip(choices, defaults, strict=True), start=1)
    ]


def plain_convention(factors: Sequence[Factor]) -> Convention:
    """How points are written where no file sets an example."""
    forms = [_forms(factor, None)[0] for factor in factors]
    total = sum(form.width for form in forms)
    groups = _cut(list(range(total)), [form.width for form in forms])
    choices = [Choice(form.chart, group) for form, group in zip(forms, groups, strict=True)]
    names = name_columns(Header("", ("",) * total), choices)
    charts = (
        form.chart(own, form.chart.usual_units or "radians", (form.chart is Angles,) * form.width)
        for form, own in zip(forms, names, strict=True)
    )
    return Convention(tuple(charts), tuple(range(total)), total)


def positions_of(choices: Sequence[Choice]) -> list[int]:
    """The positions of all the coordinates, factor by factor."""
    return [position for choice in choices for position in choice.positions]


def stated_columns(recipe: Recipe) -> list[Column]:
    """Every column that the spec's `columns` mentions."""
    return [column for group in _groups(recipe) for column in _members(group)]


def by_usual_names(header: Header, recipe: Recipe) -> list[Choice] | None:
    """The columns that the header itself identifies."""
    choices, names, axes = [], list(header.names), recipe.rotation or ""
    for factor in recipe.factors:
        # A hyperboloid's x0, x1, ... include the names of a ball's x1, ...: look for it first.
        forms = _forms(factor, recipe.rotation)
        for form in reversed(forms) if factor.kind == "hyperbolic" else forms:
            if positions := find_usual(names, form.chart, form.width, axes):
                choices.append(Choice(form.chart, positions, axes * (form.chart is EulerAngles)))
                names = ["" if i in positions else name for i, name in enumerate(names)]
                break
        else:
            return None
    return choices


def by_width(header: Header, recipe: Recipe) -> list[Choice] | None:
    """All the columns, if there are just as many as a point needs."""
    named = [position for position, name in enumerate(header.names) if name]
    positions = named or list(range(len(header.names)))
    if any(stem(name) in _BOOKKEEPING for name in header.names):
        return None
    widths = _divide(len(positions), recipe)
    return _in_order(header, recipe, _cut(positions, widths)) if widths else None


def choose_columns(header: Header, recipe: Recipe) -> list[Choice]:
    """The columns that the spec states, or else those that the file leaves in no doubt."""
    if recipe.columns is None:
        choices = by_usual_names(header, recipe) or by_width(header, recipe)
        if choices is None:
            raise InputError(
                f"{header.source}: cannot tell which columns hold the points. "
                f"Set `columns`: {_needs(recipe)}. {header.listing()}"
            )
        return choices
    choices = _stated(header, recipe)
    positions = positions_of(choices)
    if len(set(positions)) < len(positions):
        raise InputError(f"{header.source}: `columns` names one column twice. Give each once.")
    return choices


def _groups(recipe: Recipe) -> list[Group]:
    columns = recipe.columns or []
    nested = isinstance(columns, list) and all(isinstance(c, list | dict) for c in columns)
    return cast(list[Group], columns if nested else [columns])


def _members(group: Group) -> list[Column]:
    return list(group.values()) if isinstance(group, dict) else group


def _stated(header: Header, recipe: Recipe) -> list[Choice]:
    groups = _groups(recipe)
    if len(groups) == 1 and isinstance(groups[0], list):
        widths = _divide(len(groups[0]), recipe)
        groups = list(_cut(groups[0], widths)) if widths else groups
    if len(groups) != len(recipe.factors):
        raise _misfit(header, recipe)
    return [
        _by_roles(header, recipe, factor, group)
        if isinstance(group, dict)
        else _by_list(header, recipe, factor, [header.find(c, "columns") for c in group])
        for factor, group in zip(recipe.factors, groups, strict=True)
    ]


def _in_order(header: Header, recipe: Recipe, groups: list[list[int]]) -> list[Choice]:
    pairs = zip(recipe.factors, groups, strict=True)
    return [_by_list(header, recipe, factor, positions) for factor, positions in pairs]


def _by_roles(header: Header, recipe: Recipe, factor: Factor, roles: dict[str, Column]) -> Choice:
    for chart, width in _forms(factor, recipe.rotation):
        expected = _ROLES.get(chart, ())[:width]
        if len(expected) == width and set(expected) == set(roles):
            return Choice(chart, [header.find(roles[role], f"columns.{role}") for role in expected])
    raise _misfit(header, recipe)


def _by_list(header: Header, recipe: Recipe, factor: Factor, positions: list[int]) -> Choice:
    """A plain list of columns, whose order must be known wherever a wrong one would go unseen."""
    forms = {width: chart for chart, width in _forms(factor, recipe.rotation)}
    chart, rotation = forms.get(len(positions)), recipe.rotation or ""
    names = [header.names[position] for position in positions]
    if chart is None:
        raise _misfit(header, recipe)
    order = list(range(len(positions)))
    if chart in (Geographic, Quaternion, RotationMatrix):
        order = _order(header.source, chart, names, rotation)
    if chart is EulerAngles and ("X", "yaw") in zip(rotation[-3:], map(stem, names), strict=True):
        raise InputError(
            f'{header.source}: with rotation = "{rotation}", yaw would turn about X. '
            "List `columns` in the order of the axes."
        )
    return Choice(chart, [positions[index] for index in order], rotation * (chart is EulerAngles))


def _order(source: str, chart: type[Chart], names: list[str], rotation: str) -> list[int]:
    """Where each of a chart's columns stands in a list."""
    named = find_usual(names, chart, len(names), "")
    if chart is Geographic:
        if named is None:
            first, second = (repr(name) if name else "POSITION" for name in names)
            raise InputError(
                f"{source}: nothing says which column is the latitude. Set columns = "
                f"{{ latitude = {first}, longitude = {second} }}, or the reverse "
                "(positions count from 0)."
            )
        return named
    stated = {"wxyz": [0, 1, 2, 3], "xyzw": [3, 0, 1, 2], "matrix": list(range(9))}.get(rotation)
    if named and stated and named != stated:
        raise InputError(
            f'{source}: rotation = "{rotation}" contradicts the names {", ".join(names)}. '
            "Remove `rotation`, or list the columns in that order."
        )
    order = named or stated
    if order is None:
        raise InputError(f"{source}: nothing says how the rotations are written. {_STATE_ROTATION}")
    return order


def _divide(total: int, recipe: Recipe) -> list[int] | None:
    """How many of `total` columns each factor takes, if there is just one way."""
    ways: dict[int, list[list[int]]] = {0: [[]]}
    for factor in recipe.factors:
        longer: dict[int, list[list[int]]] = {}
        for used, starts in ways.items():
            for _, width in _forms(factor, recipe.rotation):
                longer.setdefault(used + width, []).extend([*way, width] for way in starts[:2])
        ways = longer
    return ways[total][0] if len(ways.get(total, [])) == 1 else None


def _cut(items: list, widths: list[int]) -> list[list]:
    return [items[end - width : end] for width, end in zip(widths, accumulate(widths), strict=True)]


def _needs(recipe: Recipe) -> str:
    """What `columns` must hold on this manifold."""

    def wording(form: _Form) -> str:
        if form.chart is Geographic:
            return '{ latitude = "...", longitude = "..." }'
        what = form.chart((), axes=recipe.rotation or "").description.removesuffix(" in radians")
        return f"a list of {form.width} for {what}"

    needs = [" or ".join(map(wording, _forms(f, recipe.rotation))) for f in recipe.factors]
    return needs[0] if len(needs) == 1 else f"one entry for each factor ({'; '.join(needs)})"


def _misfit(header: Header, recipe: Recipe) -> InputError:
    unstated = not recipe.rotation and any(factor.kind == "so3" for factor in recipe.factors)
    return InputError(
        f"{header.source}: `columns` does not fit the manifold, which needs {_needs(recipe)}."
        + f" {_STATE_ROTATION}" * unstated
    )
