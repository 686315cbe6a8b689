"""Files named by address and checksum: a local copy if there is one, else a cached download."""

import errno
import glob
import hashlib
import os
import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from rdsb.errors import InputError
from rdsb.marginals.files.sources import read_bytes
from rdsb.marginals.files.table import MAX_BYTES, require_at_most
from rdsb.runtime import cache_folder

_READ_TIMEOUT = 30.0
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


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
    downloader = pooch.HTTPDownloader(
        progressbar=_SizeLimit(url), chunk_size=2**16, timeout=(timeout, _READ_TIMEOUT)
    )
    if os.environ.get("RDSB_OFFLINE") == "1" and urlsplit(url).hostname not in _THIS_MACHINE:
        downloader = _stay_offline  # pooch calls it only if the cache has no good copy
    pooch.retrieve(url, f"sha256:{sha256}", target.name, target.parent, downloader=downloader)
    return target


def _stay_offline(*_: object) -> None:
    raise OSError(errno.ENETDOWN, "set to 1", "RDSB_OFFLINE")


def _cause(error: OSError) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code}"
    return f"{error.filename}: {error.strerror}" if error.filename else "no connection"


class _SizeLimit:
    """Stands where pooch expects a progress bar, to stop a download that is too large."""

    def __init__(self, url: str) -> None:
        self.url, self.total, self.received = url, 0, 0

    def update(self, size: int) -> None:
        self.received += size
        require_at_most(max(self.total, self.received), MAX_BYTES, "bytes", self.url)

    def reset(self) -> None:
        self.received = 0

    close = reset
