"""Files named by address and checksum: a local copy if there is one, else a cached download."""

import errno
import glob
import hashlib
import os
import re
import time
from functools import partial
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote, urlsplit

from rdsb.cache import cache_folder
from rdsb.errors import InputError
from rdsb.marginals.files.sources import read_bytes
from rdsb.marginals.files.table import MAX_BYTES, require_at_most

_READ_TIMEOUT = 30.0
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)
_SECONDS_BEFORE_RETRIES = (0.5, 1.0, 2.0)


def _file_name(url: str) -> str:
    """The name under which RDSB_DATA_DIR holds the file at this address."""
    name = PurePosixPath(unquote(urlsplit(url).path)).name
    return re.sub(r'[\\:*?"<>|\x00-\x1f]', "_", name).strip(".")[-150:] or "data"


def require_checksum(path: Path, actual: str, expected: str) -> None:
    """Refuse a file that is not the one that the spec means."""
    if actual != expected:
        raise InputError(
            f"{path}: its sha256 is {actual}, but {expected} is expected. "
            "Replace the file, or correct `sha256` if this is the one you mean."
        )


def fetch(url: str, sha256: str, *, timeout: float = 4.0) -> Path:
    """The checked file on this disk. `timeout` is how many seconds to wait for a connection."""
    name, sha256 = _file_name(url), sha256.lower()
    data_folder = os.environ.get("RDSB_DATA_DIR")
    if data_folder and (local := _local_copy(Path(data_folder).expanduser(), name, sha256)):
        return local
    try:
        return _download(url, sha256, cache_folder() / "data" / sha256[:16] / name, timeout)
    except OSError as error:
        folder = data_folder or "a folder, and set RDSB_DATA_DIR to that folder"
        raise InputError(
            f"{url}: could not be downloaded ({_cause(error)}). "
            f"Get the file another way, name it {name} (or anything that ends so), "
            f"and put it in {folder}."
        ) from None
    except ValueError as error:
        raise InputError(f"{url}: {error} Check `url` and `sha256`.") from None


def _local_copy(folder: Path, name: str, sha256: str) -> Path | None:
    """Addresses often share a name, such as COLVAR, so a copy may have a prefix."""
    paths = sorted(path for path in folder.glob(f"*{glob.escape(name)}") if path.is_file())
    digests = {}
    for path in paths:
        digests[path.name] = hashlib.sha256(read_bytes(path)).hexdigest()
        if digests[path.name] == sha256:
            return path
    require_checksum(folder / name, digests.get(name, sha256), sha256)
    return None


def _download(url: str, sha256: str, target: Path, timeout: float) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    downloader: Any = partial(_receive_patiently, timeout=timeout)
    if os.environ.get("RDSB_OFFLINE") == "1" and urlsplit(url).hostname not in _THIS_MACHINE:
        downloader = _stay_offline  # pooch calls it only if the cache has no good copy
    pooch.retrieve(url, f"sha256:{sha256}", target.name, target.parent, downloader=downloader)
    return target


def _stay_offline(*_: object) -> None:
    raise OSError(errno.ENETDOWN, "set to 1", "RDSB_OFFLINE")


def _receive_patiently(url: str, path: str, _: object, *, timeout: float) -> None:
    for seconds in _SECONDS_BEFORE_RETRIES:
        try:
            return _receive(url, path, timeout)
        except OSError as error:
            if _status(error) not in _PASSING_FAULTS:
                raise
        time.sleep(seconds)
    return _receive(url, path, timeout)


def _receive(url: str, path: str, timeout: float) -> None:
    """Download, and stop as soon as the file is known to be too large."""
    import pooch

    def check_announced(response: Any, **_: object) -> None:
        require_at_most(int(response.headers.get("content-length", 0)), MAX_BYTES, "bytes", url)

    with open(path, "wb") as file:

        def write(chunk: bytes) -> None:
            require_at_most(file.tell() + len(chunk), MAX_BYTES, "bytes", url)
            file.write(chunk)

        downloader = pooch.HTTPDownloader(
            chunk_size=2**16, timeout=(timeout, _READ_TIMEOUT), hooks={"response": check_announced}
        )
        downloader(url, SimpleNamespace(write=write, flush=file.flush), None)


def _status(error: OSError) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _cause(error: OSError) -> str:
    if status := _status(error):
        return f"the server answered {status}"
    return f"{error.filename}: {error.strerror}" if error.filename else "no connection"
