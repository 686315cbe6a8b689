"""A spec compiled: its manifold, marginals, process and trainer, with every default chosen."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from rdsb import runtime
from rdsb.compiler.coordinates import choose_scaling
from rdsb.compiler.datasets import load_datasets
from rdsb.compiler.draft import Draft
from rdsb.compiler.files import FileSample, choose_file_defaults
from rdsb.compiler.learning import with_learned_smoothing
from rdsb.compiler.manifolds import build_manifold
from rdsb.compiler.marginals import build_formula
from rdsb.compiler.precision import choose_precision
from rdsb.compiler.process import build_process
from rdsb.compiler.scales import Scales
from rdsb.compiler.smoothing import build_file_marginal, fit_kernels
from rdsb.compiler.training import build_trainer
from rdsb.geometry.base import Manifold
from rdsb.geometry.scaling import Scaling
from rdsb.ipf.trainer import Trainer
from rdsb.marginals.base import Marginal
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.scaled import InUserUnits
from rdsb.sde.process import Process
from rdsb.spec.marginals import SIDES
from rdsb.spec.models import Spec


@dataclass(frozen=True, eq=False)
class Experiment:
    """The process is in the model's coordinates; `data`, `prior` and bridges are in the user's."""

    spec: Spec  # resolved: compiling it again chooses nothing
    choices: dict[str, str]  # why each "auto" became what it did
    datasets: dict[str, Dataset]
    process: Process
    trainer: Trainer

    @property
    def manifold(self) -> Manifold:
        return self.process.manifold

    @property
    def data(self) -> Marginal:
        return InUserUnits.of(self.process.data, self.process.scaling)

    @property
    def prior(self) -> Marginal:
        return InUserUnits.of(self.process.prior, self.process.scaling)

    def context(self) -> AbstractContextManager[None]:
        """The spec's precision. Hold it around all JAX work on this experiment."""
        return runtime.precision(self.spec.precision)


def compile_spec(
    spec: Spec,
    datasets: dict[str, Dataset] | None = None,
    *,
    devices: int = 1,
    say: Callable[[str], None] = lambda line: None,
    learn: bool = True,
) -> Experiment:
    """Read the spec's files, unless `datasets` holds them, and build everything that it names.

    `say` is told of any step that takes long. Without `learn`, jitter stands in for a learned
    smoothing, which is enough to find a spec's faults.
    """
    datasets = dict(load_datasets(spec) if datasets is None else datasets)
    draft = Draft(spec)
    with runtime.precision("float64"):
        manifold = build_manifold(spec.manifold)
        scaling = choose_scaling(draft, manifold, datasets)
        for side, dataset in datasets.items():
            choose_file_defaults(draft, side, manifold, dataset, scaling)
        draft.choose("precision", partial(choose_precision, draft, manifold, datasets, scaling))
    with runtime.precision(draft.spec.precision):
        unlearned = [s for s in datasets if learn and _must_learn(draft, s, datasets[s])]
        if unlearned:  # What cannot work is refused before the wait.
            _assemble(draft.copy(), datasets, scaling, devices)
        for side in unlearned:
            say(f"learning the density of {datasets[side].file}, to smooth it")
            table, manifold = draft.get(f"marginals.{side}"), build_manifold(spec.manifold)
            sample = FileSample(table, manifold, datasets[side], scaling)
            datasets[side] = with_learned_smoothing(sample, spec.seed)
        return _assemble(draft, datasets, scaling, devices)


def _must_learn(draft: Draft, side: str, dataset: Dataset) -> bool:
    return draft.get(f"marginals.{side}.smoothing") == "learned" and not dataset.learned


def _assemble(
    draft: Draft, datasets: dict[str, Dataset], scaling: Scaling, devices: int
) -> Experiment:
    spec, manifold = draft.spec, build_manifold(draft.spec.manifold)
    samples = {
        side: FileSample(draft.get(f"marginals.{side}"), manifold, dataset, scaling)
        for side, dataset in datasets.items()
    }

    def build(side: str) -> Marginal:
        if (sample := samples.get(side)) is None:
            return build_formula(draft.get(f"marginals.{side}"), manifold, scaling)
        if sample.table.smoothing == "auto":
            fitted = fit_kernels(sample, spec.seed, spec.precision)
            sample.table = sample.table.model_copy(update={"smoothing": fitted})
        return build_file_marginal(sample)

    laws = runtime.in_parallel(*(partial(build, side) for side in SIDES))
    for side, law in zip(SIDES, laws, strict=True):
        if side in samples and samples[side].table.smoothing != "none":
            key = f"marginals.{side}.smoothing"
            reasons = filter(None, [draft.choices.get(key), law.describe()])
            draft.set(key, samples[side].table.smoothing, ": ".join(reasons))
    twin = None
    if "data" in samples and samples["data"].table.train_on == "both":
        twin = partial(build_file_marginal, samples["data"], split_only=True)
    scales = Scales(*laws)
    process = build_process(draft, scales, scaling)
    trainer = build_trainer(draft, process, scales, twin, devices)
    count = 2**18 if runtime.on_accelerator() else 2**15
    draft.default("evaluation.samples", count, "a few seconds of sampling on this device")
    return Experiment(draft.spec, draft.choices, datasets, process, trainer)
