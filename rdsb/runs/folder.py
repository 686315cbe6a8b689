"""A run folder: where its files lie, how far it has come, and who may write to it."""

from __future__ import annotations

import glob
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from rdsb.errors import InputError
from rdsb.runs.atomic import replacing, write_bytes, write_json, writing
from rdsb.runs.damage import reading
from rdsb.runs.inputs import as_stored_in, remember_places
from rdsb.runs.manifest import KIND, Manifest
from rdsb.runs.migration import FORMAT, require_known_format, upgraded_manifest, with_legacy_values
from rdsb.runs.request import Request
from rdsb.runs.scratch import PARTIAL
from rdsb.spec.base import Table
from rdsb.spec.identity import addressless, training_hash
from rdsb.spec.load import load_table, spec_table
from rdsb.spec.models import EvaluationSpec, Spec
from rdsb.spec.reading import read_toml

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

    def is_finished_for(self, request: Request) -> bool:
        """For a request that is this folder's experiment."""
        with suppress(InputError):  # Whoever goes on to finish it reports the damage.
            return self.is_finished and self.is_measured_as(request)
        return False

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
        if changed := self.read_manifest().differences(request):
            more = f" and {len(changed) - 5} more" if len(changed) > 5 else ""
            raise InputError(
                f"{self.path} holds a different experiment: it differs in "
                f"{', '.join(changed[:5])}{more}. {_ELSEWHERE}"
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
            if document["format"] < FORMAT:
                stored = read_toml(self.spec) if self.spec.exists() else {}
                document = upgraded_manifest(document, addressless(stored, document["digests"]))
            return Manifest(**document)

    def write_manifest(self, manifest: Manifest) -> None:
        write_json(self.manifest, asdict(manifest))

    def read_spec(self, overrides: Sequence[str] = ()) -> Spec:
        manifest, table = self.read_manifest(), read_toml(self.spec)
        if training_hash(addressless(table, manifest.digests)) != manifest.resolved_identity:
            raise InputError(
                f"{self.spec} was edited, and no longer describes this run. Undo the edit; to run "
                "the edited spec, give it another folder with --out."
            )
        table = with_legacy_values(table) if manifest.has_old_keys else table
        return load_table(table, self.spec, overrides)

    def write_spec(self, spec: Spec, manifest: Manifest) -> None:
        remember_places(spec, manifest.digests)
        self._write_table(spec_table(as_stored_in(self.path, spec, manifest.digests)), manifest)

    def _write_table(self, table: Table, manifest: Manifest) -> None:
        reasons = [f"#   {key}: {reason}\n" for key, reason in manifest.choices.items()]
        heading = ["\n# These keys were chosen automatically:\n"] if reasons else []
        write_bytes(self.spec, "".join([tomli_w.dumps(table), *heading, *reasons]).encode())

    def is_measured_as(self, request: Request) -> bool:
        """Whether the manifest and spec.toml both have the request's `[evaluation]`."""
        manifest, stored = self.read_manifest(), self.read_spec().evaluation
        asked, resolved = request.table["evaluation"], manifest.evaluation
        return asked in (manifest.given["evaluation"], resolved) and spec_table(stored) == resolved

    def change_evaluation(self, request: Request, resolved: EvaluationSpec) -> None:
        """Adopt another `[evaluation]`. What it outdates goes first, so a kill leaves no mix."""
        manifest, evaluation = self.read_manifest(), spec_table(resolved)
        with writing(self.path):
            self.report.unlink(missing_ok=True)
            if not self.measures_alike(resolved):
                self.metrics.unlink(missing_ok=True)
        given = {**manifest.given, "evaluation": request.table["evaluation"]}
        self.write_manifest(replace(manifest, given=given, evaluation=evaluation))
        self._write_table(read_toml(self.spec) | {"evaluation": evaluation}, manifest)

    def measures_alike(self, resolved: EvaluationSpec) -> bool:
        """Whether it would give the metrics that the folder's own `[evaluation]` gives."""
        own = self.read_manifest().evaluation
        return spec_table(resolved) | {"required": own["required"]} == own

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


def folders_holding(request: Request, parent: Path, prefix: str, digits: int) -> list[RunFolder]:
    """The folders of this experiment that are named by a prefix and a hash, the finished first.

    The hash in a name is that of the day on which the run began, and may have changed since.
    """
    found = []
    for path in sorted(parent.glob(glob.escape(prefix) + "[0-9a-f]" * digits)):
        with suppress(InputError):  # It is no run, or a damaged one.
            if not (folder := RunFolder(path)).read_manifest().differences(request):
                found.append(folder)
    return sorted(found, key=lambda folder: not folder.is_finished_for(request))
