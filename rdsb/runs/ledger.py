"""Which files of an output folder a reproduction wrote, and so may replace."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rdsb.errors import InputError
from rdsb.runs.atomic import publish, write_bytes, write_json, writing
from rdsb.runs.inputs import content_hash

REPORT = "report.html"
_OLD_STAMPS = ".layouts.json"
_OLD_REPORT_TITLE = "<title>Reproduction · rdsb</title>".encode()


class Ledger:
    """For each file: `sha256`, the contents that are rdsb's own, and a hash of its `inputs`."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self._path = out / ".rdsb-outputs.json"
        self._entries = _read(self._path)

    @classmethod
    @contextmanager
    def locked(cls, out: Path) -> Iterator["Ledger"]:
        """Reproductions that share a folder take turns, so that none forgets another's files."""
        from filelock import FileLock

        with writing(out):
            out.mkdir(parents=True, exist_ok=True)
            (lock := FileLock(out / ".rdsb-outputs.lock")).acquire()
        try:
            yield cls(out)
        finally:
            lock.release()

    def require_own(self, name: str) -> None:
        path = self.out / name
        if path.exists() and not (self._is_own(name) or self._predates_hashes(name)):
            cause = "was changed after rdsb wrote it" if name in self._entries else "is not rdsb's"
            raise InputError(
                f"{path} {cause}, and the reproduction would replace it. Move or delete it, or "
                "give another folder with --out."
            )

    def is_current(self, names: Sequence[str], inputs: str) -> bool:
        return all(self._is_own(name) and self._entries[name]["inputs"] == inputs for name in names)

    def publish(self, files: Sequence[Path], inputs: str | None = None) -> None:
        """Move finished files into the folder, under their own names."""
        for file in files:  # The user may have put one there while the runs trained.
            self.require_own(file.name)
        hashes = {file.name: content_hash(file) for file in files}
        # Until the renames are over, a kill may leave the old contents or the new.
        for name, new in hashes.items():
            old = content_hash(path) if (path := self.out / name).exists() else new
            if old != new and self._predates_hashes(name):
                write_bytes(self.out / ".replaced" / f"{old[:8]}-{name}", path.read_bytes())
            self._entries[name] = {"sha256": [old, new], "inputs": None}
        write_json(self._path, self._entries)
        for file in files:
            publish(file, self.out / file.name)
        self._entries |= {name: {"sha256": [new], "inputs": inputs} for name, new in hashes.items()}
        write_json(self._path, self._entries)

    def _is_own(self, name: str) -> bool:
        path, entry = self.out / name, self._entries.get(name)
        return entry is not None and path.is_file() and content_hash(path) in entry["sha256"]

    def _predates_hashes(self, name: str) -> bool:
        """rdsb 0.1 noted only names, so an edit cannot be told, and a copy is kept."""
        path = self.out / name
        if name in self._entries or not path.is_file():
            return False
        if name == REPORT:
            with path.open("rb") as file:
                return _OLD_REPORT_TITLE in file.read(1024)
        return any(name in stamp["files"] for stamp in _read(self.out / _OLD_STAMPS).values())


def _read(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):  # Without a record, no file is known to be rdsb's.
        return json.loads(path.read_bytes())
    return {}
