"""NumPy's .npy and .npz files as tables. Pickled objects are never loaded."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from tokenize import TokenError

import numpy as np

from rdsb.errors import InputError
from rdsb.marginals.files.headers import Header
from rdsb.marginals.files.numbers import TEXT
from rdsb.marginals.files.table import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, Table, require_at_most

NPY_MAGIC = b"\x93NUMPY"
ZIP_MAGIC = b"PK\x03\x04"
_DAMAGED = (ValueError, OSError, EOFError, MemoryError, RuntimeError, SyntaxError, TypeError)


class Arrays:
    """One array with a row for each point, or several that each hold a named column."""

    def __init__(self, data: bytes, source: str, array: str | None) -> None:
        try:
            arrays = _load(data, source, array)
        except (*_DAMAGED, TokenError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"{source}: cannot be read as arrays of numbers ({error}). Save plain arrays with "
                "numpy.save or numpy.savez; pickled objects are never loaded."
            ) from None
        if len(arrays) > 1 and (
            any(values.ndim != 1 or values.dtype.names for values in arrays.values())
            or len({len(values) for values in arrays.values()}) > 1
        ):
            raise InputError(
                f"{source}: holds the arrays {', '.join(arrays)}. "
                'Say which has the points, with array = "NAME".'
            )
        columns = [pair for item in arrays.items() for pair in _columns(*item, source)]
        self._columns = [values for _, values in columns]
        self.header = Header(source, tuple(name for name, _ in columns))

    def read(self, columns: Sequence[int], coordinates: Sequence[int]) -> Table:
        """Read `columns`."""
        cells = {column: _cells(self._columns[column]) for column in columns}
        return Table(self.header, cells, np.arange(len(self._columns[0])) + 1, "row")


def _load(data: bytes, source: str, array: str | None) -> dict[str, np.ndarray]:
    if data.startswith(NPY_MAGIC):
        return {"": np.load(io.BytesIO(data), allow_pickle=False)}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        if not members or not all(name.endswith(".npy") for name in archive.namelist()):
            raise InputError(
                f"{source}: a spreadsheet or a zip archive, which is not read. "
                "Save the sheet as CSV, or unpack the archive."
            )
        if array is not None and array not in members:
            raise InputError(f"{source}: no array {array!r}. It holds {', '.join(members)}.")
        chosen = members if array is None else {array: members[array]}
        unpacked = sum(member.file_size for member in chosen.values())
        require_at_most(unpacked, MAX_BYTES, "bytes once unpacked", source)
        return {
            name: np.lib.format.read_array(archive.open(member), allow_pickle=False)
            for name, member in chosen.items()
        }


def _columns(name: str, values: np.ndarray, source: str) -> list[tuple[str, np.ndarray]]:
    if values.size == 0 or not (values.ndim in (1, 2) or values.shape[1:] == (3, 3)):
        raise InputError(
            f"{source}: the array has shape {values.shape}. Expected one row for each point: "
            "(rows, columns), or (rows, 3, 3) for rotation matrices."
        )
    require_at_most(len(values), MAX_ROWS, "rows", source)
    require_at_most(values.size // len(values), MAX_COLUMNS, "columns", source)
    if values.dtype.names:
        columns = [(field, values[field]) for field in values.dtype.names]
    elif values.ndim == 3:
        columns = [(f"r{i + 1}{j + 1}", values[:, i, j]) for i in range(3) for j in range(3)]
    else:
        columns = [(name, values)] if values.ndim == 1 else [("", column) for column in values.T]
    if any(column.ndim != 1 or column.dtype.kind not in "biufSUM" for _, column in columns):
        raise InputError(f"{source}: the array holds {values.dtype}. Save real numbers instead.")
    return columns


def _cells(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "iuf":
        return values
    if values.dtype.kind == "S":
        values = np.strings.decode(values, "utf-8", "backslashreplace")
    return values.astype(str).astype(TEXT)
