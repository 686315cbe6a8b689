"""A run folder: where its files lie, how far it has come, and who may write to it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rdsb.errors import InputError
from rdsb.runs.atomic import replacing, write_bytes, write_json, writing
from rdsb.runs.damage import reading, require_known_format
from rdsb.runs.manifest import KIND, Manifest
from rdsb.runs.request import Request, changed_keys
from rdsb.runs.scratch import PARTIAL
from rdsb.spec.identity import fingerprint
from rdsb.spec.load import dump_spec, load_spec
from rdsb.spec.models import Spec

if TYPE_CHECKING:
    from rdsb.marginals.files.dataset import Dataset

_ELSEWHERE = "Choose another folder with --out; nothing was changed."


class RunFolder:
    """Each stage of a run ends by renaming one file into place, so the files tell the stage."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.lock = self.path / ".lock"
        self.manifest = self.path / "manifest.json"  # Written first: it claims the folder.
        self.datasets = self.path / "datasets"
        self.spec = self.path / "spec.toml"  # Ends the set-up.
        self.checkpoint = self.path / "checkpoint.safetensors"
        self.weights = self.path / "weights.safetensors"  # Ends the training.
        self.gallery = self.path / "gallery.npz"
        self.metrics = self.path / "metrics.json"  # Ends the evaluation.
        self.figures = self.path / "figures"
        self.report = self.path / "report.html"  # Ends the run.

    @property
    def is_run(self) -> bool:
        if not self.manifest.is_file():
            return False
        with reading(self.manifest):
            document = json.loads(self.manifest.read_bytes())
        return isinstance(document, dict) and document.get("kind") == KIND

    @property
    def is_evaluated(self) -> bool:
        return self.weights.exists() and self.gallery.exists() and self.metrics.exists()

    @property
    def is_finished(self) -> bool:
        return self.is_evaluated and self.report.exists()

    def owns(self, path: Path) -> bool:
        """Whether `path` is one of the run's files, or lies in one of its folders."""
        target = path.resolve()
        parts = (part for part in vars(self).values() if part != self.path)
        return any(target.is_relative_to(part.resolve()) for part in parts)

    def require_room_for(self, request: Request) -> None:
        """Refuse a folder that holds anything but this experiment."""
        if not self.is_run:
            self._require_empty()
            return
        manifest = self.read_manifest()
        if request.identity not in (manifest.identity, manifest.resolved_identity):
            raise InputError(
                f"{self.path} holds a different experiment: {_what_differs(manifest, request)}. "
                f"{_ELSEWHERE}"
            )

    def _require_empty(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and a run needs a folder. {_ELSEWHERE}")
        for entry in sorted(self.path.iterdir()):
            if entry != self.lock and not entry.name.startswith(PARTIAL):
                raise InputError(
                    f"{self.path} is not a run folder, and holds other files such as "
                    f"{entry.name}. {_ELSEWHERE}"
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. The system holds the lock, and frees it when the process dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.lock, blocking=False)
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise self.busy() from None
        try:
            yield
        finally:
            lock.release()

    def busy(self) -> InputError:
        return InputError(
            f"Another process is writing {self.path}. Wait for it, or choose another --out."
        )

    def read_manifest(self) -> Manifest:
        if not self.is_run:
            raise InputError(
                f"{self.path} is not a run folder: it has no manifest.json of rdsb's. "
                "Give a folder that `rdsb run` wrote."
            )
        with reading(self.manifest):
            document = json.loads(self.manifest.read_bytes())
            require_known_format(self.manifest, document["format"])
            return Manifest(**document)

    def write_manifest(self, manifest: Manifest) -> None:
        write_json(self.manifest, asdict(manifest))

    def read_spec(self) -> Spec:
        manifest, spec = self.read_manifest(), load_spec(self.spec)
        if fingerprint(spec, manifest.digests) != manifest.resolved_identity:
            raise InputError(
                f"{self.spec} was edited, and no longer describes this run. Undo the edit; to run "
                "the edited spec, give it another folder with --out."
            )
        return spec

    def write_spec(self, spec: Spec) -> None:
        write_bytes(self.spec, dump_spec(spec).encode())

    def read_datasets(self) -> dict[str, Dataset]:
        datasets = {}
        for side in self.read_manifest().digests:
            from rdsb.marginals.files.dataset import Dataset

            with reading(path := self.datasets / f"{side}.npz"):
                datasets[side] = Dataset.load(path)
        return datasets

    def write_datasets(self, datasets: dict[str, Dataset]) -> None:
        for side, dataset in datasets.items():
            with replacing(self.datasets / f"{side}.npz") as scratch:
                dataset.save(scratch)

    def read_metrics(self) -> dict[str, Any]:
        with reading(self.metrics, "Delete it and run the spec again to evaluate anew."):
            metrics = json.loads(self.metrics.read_bytes())
            if "verdict" not in metrics:
                raise ValueError("it has no verdict")
            return metrics


def _what_differs(manifest: Manifest, request: Request) -> str:
    changed = changed_keys(manifest.given, request.table)
    if manifest.parent != request.parent:
        changed.append("the run that it continues")
    more = f" and {len(changed) - 5} more" if len(changed) > 5 else ""
    return f"it differs in {', '.join(changed[:5]) or 'its spec'}{more}"
