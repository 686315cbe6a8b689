"""A spec compiled: its manifold, marginals, process and trainer, with every default chosen."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from rdsb import runtime
from rdsb.compiler.datasets import load_datasets
from rdsb.compiler.draft import Draft
from rdsb.compiler.learning import sides_to_learn, with_learned_smoothing
from rdsb.compiler.manifolds import build_manifold
from rdsb.compiler.marginals import build_marginal
from rdsb.compiler.process import build_process
from rdsb.compiler.scales import Scales
from rdsb.compiler.training import build_trainer
from rdsb.geometry.base import Manifold
from rdsb.ipf.trainer import Trainer
from rdsb.marginals.base import Marginal
from rdsb.marginals.files.dataset import Dataset
from rdsb.marginals.learned import Learned
from rdsb.marginals.points import Smoothed
from rdsb.sde.process import Process
from rdsb.spec.marginals import SIDES
from rdsb.spec.models import Spec


@dataclass(frozen=True, eq=False)
class Experiment:
    spec: Spec  # resolved: compiling it again chooses nothing
    choices: dict[str, str]  # why each notable "auto" became what it did
    datasets: dict[str, Dataset]
    process: Process
    trainer: Trainer

    @property
    def manifold(self) -> Manifold:
        return self.process.manifold

    @property
    def data(self) -> Marginal:
        return self.process.data

    @property
    def prior(self) -> Marginal:
        return self.process.prior

    def context(self) -> AbstractContextManager[None]:
        """The spec's precision. Hold it around all JAX work on this experiment."""
        return runtime.precision(self.spec.precision)


def compile_spec(
    spec: Spec,
    datasets: dict[str, Dataset] | None = None,
    *,
    devices: int = 1,
    say: Callable[[str], None] = lambda line: None,
) -> Experiment:
    """Read the spec's files, unless `datasets` holds them, and build everything that it names.

    `say` is told of any step that takes long.
    """
    datasets = dict(load_datasets(spec) if datasets is None else datasets)
    if sides := sides_to_learn(spec, datasets):
        assemble(spec, datasets, devices)  # What cannot work is refused before the wait.
    for side in sides:
        say(f"learning the density of {datasets[side].file}, to smooth it")
        datasets[side] = with_learned_smoothing(spec, datasets[side])
    return assemble(spec, datasets, devices)


def assemble(spec: Spec, datasets: dict[str, Dataset], devices: int = 1) -> Experiment:
    """`compile_spec` without learning a smoothing, which is enough to find a spec's faults."""
    draft = Draft(spec)
    with runtime.precision(spec.precision):
        manifold = build_manifold(spec.manifold)
        built = runtime.in_parallel(
            *(
                partial(
                    build_marginal,
                    getattr(spec.marginals, side),
                    manifold,
                    datasets.get(side),
                    spec.seed,
                )
                for side in SIDES
            )
        )
        for side, (marginal, table) in zip(SIDES, built, strict=True):
            draft.set(f"marginals.{side}", table)
            if isinstance(marginal, Smoothed | Learned):
                draft.choices[f"marginals.{side}.smoothing"] = marginal.describe()
        scales = Scales(*(marginal for marginal, _ in built))
        process = build_process(draft, scales)
        trainer = build_trainer(draft, process, scales, datasets, devices)
    draft.default("evaluation.samples", 2**18 if runtime.on_accelerator() else 2**15)
    return Experiment(draft.spec, draft.choices, datasets, process, trainer)
