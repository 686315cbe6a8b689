"""The record of which experiment a run folder holds, and where it was trained."""

from dataclasses import dataclass
from typing import Any

from rdsb.runs.damage import FORMAT

KIND = "rdsb run"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    kind: str = KIND
    format: int = FORMAT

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

    given: dict[str, Any]
    """The spec as it was hashed, before any "auto" was resolved."""
