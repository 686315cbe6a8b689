"""An experiment that someone asks for, and the identity that tells it from every other."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rdsb.errors import InputError
from rdsb.runs.inputs import digests_of, with_files_found
from rdsb.spec.base import Table
from rdsb.spec.identity import differences, fingerprint, identity
from rdsb.spec.load import load_spec
from rdsb.spec.models import Spec


@dataclass(frozen=True)
class Request:
    spec: Spec
    digests: dict[str, str]
    parent: str | None = None
    """The identity of the run to continue."""

    @classmethod
    def of(cls, spec: Spec) -> "Request":
        return cls(spec, digests_of(spec))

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
    if isinstance(source, Spec) and overrides:
        raise InputError("Overrides apply to a spec's file: pass its path, or load_spec them in.")
    # A spec built in Python may name its files from the working folder, and a run must not.
    return with_files_found(source if isinstance(source, Spec) else load_spec(source, overrides))


def changed_keys(before: Table, after: Table) -> list[str]:
    """Where two hashed specs train differently, in words for a message."""
    return [
        f"the contents of the file of {key.removesuffix('.sha256')}"
        if key.endswith(".sha256")
        else key
        for key, _, _ in differences(before, after)
        if not key.startswith("evaluation.")
    ]
