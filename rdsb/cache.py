"""The folder of compiled programs and downloads, and the upkeep that JAX does not give it."""

import os
from contextlib import suppress
from pathlib import Path

COMPILED_BYTES = 2**30


def cache_folder() -> Path:
    """Where compiled programs and downloads are kept between runs."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("RDSB_CACHE_DIR") or user_cache_path("rdsb"))


def tidy_compiled(folder: Path, limit: int = COMPILED_BYTES) -> None:
    """Remove the torn programs, and the least recently used ones beyond `limit` bytes.

    JAX writes an entry in place and never replaces it, so a torn one would fail for ever. Its own
    size limit stops all writes to a cache that has one entry without a time file, as every cache
    begun without the limit has. To remove an entry that is in use costs only a compilation.
    """
    record, whole, total = folder / "whole.txt", set(), 0
    known: set[str] = set()
    with suppress(OSError, ValueError):
        known = set(record.read_text("ascii").splitlines())
    for path, status in _latest_first(folder):
        state = f"{path.name} {status.st_size} {status.st_mtime_ns}"
        with suppress(OSError):  # The cache may be read-only, or another process may tidy it.
            if total + status.st_size <= limit and (state in known or _is_whole(path, status)):
                whole.add(state)
                total += status.st_size
            else:
                path.unlink()
    if whole != known:
        with suppress(OSError, ValueError):
            record.write_text("\n".join(whole), "ascii")


def _latest_first(folder: Path) -> list[tuple[Path, os.stat_result]]:
    entries = []
    for path in folder.glob("*-cache"):
        with suppress(OSError):
            entries.append((path, path.stat()))
    return sorted(entries, key=lambda entry: -max(entry[1].st_atime, entry[1].st_mtime))


def _is_whole(path: Path, status: os.stat_result) -> bool:
    try:  # Only JAX knows which compression it uses here.
        from jax._src.compilation_cache import decompress_executable
    except ImportError:
        return True
    content = path.read_bytes()
    with suppress(OSError):  # This reading is no use of the program.
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    try:
        return bool(decompress_executable(content))
    except Exception:  # Each compression has an error of its own.
        return False
