"""Folders for files that are still being written, and the removal of those that a kill left."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PARTIAL = ".partial-"
"""Starts the name of whatever is still being written."""

_PREFIX = f"{PARTIAL}rdsb-"
_NAMED_BY_PROCESS = re.compile(rf"{re.escape(PARTIAL)}(\d{{1,9}})-.+")  # By rdsb 0.1.
_QUIET_SECONDS = 60
_NO_LOCK = (OSError, NotImplementedError)  # Another process has it, or the file system has none.


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder under `parent`. Its lock, which ends with the process, says it is in use."""
    parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(parent)
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        with suppress(*_NO_LOCK):
            stack.enter_context(_locked(folder))
        (files := folder / "files").mkdir()
        yield files


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock

    with FileLock(folder / "lock", timeout=0):
        yield


def _remove_abandoned(parent: Path) -> None:
    for entry in parent.glob(f"{PARTIAL}*"):
        with suppress(*_NO_LOCK):
            if _is_abandoned(entry):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def _is_abandoned(entry: Path) -> bool:
    import psutil

    quiet = time.time() - entry.stat().st_mtime > _QUIET_SECONDS
    if named := _NAMED_BY_PROCESS.fullmatch(entry.name):  # Its writer may be on another host.
        return quiet and not psutil.pid_exists(int(named[1]))
    # Until `files` is there, the owner may be about to take the lock.
    if entry.name.startswith(_PREFIX) and (quiet or (entry / "files").exists()):
        with _locked(entry):
            return True
    return False
