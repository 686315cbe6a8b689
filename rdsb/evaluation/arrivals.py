"""Every check of the samples that arrive at one end of a bridge."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rdsb.evaluation.against_file import FileJudge
from rdsb.evaluation.axes import Axis, Standardiser
from rdsb.evaluation.counts import Error
from rdsb.evaluation.ends import EndJudge
from rdsb.evaluation.rows import Resampled

if TYPE_CHECKING:
    from rdsb.evaluation.strays import StrayJudge


def reference_sizes(axes: Sequence[Axis]) -> tuple[int, int]:
    """How many draws of a marginal to judge by, and how many points to stand for a file."""
    size = sum(len(axis.features) for axis in axes)
    draws = int(np.clip(2**23 // size, 20_480, 163_840))
    return draws, draws * 2 // 5


class ArrivalJudge:
    """Compares features with draws of the marginal and, if that is a file's, with its raw rows."""

    def __init__(
        self, axes: Sequence[Axis], draws: np.ndarray, file: Resampled | None, samples: int
    ) -> None:
        self._standardise = Standardiser(file.features if file else draws, axes)
        self._file = file and file._replace(features=self._standardise(file.features))
        self._guide, self._draws = np.split(self._standardise(draws), [len(draws) // 5])
        self._samples = samples
        self._marginal = self._judge_by(self._draws)

    def quick_errors(self, features: np.ndarray) -> dict[str, Error]:
        features = self._standardise(features)
        errors = self._marginal.errors(self._varying(features), thorough=False)
        if self._file:
            errors["stray_share"] = self._strays.errors(features)["stray_share"]
        return errors

    def errors(self, features: np.ndarray) -> dict[str, Error]:
        features = self._standardise(features)
        errors = self._marginal.errors(self._varying(features))
        if not self._file:
            return errors
        if not _all_pass(errors):
            # The smoothing is a means: samples that meet the rows themselves as closely are right.
            unsmoothed = self._unsmoothed.errors(self._varying(features))
            errors = unsmoothed if _all_pass(unsmoothed) else errors
        return errors | self._file_errors(features)

    @cached_property
    def smoothing_fits(self) -> bool:
        """Whether the marginal's own draws pass for the file's rows."""
        return not self._file or _all_pass(self._file_errors(self._draws[: self._samples]))

    @property
    def detail(self) -> float:
        """A length, in `embed`, that a sampler of this end must resolve."""
        spread = float(self._standardise.spreads.min())
        return spread * min(1.0, self._strays.radius) if self._file else spread

    def _file_errors(self, features: np.ndarray) -> dict[str, Error]:
        errors = {f"file_{name}": error for name, error in self._rows.errors(features).items()}
        return errors | self._strays.errors(features)

    def _varying(self, features: np.ndarray) -> np.ndarray:
        """The shape of the blur about a constant column is of no account."""
        varies = self._standardise.varies
        return features if varies.all() else features * varies

    def _judge_by(self, draws: np.ndarray) -> EndJudge:
        return EndJudge(self._varying(self._guide), self._varying(draws), self._samples)

    @cached_property
    def _unsmoothed(self) -> EndJudge:
        assert self._file
        return self._judge_by(self._file.features)

    @cached_property
    def _rows(self) -> FileJudge:
        assert self._file
        return FileJudge(self._file.features, self._file.draws, np.random.default_rng(0))

    @cached_property
    def _strays(self) -> StrayJudge:
        # SciPy's trees are slow to import, and only files need them.
        from rdsb.evaluation.strays import StrayJudge

        assert self._file
        return StrayJudge(self._file, self._standardise.axes, self._draws)


def _all_pass(errors: dict[str, Error]) -> bool:
    return all(error.passed for error in errors.values())
