"""Everything that a reproduction will do, worked out and validated before any of it starts."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rdsb import runtime
from rdsb.errors import InputError, RdsbError
from rdsb.runs.folder import RunFolder, folders_holding
from rdsb.runs.footprint import require_memory_to_evaluate
from rdsb.runs.inputs import is_input, local_files
from rdsb.runs.ledger import REPORT, Ledger
from rdsb.runs.request import Request, as_spec
from rdsb.spec.identity import hash_table
from rdsb.spec.layouts import Layout, is_layout, load_layout
from rdsb.spec.load import load_sweep

MAX_FILES = 1_000
MAX_RUNS = 10_000


@dataclass(frozen=True)
class Job:
    """One experiment, however many specs name it."""

    name: str
    request: Request
    folder: RunFolder


@dataclass(frozen=True)
class Member:
    """One of the runs of a spec's file."""

    job: Job
    request: Request
    settings: dict[str, Any]


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    members: dict[Path, list[Member]] = field(default_factory=dict)
    layouts: dict[Path, Layout] = field(default_factory=dict)


@dataclass(frozen=True)
class _Wanted:
    source: Path
    name: str
    request: Request
    settings: dict[str, Any]

    @property
    def key(self) -> str:
        """Runs share a folder if they have the same weights and the same metrics."""
        table = self.request.table
        del table["evaluation"]["required"]
        return hash_table(table)


class _Mistakes:
    """Gathers errors, so that one call reports them all."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    @contextmanager
    def noted(self, place: object) -> Iterator[None]:
        try:
            yield
        except RdsbError as error:
            named = Path(str(place)).name in str(error)
            self._messages[str(error) if named else f"{place}: {error}"] = None

    def raise_any(self) -> None:
        if self._messages:
            raise InputError("\n".join([*self._messages, "Nothing was run."]))


def make_plan(paths: Sequence[Path], out: Path, overrides: Sequence[str]) -> Plan:
    plan, mistakes = Plan(), _Mistakes()
    specs: dict[Path, str] = {}
    for path, name in _find_files(paths).items():
        with mistakes.noted(path):
            if is_layout(path):
                plan.layouts[path] = load_layout(path)
            else:
                specs[path] = name
    for layout in plan.layouts.values():
        for path in layout.specs:
            specs.setdefault(path, path.stem)
    wanted: list[_Wanted] = []
    for path, name in specs.items():
        with mistakes.noted(path):
            wanted += _expand(path, name, overrides)
        if len(wanted) > MAX_RUNS:
            raise InputError(f"These specs make over {MAX_RUNS:,} runs. Reproduce them in parts.")
    _assign_jobs(plan, wanted, out)
    with mistakes.noted(out):
        _require_own_outputs(plan, out)
    ledger, requests = Ledger(out), [run.request for run in wanted]
    for name in [*(name for layout in plan.layouts.values() for name in layout.files), REPORT]:
        with mistakes.noted(name):
            _require_no_input(out / name, requests)
            ledger.require_own(name)
    for job in plan.jobs:
        with mistakes.noted(job.name):
            _validate(job)
    mistakes.raise_any()
    return plan


def _find_files(paths: Sequence[Path]) -> dict[Path, str]:
    """The TOML files at or under `paths`, each with the name that its runs take."""
    found: dict[Path, str] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Name specs, layouts or folders of them.")
        root = path if path.is_dir() else path.parent
        for file in _toml_files(path) if path.is_dir() else [path]:
            name = "-".join(file.relative_to(root).with_suffix("").parts)
            found.setdefault(file.resolve(), name)
            if len(found) > MAX_FILES:
                raise InputError(f"{path} holds over {MAX_FILES:,} TOML files. Name fewer.")
    if not found:
        raise InputError(f"No spec was found in {', '.join(map(str, paths))}. Name a .toml file.")
    return found


def _toml_files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        here = RunFolder(parent)
        if here.spec.exists() and here.is_run and here.path != folder:
            folders.clear()
            continue
        folders[:] = sorted(filter(_is_listed, folders))
        names = (name for name in sorted(files) if name.endswith(".toml") and _is_listed(name))
        yield from (Path(parent, name) for name in names)


def _is_listed(name: str) -> bool:
    """A leading _ marks a file that exists only to be extended."""
    return not name.startswith((".", "_")) and name != "pyproject.toml"


def _expand(path: Path, name: str, overrides: Sequence[str]) -> list[_Wanted]:
    wanted = []
    for variant in load_sweep(path, overrides):
        folder = f"{name}/{variant.label}" if variant.label else name
        wanted.append(_Wanted(path, folder, Request.of(as_spec(variant.spec)), variant.settings))
    return wanted


def _assign_jobs(plan: Plan, wanted: list[_Wanted], out: Path) -> None:
    groups: dict[str, list[_Wanted]] = {}
    keys = [run.key for run in wanted]
    for key, run in zip(keys, wanted, strict=True):
        groups.setdefault(key, []).append(run)
    jobs = {}
    for key, name in _folder_names({key: runs[0] for key, runs in groups.items()}, out).items():
        strictest = max(groups[key], key=lambda run: run.request.spec.evaluation.required)
        jobs[key] = Job(name, strictest.request, RunFolder(out / name))
    plan.jobs = list(jobs.values())
    for key, run in zip(keys, wanted, strict=True):
        plan.members.setdefault(run.source, []).append(Member(jobs[key], run.request, run.settings))


def _folder_names(runs: dict[str, _Wanted], out: Path) -> dict[str, str]:
    # A name may be taken by another run, or by a sweep's folder; some file systems ignore case.
    uses = Counter(run.name.casefold() for run in runs.values())
    uses.update({name.partition("/")[0] for name in uses if "/" in name})
    names = {
        key: run.name if uses[run.name.casefold()] == 1 else f"{run.name}-{key[:8]}"
        for key, run in runs.items()
    }
    for key, run in runs.items():
        if names[key] != run.name and not (out / names[key]).exists():
            folders = folders_holding(run.request, out, f"{run.name}-", 8)
            begun = (folder.path.relative_to(out).as_posix() for folder in folders)
            names[key] = next((name for name in begun if name not in names.values()), names[key])
    return names


def _require_no_input(output: Path, requests: list[Request]) -> None:
    files = {file for request in requests for file in local_files(request.spec).values()}
    digests = {digest for request in requests for digest in request.digests.values()}
    if is_input(output, files, digests):
        raise InputError(
            f"{output} is a data file of these specs, and an output of that name would replace "
            "it. Rename the table or figure, or give another folder with --out."
        )


def _require_own_outputs(plan: Plan, out: Path) -> None:
    if out.is_file() or RunFolder(out).is_run:
        raise InputError(f"{out} is a file or a single run. Give another folder with --out.")
    for job in plan.jobs:
        if RunFolder(sweep := job.folder.path.parent).is_run:
            raise InputError(f"{sweep} is a single run, and a sweep needs it. Give another --out.")
    owners: dict[str, Path] = {}
    for path, layout in plan.layouts.items():
        for output in [
            *(f"figures.{n}" for n in layout.figures),
            *(f"tables.{n}" for n in layout.tables),
        ]:
            if owners.setdefault(output, path) != path:
                raise InputError(f"{owners[output]} and {path} both declare {output}. Rename one.")


def _validate(job: Job) -> None:
    """Compiling reads the data and refuses what cannot work. A run that began has passed it."""
    job.folder.require_room_for(job.request)
    if job.folder.is_finished_for(job.request):
        return
    runtime.configure()
    require_memory_to_evaluate(job.request.spec)
    if not job.folder.spec.exists():
        from rdsb.compiler.experiment import compile_spec

        compile_spec(job.request.spec, learn=False)
