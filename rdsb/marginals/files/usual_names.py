"""The names that files usually give to coordinates, and those that rdsb gives where none exist."""

import re
from collections.abc import Sequence

from rdsb.marginals.files.charts import Angles, Chart, Geographic, Hyperboloid
from rdsb.marginals.files.headers import stem, words
from rdsb.marginals.files.rotations import EulerAngles, Quaternion, RotationMatrix, RotationVector

_LATITUDE = re.compile(
    r"(?:decimal|gps|geo|y)?(?:lat|latitude|latitud|latitudine|breite|breitengrad|широта|纬度|緯度)"
    r"(?:dd|deg|degrees|dec|decimal|n|north|wgs84)?"
)
_LONGITUDE = re.compile(
    r"(?:decimal|gps|geo|x)?"
    r"(?:lon|long|lng|longitude|longitud|longitudine|l(?:ae|ä|xe4)nge(?:ngrad)?|долгота|经度|経度)"
    r"(?:dd|deg|degrees|dec|decimal|e|east|wgs84)?"
)
_TORSIONS = {
    2: ["phi", "psi"],
    7: ["alpha", "beta", "gamma", "delta", "epsilon", "zeta", "chi"],
}
_GREEK = dict(zip("φψαβγδεζχ", _TORSIONS[2] + _TORSIONS[7], strict=True))
AIRCRAFT_AXES = {"X": "roll", "Y": "pitch", "Z": "yaw"}


def default_names(chart: type[Chart], width: int) -> list[str]:
    """The names that output has where the input had none."""
    fixed: dict[type[Chart], list[str]] = {
        Geographic: ["latitude", "longitude"],
        Quaternion: ["qw", "qx", "qy", "qz"],
        RotationVector: ["rx", "ry", "rz"],
        RotationMatrix: [f"r{i}{j}" for i in "123" for j in "123"],
        Hyperboloid: [f"x{i}" for i in range(width)],
    }
    if chart in fixed:
        return fixed[chart]
    if chart in (Angles, EulerAngles):
        return [f"angle{i + 1}" for i in range(width)]
    return list("xyz"[:width]) if width <= 3 else [f"x{i + 1}" for i in range(width)]


def find_usual(names: Sequence[str], chart: type[Chart], width: int, axes: str) -> list[int] | None:
    """The positions of a chart's columns, in its own order, if names leave no doubt of them."""
    if chart is Geographic:
        return _geographic(names)
    stems = [_GREEK.get(stem(name), stem(name)) for name in names]
    if chart is Quaternion:
        present = set(stems)
        scalars = [name for name in present if name.endswith("w")]
        spellings = [[name[:-1] + axis for axis in "wxyz"] for name in scalars]
        complete = [spelling for spelling in spellings if set(spelling) <= present]
        return _positions(stems, complete[0]) if len(complete) == 1 else None
    found = (_positions(stems, spelling) for spelling in _spellings(chart, width, axes))
    return next(filter(None, found), None)


def _spellings(chart: type[Chart], width: int, axes: str) -> list[list[str]]:
    spellings = [default_names(chart, width)]
    if chart is Angles:
        spellings += [_TORSIONS[width]] if width in _TORSIONS else []
    elif chart is EulerAngles:
        spellings += [[AIRCRAFT_AXES[axis] for axis in axes[-3:]]]
    elif chart is RotationMatrix:
        spellings += [[c + i + j for i in n for j in n] for c in "rm" for n in ("012", "123")]
    elif spellings[0][0] == "x":
        prefixes = ("t", "p", "pos", "position", "translation")
        spellings += [[prefix + axis for axis in spellings[0]] for prefix in prefixes]
    return spellings


def _positions(stems: list[str], spelling: list[str]) -> list[int] | None:
    if len(set(spelling)) == len(spelling) and all(stems.count(name) == 1 for name in spelling):
        return [stems.index(name) for name in spelling]
    return None


def _geographic(names: Sequence[str]) -> list[int] | None:
    """Try the full words, then their short forms, then names that end in one, as pickup_lat."""
    stems = [stem(name) for name in names]
    if exact := _positions(stems, ["latitude", "longitude"]):
        return exact
    for texts in (stems, ["".join(words(name)[-1:]) for name in names]):
        latitudes = [i for i, text in enumerate(texts) if _LATITUDE.fullmatch(text)]
        longitudes = [i for i, text in enumerate(texts) if _LONGITUDE.fullmatch(text)]
        if len(latitudes) == len(longitudes) == 1:
            return latitudes + longitudes
    return None
