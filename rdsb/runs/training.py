"""Taking a run from wherever it stands to its report: set up, train, evaluate, draw."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rdsb import runtime
from rdsb.errors import InputError, NumericalError
from rdsb.runs.atomic import replacing, write_json
from rdsb.runs.checkpoint import History, load_checkpoint, save_checkpoint
from rdsb.runs.continuation import continued_spec, continued_start
from rdsb.runs.environment import describe_environment
from rdsb.runs.folder import RunFolder, folders_holding
from rdsb.runs.footprint import require_memory_to_evaluate
from rdsb.runs.hosts import on_primary, together
from rdsb.runs.manifest import Manifest
from rdsb.runs.progress import Reporter
from rdsb.runs.request import Request, as_spec
from rdsb.runs.run import Run
from rdsb.runs.tensors import save_tensors
from rdsb.spec.identity import fingerprint
from rdsb.spec.load import spec_table
from rdsb.spec.models import Spec

if TYPE_CHECKING:
    from rdsb.compiler.experiment import Experiment
    from rdsb.evaluation.evaluator import Evaluator

DEFAULT_ROOT = Path("runs")


def train(
    spec: Spec | str | Path,
    out: str | Path | None = None,
    *,
    overrides: Sequence[str] = (),
    device: str | None = None,
    devices: int = 1,
    continue_from: str | Path | None = None,
    progress: bool = True,
) -> Run:
    """Train, evaluate and draw a spec into `out`, resuming or skipping what is there already.

    `out` is by default runs/<the file's stem>, or runs/<identity> for a `Spec`. `continue_from`
    names a finished run, which the new one takes on to the spec's greater `ipf.iterations`.
    """
    if out is None and not isinstance(spec, Spec):
        out = DEFAULT_ROOT / Path(spec).stem
    request = _request(spec, overrides, out)
    parent = None if continue_from is None else Run(continue_from)
    if parent is not None:
        request = replace(request, parent=parent.manifest.identity)
        continued_spec(request, parent)  # Refuses a wrong pairing before anything is loaded.
    folder = _folder_by_identity(request) if out is None else RunFolder(out)
    reporter = Reporter(progress and runtime.is_primary())
    Training(request, folder, reporter, device, devices, parent).complete()
    return Run(folder.path, device)


def _request(
    source: Spec | str | Path, overrides: Sequence[str], out: str | Path | None
) -> Request:
    if out is not None and not isinstance(source, Spec):
        folder = RunFolder(out)
        if Path(source).resolve() == folder.spec.resolve() and folder.is_run:
            spec = folder.read_spec(overrides)
            # A folder holds its own data, so it resumes where the data files are absent.
            if spec.marginals == folder.read_spec().marginals:
                return Request(spec, folder.read_manifest().digests)
    return Request.of(as_spec(source, overrides))


def _folder_by_identity(request: Request) -> RunFolder:
    fresh = RunFolder(DEFAULT_ROOT / request.identity[:12])
    return fresh if fresh.is_run else [*folders_holding(request, DEFAULT_ROOT, "", 12), fresh][0]


class Training:
    """One attempt to finish one run. Every stage may be the last that the process lives to see."""

    def __init__(
        self,
        request: Request,
        folder: RunFolder,
        reporter: Reporter,
        device: str | None = None,
        devices: int = 1,
        parent: Run | None = None,
    ) -> None:
        self._request, self._folder, self._reporter = request, folder, reporter
        self._device, self._devices, self._parent = device, devices, parent
        self._held = ExitStack()
        self._is_locked = False
        self._history = History()
        self._state: Any = None

    def complete(self) -> None:
        with self._held:
            on_primary(self._claim)
            try:
                if not self._folder.weights.exists():
                    self._train()
                on_primary(self._finish)
            except NumericalError as error:
                if not self._folder.checkpoint.exists():
                    raise
                raise NumericalError(
                    f"{error}\nThe last good state is kept in {self._folder.checkpoint}."
                ) from error

    def _claim(self) -> None:
        """A new folder is made only once its spec has compiled, so a refusal leaves nothing."""
        self._folder.require_room_for(self._request)
        if self._folder.is_finished_for(self._request):
            self._reporter.say(f"{self._folder.path} is finished already.")
        elif self._folder.is_run:
            self._lock()

    def _lock(self) -> None:
        self._held.enter_context(self._folder.locked())
        self._is_locked = True
        self._folder.require_room_for(self._request)

    @cached_property
    def _device_name(self) -> str:
        name = runtime.configure(self._device)
        self._reporter.say(f"device: {name}")
        return name

    @cached_property
    def _experiment(self) -> Experiment:
        _ = self._device_name
        from rdsb.compiler.experiment import compile_spec

        if self._folder.spec.exists():
            spec, datasets = self._folder.read_spec(), self._folder.read_datasets()
            if not self._folder.is_measured_as(self._request):
                spec = spec.model_copy(update={"evaluation": self._request.spec.evaluation})
        elif self._parent is not None:
            spec, datasets = continued_spec(self._request, self._parent), self._parent.datasets
        else:
            spec, datasets = self._request.spec, None
        require_memory_to_evaluate(spec)  # Compiling may take long, if it learns a smoothing.
        experiment = compile_spec(spec, datasets, devices=self._devices, say=self._reporter.say)
        require_memory_to_evaluate(experiment.spec)
        return experiment

    @cached_property
    def _evaluator(self) -> Evaluator:
        from rdsb.evaluation.evaluator import Evaluator

        return Evaluator(self._experiment)

    def _train(self) -> None:
        started = time.perf_counter()
        together(self._load_state)
        trainer = self._experiment.trainer
        self._history.spend("setup", time.perf_counter() - started)
        first, steps = self._history.blocks, [block.steps for block in trainer.blocks]
        with self._experiment.context():
            on_primary(self._set_up)
            with self._reporter.steps(sum(steps[:first]), sum(steps)) as advance:
                for index in range(first, len(steps)):
                    if trainer.has_settled(self._state):
                        break
                    self._train_block(index, advance)
            on_primary(self._save_weights)

    def _load_state(self) -> None:
        folder, trainer = self._folder, self._experiment.trainer
        with self._experiment.context():
            if folder.spec.exists() and folder.checkpoint.exists():
                saved, self._history = load_checkpoint(folder)
                self._state = saved.like(trainer.initial_state())
                self._reporter.say(
                    f"resuming after block {self._history.blocks} of {len(trainer.blocks)}"
                )
            elif self._parent is not None:
                self._state, self._history = continued_start(self._experiment, self._parent)
            elif folder.spec.exists() and folder.read_manifest().parent is not None:
                raise InputError(
                    f"{folder.checkpoint} is missing, and this run continues another. Repeat the "
                    "command that began it, which names that run."
                )
            else:
                self._state = trainer.initial_state()

    def _set_up(self) -> None:
        folder, experiment = self._folder, self._experiment
        if not self._is_locked:
            self._lock()
            if folder.is_run:  # Another process made it while this one compiled.
                raise folder.busy()
        environment = describe_environment(self._device_name, self._devices)
        if folder.spec.exists():
            self._adopt_evaluation()
            manifest = folder.read_manifest()
            if environment != manifest.environments[-1]:
                environments = [*manifest.environments, environment]
                folder.write_manifest(replace(manifest, environments=environments))
        else:
            folder.write_manifest(manifest := self._new_manifest(environment))
            folder.write_datasets(experiment.datasets)
            if self._parent is not None:  # From here on it resumes without its parent.
                save_checkpoint(folder, self._state, self._history)
            folder.write_spec(experiment.spec, manifest)
        self._reporter.choices(manifest.choices, spec_table(experiment.spec))

    def _new_manifest(self, environment: dict[str, Any]) -> Manifest:
        request, experiment = self._request, self._experiment
        choices = experiment.choices
        if self._parent is not None:
            asked = {f"ipf.{key}" for key, value in request.spec.ipf if value != "auto"}
            choices = {
                key: reason
                for key, reason in self._parent.manifest.choices.items()
                if key not in asked
            }
        return Manifest(
            identity=request.identity,
            resolved_identity=fingerprint(experiment.spec, request.digests),
            parent=request.parent,
            digests=request.digests,
            choices=choices,
            environments=[environment],
            evaluation=spec_table(experiment.spec.evaluation),
            given=request.table,
        )

    def _adopt_evaluation(self) -> None:
        if not self._folder.is_measured_as(self._request):
            self._folder.change_evaluation(self._request, self._experiment.spec.evaluation)

    def _train_block(self, index: int, advance: Callable[[str, int], None]) -> None:
        trainer, history = self._experiment.trainer, self._history
        block = trainer.blocks[index]
        stage = f"iteration {block.iteration}, {block.stage}"
        with history.timing("training"):
            self._state, losses = trainer.advance(self._state, index, partial(advance, stage))
        history.blocks = index + 1
        history.losses.update(losses)
        if block.ends_iteration:
            on_primary(partial(self._evaluate_iteration, block.iteration))
        on_primary(partial(save_checkpoint, self._folder, self._state, history))

    def _evaluate_iteration(self, iteration: int) -> None:
        trainer, history = self._experiment.trainer, self._history
        with history.timing("monitoring"):
            weights = trainer.weights(self._state)
            bridge, twin = trainer.bridge(weights), trainer.twin(weights)
            metrics = self._evaluator.iteration(bridge, iteration, twin)
        history.iterations.append({"iteration": iteration, "loss": history.losses, **metrics})
        history.losses = {}
        self._reporter.iteration(history.iterations[-1])

    def _save_weights(self) -> None:
        # No timing goes in: equal runs have equal files.
        weights = self._experiment.trainer.weights(self._state)
        save_tensors(self._folder.weights, weights, {"iterations": self._history.iterations})

    def _finish(self) -> None:
        folder = self._folder
        run = Run(folder.path)
        if folder.is_finished_for(self._request):
            run.verify()  # A damaged run must not pass for a finished one.
        else:
            if not self._is_locked:  # Another process has changed it since it was claimed.
                self._lock()
            if not self._has_its_metrics():
                self._evaluate(run)
            self._adopt_evaluation()
            folder.checkpoint.unlink(missing_ok=True)
            self._draw(run := Run(folder.path))
        self._reporter.say(f"{run.metrics['verdict']['text']}\nreport: {folder.report}")

    def _has_its_metrics(self) -> bool:
        folder = self._folder
        return folder.is_evaluated and (
            folder.is_measured_as(self._request)
            or folder.measures_alike(self._experiment.spec.evaluation)
        )

    def _evaluate(self, run: Run) -> None:
        folder, trainer = self._folder, self._experiment.trainer
        if self._state is None and folder.checkpoint.exists():
            _, self._history = load_checkpoint(folder)
        elif self._state is None:
            self._history.seconds = _training_seconds(folder)
        self._reporter.say("evaluating")
        saved = run.read_weights()
        with self._experiment.context(), self._history.timing("evaluation"):
            # From the file, so that the metrics are those of what is kept.
            weights = saved.like(
                trainer.blank_weights() if self._state is None else trainer.weights(self._state)
            )
            final, gallery = self._evaluator.final(trainer.bridge(weights), trainer.twin(weights))
        # Until here, a run that was finished has lost nothing.
        for outdated in (folder.report, folder.metrics):
            outdated.unlink(missing_ok=True)
        self._adopt_evaluation()
        with replacing(folder.gallery) as scratch:
            gallery.save(scratch)
        record = {
            "method": run.spec.ipf.method,
            "choices": run.manifest.choices,
            "iterations": saved.notes["iterations"],
            "seconds": self._history.seconds,
        }
        write_json(folder.metrics, final | record)

    def _draw(self, run: Run) -> None:
        self._reporter.say("drawing")
        started = time.perf_counter()
        from rdsb.runs.drawing import draw_figures, draw_report, drawn_before

        figures = draw_figures(run, *drawn_before(run))
        run.metrics["seconds"]["figures"] = round(time.perf_counter() - started, 3)
        write_json(self._folder.metrics, run.metrics)
        draw_report(run, figures)


def _training_seconds(folder: RunFolder) -> dict[str, float]:
    """Once the checkpoint is gone, only the earlier metrics know how long the training took."""
    with suppress(InputError):
        seconds = folder.read_metrics().get("seconds", {})
        return {phase: spent for phase, spent in seconds.items() if phase != "evaluation"}
    return {}
