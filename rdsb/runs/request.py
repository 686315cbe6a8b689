"""An experiment that someone asks for, and the identity that tells it from every other."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rdsb.errors import InputError
from rdsb.spec.base import Table
from rdsb.spec.files import FileMarginal
from rdsb.spec.identity import differences, fingerprint, identity
from rdsb.spec.load import load_spec
from rdsb.spec.marginals import SIDES
from rdsb.spec.models import Spec


@dataclass(frozen=True)
class Request:
    spec: Spec
    digests: dict[str, str]
    parent: str | None = None
    """The identity of the run to continue."""

    @classmethod
    def of(cls, spec: Spec) -> "Request":
        return cls(spec, {side: _digest(side, source) for side, source in file_marginals(spec)})

    @property
    def table(self) -> Table:
        """The spec as it is hashed: with each file's checksum in place of its address."""
        return identity(self.spec, self.digests)

    @property
    def identity(self) -> str:
        own = fingerprint(self.spec, self.digests)
        if self.parent is None:
            return own
        return hashlib.sha256(f"{own} after {self.parent}".encode()).hexdigest()


def as_spec(source: Spec | str | Path, overrides: Sequence[str] = ()) -> Spec:
    if not isinstance(source, Spec):
        return load_spec(Path(source), overrides)
    if overrides:
        raise InputError("Overrides apply to a spec's file: pass its path, or load_spec them in.")
    # A spec built in Python may name its files from the working folder, and a run must not.
    absolute = {
        side: marginal.model_copy(update={"path": str(Path(marginal.path).absolute())})
        for side, marginal in file_marginals(source)
        if marginal.path is not None
    }
    return source.model_copy(update={"marginals": source.marginals.model_copy(update=absolute)})


def changed_keys(before: Table, after: Table) -> list[str]:
    """Where two hashed specs differ, in words for a message."""
    return [
        f"the contents of the file of {key.removesuffix('.sha256')}"
        if key.endswith(".sha256")
        else key
        for key, _, _ in differences(before, after)
    ]


def file_marginals(spec: Spec) -> Iterator[tuple[str, FileMarginal]]:
    for side in SIDES:
        if isinstance(marginal := getattr(spec.marginals, side), FileMarginal):
            yield side, marginal


def _digest(side: str, source: FileMarginal) -> str:
    """The hash of a file's contents, without parsing or downloading it."""
    if source.path is None:
        return str(source.sha256)
    try:
        with open(source.path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(
            f"marginals.{side}.path: cannot read {source.path}: {error.strerror}. "
            "Give the data file's path, relative to the spec that names it."
        ) from error
