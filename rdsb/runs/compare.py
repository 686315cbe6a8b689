"""What differs between two specs or runs."""

from pathlib import Path
from typing import Any

from rdsb.runs.folder import RunFolder
from rdsb.runs.request import Request, as_spec
from rdsb.runs.run import Run
from rdsb.spec.identity import differences
from rdsb.spec.models import Spec

Subject = Spec | Run | str | Path
Changes = dict[str, tuple[Any, Any]]


def diff(a: Subject, b: Subject) -> dict[str, Changes]:
    """Each side's value of every dotted key that differs, by section; empty if nothing does.

    The sections are "spec" and, between runs, "environment" and "metrics". Data files are
    compared by their contents. Titles and timings are left out.
    """
    one, other = _open(a), _open(b)
    first, second = _sections(one, other), _sections(other, one)
    changes = {name: differences(first[name], second[name]) for name in first if name in second}
    return {name: {key: (x, y) for key, x, y in found} for name, found in changes.items() if found}


def _open(subject: Subject) -> Request | RunFolder:
    if isinstance(subject, Run):
        return subject.folder
    if not isinstance(subject, Spec) and Path(subject).is_dir():
        return RunFolder(subject)
    return Request.of(as_spec(subject))


def _sections(subject: Request | RunFolder, other: Request | RunFolder) -> dict[str, Any]:
    if isinstance(subject, Request):
        if isinstance(other, Request):
            return {"spec": subject.table}
        return {"spec": other.read_manifest().comparable(subject)}
    manifest = subject.read_manifest()
    # Against a spec that leaves choices open, the run's choices are no difference.
    if isinstance(other, Request) and not manifest.is_resolved_spec(other):
        spec = manifest.given
    else:
        resolved = Request(subject.read_spec(), manifest.digests)
        spec = manifest.comparable(resolved) if isinstance(other, Request) else resolved.table
    sections = {
        "spec": {**spec, "continues": manifest.parent},
        "environment": manifest.environments[-1],
    }
    if subject.metrics.exists():
        sections["metrics"] = subject.read_metrics() | {"seconds": None, "choices": None}
    return sections
