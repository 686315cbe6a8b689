"""The record of which experiment a run folder holds, and where it was trained."""

from dataclasses import dataclass
from typing import Any

from rdsb.runs.migration import FORMAT, in_format_2
from rdsb.runs.request import Request, changed_keys
from rdsb.spec.base import Table
from rdsb.spec.identity import training_hash

KIND = "rdsb run"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    kind: str = KIND
    format: int = FORMAT

    began_in_format: int = FORMAT
    """The format in whose keys `given` and the folder's spec.toml are written."""

    identity: str
    """The hash of the spec as given, of its data's contents, and of the parent if it has one."""

    resolved_identity: str
    """The hash of the folder's spec.toml and of the same data."""

    parent: str | None
    """The identity of the run that this one continues."""

    digests: dict[str, str]
    """The SHA-256 of each file marginal's file, by side."""

    choices: dict[str, str]
    """Why each "auto" was resolved as it was, by dotted key."""

    environments: list[dict[str, Any]]
    """Where training began, then each different set-up on which it was resumed."""

    evaluation: Table
    """The resolved `[evaluation]`, by which the metrics are measured. The hashes leave it out."""

    given: Table
    """The spec as it was hashed, before any "auto" was resolved."""

    @property
    def has_old_keys(self) -> bool:
        return self.began_in_format <= 2

    def comparable(self, request: Request) -> Table:
        """The request's hashed table, in the keys of `given`."""
        return in_format_2(request.table, request.spec) if self.has_old_keys else request.table

    def is_resolved_spec(self, request: Request) -> bool:
        """Whether the request trains what the folder's spec.toml says."""
        same = training_hash(self.comparable(request)) == self.resolved_identity
        return same and request.parent is None

    def differences(self, request: Request) -> list[str]:
        """What makes the request another experiment, in words; nothing if it is this one."""
        if self.is_resolved_spec(request):
            return []
        changed = changed_keys(self.given, self.comparable(request))
        return changed + ["the run that it continues"] * (self.parent != request.parent)
