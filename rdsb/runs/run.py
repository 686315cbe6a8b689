"""A trained run, read from its folder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rdsb import runtime
from rdsb.errors import InputError
from rdsb.runs.damage import reading
from rdsb.runs.folder import RunFolder
from rdsb.runs.migration import few_steps_pass
from rdsb.runs.tensors import Tensors, load_tensors
from rdsb.sde.origin import Origin

if TYPE_CHECKING:
    from rdsb.compiler.experiment import Experiment
    from rdsb.evaluation.gallery import Gallery
    from rdsb.marginals.files.dataset import Dataset
    from rdsb.sde.bridge import Bridge, Paths
    from rdsb.sde.process import SolverName

DEFAULT_FRAMES = 5


class Run:
    """A run's spec, metrics and model. Each is read when first used; only the model needs JAX."""

    def __init__(self, path: str | Path, device: str | None = None) -> None:
        self.folder = RunFolder(path)
        self.path = self.folder.path
        self.manifest = self.folder.read_manifest()
        if not self.folder.weights.exists():
            raise InputError(
                f"{self.path} has no {self.folder.weights.name}: its training has not finished. "
                "Repeat the `rdsb run` command that began it, and it resumes."
            )
        self.spec = self.folder.read_spec()
        self._device = device

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return self.folder.read_metrics()

    @property
    def shortfall(self) -> str | None:
        """The verdict, if it has failed and the spec requires it to pass."""
        verdict = self.metrics["verdict"]
        return verdict["text"] if self.spec.evaluation.required and not verdict["ok"] else None

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        """The points and splits of the file marginals, by side."""
        return self.folder.read_datasets()

    @cached_property
    def experiment(self) -> Experiment:
        runtime.configure(self._device)
        from rdsb.compiler.experiment import compile_spec

        return compile_spec(self.spec, self.datasets)

    @cached_property
    def bridge(self) -> Bridge:
        saved, trainer = self.read_weights(), self.experiment.trainer
        with self.experiment.context():
            bridge = trainer.bridge(saved.like(trainer.blank_weights()))
        measured = self.folder.metrics.exists()
        return replace(bridge, few_steps_pass=not measured or few_steps_pass(self.metrics))

    def verify(self) -> None:
        """Raise if the weights or the metrics are damaged."""
        self.read_weights()
        self.folder.read_metrics()

    def read_weights(self) -> Tensors:
        return load_tensors(self.folder.weights)

    def read_gallery(self) -> Gallery:
        from rdsb.evaluation.gallery import Gallery

        with reading(self.folder.gallery, "Delete it and run the spec again to evaluate anew."):
            return Gallery.load(self.folder.gallery)

    def sample(
        self,
        count: int | None = None,
        *,
        origin: Origin | None = None,
        start: ArrayLike | None = None,
        steps: int | None = None,
        frames: int | None = None,
        seed: int = 0,
        solver: SolverName | None = None,
    ) -> Paths:
        """Paths from `origin`'s end: `count` of them, or one from each point of `start`.

        `origin` is by default the prior, and must be given with `start`.
        """
        points = None if start is None else np.asarray(start, dtype=np.float64)
        return self.bridge.sample(
            count_paths(count, points),
            origin=origin,
            start=points,
            steps=steps,
            frames=self.default_frames(steps) if frames is None else frames,
            seed=seed,
            solver=solver,
        )

    def default_frames(self, steps: int | None) -> int:
        return min(DEFAULT_FRAMES, (self.spec.time.steps if steps is None else steps) + 1)

    def log_density(self, points: ArrayLike, tolerance: float | None = None) -> np.ndarray:
        """The learned data density at each point, in nats against the manifold's measure."""
        if tolerance is not None and not 0 < tolerance < 1:
            raise InputError(f"The tolerance must lie between 0 and 1, as 1e-4 does: {tolerance}.")
        return self.bridge.log_density(np.asarray(points, dtype=np.float64), tolerance)

    def plot(self, formats: Sequence[str] = ("png",), animation: bool = False) -> list[Path]:
        """Redraw the figures and the report from the stored samples, and return their files."""
        from rdsb.runs.drawing import draw_figures, draw_report

        with self.folder.locked():
            figures = draw_figures(self, formats, animation)
            return [*figures, draw_report(self, figures)]


def load_run(path: str | Path, device: str | None = None) -> Run:
    """Open a run folder. `device` is where its model will run."""
    return Run(path, device)


def count_paths(count: int | None, start: np.ndarray | None) -> int:
    """How many paths a request means, from its count or from its starting points."""
    if start is not None:
        if count not in (None, len(start)):
            raise InputError(
                f"There is one path for each of the {len(start):,} starting points, not "
                f"{count:,}. Leave the count (-n) out."
            )
        return len(start)
    if count is None or count < 1:
        raise InputError("Ask for 1 or more samples (-n), or give starting points (--start).")
    return count
