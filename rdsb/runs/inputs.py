"""A spec's data files, known by their contents wherever they come to lie."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from rdsb.cache import cache_folder
from rdsb.errors import InputError
from rdsb.spec.files import FileMarginal
from rdsb.spec.marginals import SIDES
from rdsb.spec.models import Spec


def file_marginals(spec: Spec) -> Iterator[tuple[str, FileMarginal]]:
    for side in SIDES:
        if isinstance(marginal := getattr(spec.marginals, side), FileMarginal):
            yield side, marginal


def local_files(spec: Spec) -> dict[str, Path]:
    return {side: Path(source.path) for side, source in file_marginals(spec) if source.path}


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests_of(spec: Spec) -> dict[str, str]:
    """The hash of each file's contents, without parsing or downloading it."""
    digests = {side: str(source.sha256) for side, source in file_marginals(spec)}
    for side, path in local_files(spec).items():
        try:
            digests[side] = content_hash(path)
        except OSError as error:
            raise InputError(
                f"marginals.{side}.path: cannot read {path}: {error.strerror}. "
                "Give the data file's path, relative to the spec that names it, or with "
                f"--set marginals.{side}.path=FILE."
            ) from error
    return digests


def is_input(path: Path, files: Iterable[Path], digests: Collection[str]) -> bool:
    """Whether `path` is one of `files`, or holds what one of `digests` stands for."""
    if not path.is_file():
        return False
    if any(file.exists() and path.samefile(file) for file in files):
        return True
    return bool(digests) and content_hash(path) in digests


def with_files_found(spec: Spec) -> Spec:
    """With absolute paths, where a missing file with a `sha256` gives way to a known copy."""
    return _with_sources(
        spec, lambda _, source: {"path": str(_found(source))} if source.path else {}
    )


def with_files_of(spec: Spec, other: Spec) -> Spec:
    """With the addresses that `other` has for the same files."""
    sources, address = dict(file_marginals(other)), {"path", "url", "sha256"}
    return _with_sources(spec, lambda side, _: sources[side].model_dump(include=address))


def as_stored_in(folder: Path, spec: Spec, digests: Mapping[str, str]) -> Spec:
    """With paths that move with the project, and checksums that find the files from elsewhere."""

    def stored(side: str, source: FileMarginal) -> dict[str, str]:
        if source.path is None:
            return {}
        path = Path(source.path)
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            real = path.parent.resolve() / path.name
            path = Path(os.path.relpath(real, folder.resolve()))
        return {"path": path.as_posix(), "sha256": digests[side]}

    return _with_sources(spec, stored)


def remember_places(spec: Spec, digests: Mapping[str, str]) -> None:
    """Note in the cache where each file lies, for a copy of spec.toml that cannot reach it."""
    for side, path in local_files(spec).items():
        if path not in _places(digests[side]):
            with suppress(OSError):
                (record := _record(digests[side])).parent.mkdir(parents=True, exist_ok=True)
                with record.open("ab") as file:
                    file.write(os.fsencode(path) + b"\n")


def _found(source: FileMarginal) -> Path:
    path = Path(str(source.path)).absolute()
    if source.sha256 is not None and not path.exists():
        folders = filter(None, (os.environ.get("RDSB_DATA_DIR"), "."))
        nearby = (Path(folder, path.name).expanduser().absolute() for folder in folders)
        for place in (*nearby, *reversed(_places(source.sha256))):
            with suppress(OSError):
                if place.is_file() and content_hash(place) == source.sha256:
                    return place
    return path


def _record(digest: str) -> Path:
    return cache_folder() / "places" / digest


def _places(digest: str) -> list[Path]:
    with suppress(OSError):
        return [Path(os.fsdecode(line)) for line in _record(digest).read_bytes().splitlines()]
    return []


def _with_sources(spec: Spec, changes: Callable[[str, FileMarginal], dict[str, str]]) -> Spec:
    sources = {
        side: source.model_copy(update=changes(side, source))
        for side, source in file_marginals(spec)
    }
    return spec.model_copy(update={"marginals": spec.marginals.model_copy(update=sources)})
