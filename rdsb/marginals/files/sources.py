"""Opening a file, whose format is told by its content and not by its name."""

import re
import stat
from pathlib import Path

from rdsb.errors import InputError
from rdsb.marginals.files.arrays import NPY_MAGIC, ZIP_MAGIC, Arrays
from rdsb.marginals.files.delimited import DelimitedText, open_text
from rdsb.marginals.files.geojson import MAX_GEOJSON_BYTES, GeoJson
from rdsb.marginals.files.table import MAX_BYTES, Recogniser, Source, require_at_most

_START = 4096
# Comments are not JSON, but the JSON parser gives the better message about them.
_JSON_START = re.compile(r'\s*(?:(?:/[/*]|```).*\n\s*)*(?:\[\s*)?\{\s*(?:["\'/}]|\w+:)')


def read_bytes(path: Path) -> bytes:
    """The whole of a regular file that is within the size limit."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: not a regular file. Name the data file itself.")
        require_at_most(status.st_size, MAX_BYTES, "bytes", str(path))
        return path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path}: cannot be read ({cause}). Check the path.") from None


def open_source(data: bytes, source: str, recognise: Recogniser, array: str | None) -> Source:
    """The reader for these bytes. `source` names them in messages."""
    if data.startswith((NPY_MAGIC, ZIP_MAGIC)):
        return Arrays(data, source, array)
    start = open_text(data).read(_START)
    if _JSON_START.match(start):
        require_at_most(len(data), MAX_GEOJSON_BYTES, "bytes of GeoJSON", source)
        return GeoJson(open_text(data).read(), source)
    if len(start) < _START and not start.strip():
        raise InputError(f"{source}: the file is empty. Export or download it again.")
    return DelimitedText(data, source, recognise)
