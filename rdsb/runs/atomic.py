"""Files that appear whole or not at all, whenever the process dies or the disk fills."""

import errno
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rdsb.errors import InputError, RdsbError
from rdsb.runs.scratch import scratch_folder

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EACCES)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into an error that names the fix."""
    try:
        yield
    except OSError as error:
        cause = f"{path}: cannot write: {error.strerror or error}."
        if error.errno is None or error.errno in _DISK_FAULTS:
            raise RdsbError(
                f"{cause} Free some space and run the same command: all finished work is kept."
            ) from error
        raise InputError(f"{cause} Choose another place with --out.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` once it is safely on disk."""
    with writing(path), scratch_folder(path.parent) as folder:
        yield folder / path.name
        publish(folder / path.name, path)


def publish(scratch: Path, path: Path) -> None:
    """Rename a finished file so that neither it nor its name is lost in a power cut."""
    _sync(scratch, os.O_RDWR)
    scratch.replace(path)
    if os.name == "posix":  # Elsewhere a folder cannot be opened.
        try:
            _sync(path.parent, os.O_RDONLY)
        except OSError as error:  # Some shared and virtual file systems cannot flush a folder.
            if error.errno not in _UNSUPPORTED:
                raise


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, document: Any) -> None:
    text = json.dumps(plain(document), indent=2, ensure_ascii=False, allow_nan=False)
    write_bytes(path, f"{text}\n".encode())


def plain(value: Any) -> Any:
    """A value in strict JSON's types: arrays as lists, and None for what is not finite."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
