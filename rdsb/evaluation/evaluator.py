"""Sample a trained bridge both ways, and put it before every judge that its problem has."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from rdsb.evaluation.advice import Circumstances
from rdsb.evaluation.against_exact import ExactJudge
from rdsb.evaluation.arrivals import ArrivalJudge, reference_sizes
from rdsb.evaluation.axes import axes_of
from rdsb.evaluation.counts import Error
from rdsb.evaluation.gallery import Gallery
from rdsb.evaluation.held_out import HeldOutJudge, LogDensity, subsample
from rdsb.evaluation.rows import Resampled, resample
from rdsb.evaluation.verdict import Errors, few_step_verdict, verdict
from rdsb.ipf.exact import solve_exact
from rdsb.ipf.pairing import pairing_error
from rdsb.marginals.features import embed_rows
from rdsb.sde.bridge import Bridge, Paths

if TYPE_CHECKING:
    from rdsb.compiler.experiment import Experiment

_ITERATION_PATHS = 8_192
_FRAMES, _PANELS = 21, 5
_GALLERY_PATHS, _MOVIE_PATHS, _GALLERY_DRAWS = 65_536, 2_000, 20_000
_FLOAT32_DETAIL = 16 * np.finfo(np.float32).eps  # of a coordinate: a walk rounds at every step


class _Sampled(NamedTuple):
    times: np.ndarray  # [2, 5]: of the backward paths and of the forward ones
    backward: np.ndarray  # [N, 5, size]
    forward: np.ndarray
    movie: Paths


class Evaluator:
    """The metrics of one experiment. Each judge is built when first needed, and then kept."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._spec = experiment.spec
        # Streams of their own: a judge must not share its draws with what it judges.
        seeds = np.random.default_rng([self._spec.seed, *b"evaluation"]).integers(2**31, size=5)
        names = ("backward", "forward", "data", "prior", "rows")
        self._seeds = dict(zip(names, seeds.tolist(), strict=True))
        self._axes = axes_of(experiment.manifold)
        self._draw_count, self._row_count = reference_sizes(self._axes)

    def iteration(
        self, bridge: Bridge, iteration: int, scored: Bridge | None = None
    ) -> dict[str, float]:
        """Quick errors. Every iteration gets the same noise, so that a change is the model's."""
        with self._experiment.context():
            sampled = self._sample(bridge, min(_ITERATION_PATHS, self._samples), bridge.steps)
            metrics = _figures(self._end_errors(sampled, quick=True) | self._exact_errors(sampled))
            if self._spec.evaluation.every_iteration and not self.why_no_likelihood:
                metrics |= self._held_out.nll(self._log_density(scored or bridge))
        return metrics

    def final(self, bridge: Bridge, scored: Bridge | None = None) -> tuple[dict[str, Any], Gallery]:
        """All the metrics, with the verdict, and the samples that the figures show.

        The held-out likelihood is that of `scored`, if `bridge` has seen the held-out rows.
        """
        with self._experiment.context():
            sampled = self._sample(bridge, self._samples, bridge.steps)
            errors, unchecked = self._end_errors(sampled), []
            metrics: dict[str, Any] = {**_figures(errors), "samples": self._samples}
            if exact := self._exact_errors(sampled):
                errors |= exact
                metrics["exact"] = _figures(exact)
            else:
                unchecked.append("the marginals between the ends, for want of an exact bridge")
            if self._spec.ipf.method == "markovian":
                key = jax.random.key(self._seeds["rows"])
                pairing = {"pairing_error": Error(*pairing_error(bridge, key, self._samples))}
                errors, metrics = errors | pairing, metrics | _figures(pairing)
            gap: Error | str | None = self.why_no_likelihood
            if not gap:
                log_density = self._log_density(scored or bridge)
                metrics["likelihood"], gap = self._held_out.likelihood(log_density)
            if isinstance(gap, Error):
                errors["likelihood_gap"] = gap
            else:
                unchecked.append(f"the held-out likelihood, as {gap}")
            judged = verdict(errors, self._circumstances(bridge, errors), unchecked)
            if bridge.few_steps:
                metrics["few_step"], sentence = self._few_step(bridge, bridge.few_steps)
                judged["text"] += f" {sentence}"
            return {"verdict": judged, **metrics}, self._gallery(sampled)

    @property
    def why_no_likelihood(self) -> str | None:
        """The words after "as" in the verdict, or None if there is a held-out likelihood."""
        dataset = self._experiment.datasets.get("data")
        if dataset is None:
            return "the data are not a file"
        if len(dataset.validation) + len(dataset.test) == 0:
            return "no rows are held out"
        if self._spec.marginals.data.train_on == "all":  # type: ignore[union-attr]
            return "the model has learned the held-out rows too"
        return None if self._experiment.prior.has_density else "the prior has no density"

    @property
    def _samples(self) -> int:
        return int(self._spec.evaluation.samples)

    def _sample(self, bridge: Bridge, count: int, steps: int) -> _Sampled:
        sample = partial(bridge.sample, count, steps=steps, frames=min(_FRAMES, steps + 1))
        times, paths = sample(origin="prior", seed=self._seeds["backward"])
        movie, backward = Paths(times, paths[:_MOVIE_PATHS].copy()), _panels(Paths(times, paths))
        del paths  # Only one direction's frames are held at a time.
        forward = _panels(sample(origin="data", seed=self._seeds["forward"]))
        times = np.stack([backward.times, forward.times])
        return _Sampled(times, backward.paths, forward.paths, movie)

    def _few_step(self, bridge: Bridge, steps: int) -> tuple[dict[str, Any], str]:
        sampled = self._sample(bridge, self._samples, steps)
        errors = self._end_errors(sampled) | self._exact_errors(sampled)
        figures = _figures(errors)
        if self._spec.ipf.method == "score_matching":  # Only its backward steps are learned.
            errors = {key: error for key, error in errors.items() if not key.startswith("prior")}
        ok, sentence = few_step_verdict(errors, steps, bridge.steps)
        return {"steps": steps, "ok": ok, **figures}, sentence

    def _end_errors(self, sampled: _Sampled, quick: bool = False) -> dict[str, Error]:
        errors: dict[str, Error] = {}
        for side, points in (("data", sampled.backward[:, 0]), ("prior", sampled.forward[:, -1])):
            judge, features = self._end_judges[side], self._embed(points)
            found = judge.quick_errors(features) if quick else judge.errors(features)
            errors |= {f"{side}_{name}": error for name, error in found.items()}
        return {key.replace("data_stray", "stray"): error for key, error in errors.items()}

    def _exact_errors(self, sampled: _Sampled) -> dict[str, Error]:
        if self._exact is None:
            return {}
        return self._exact.errors(self._spent(sampled), (sampled.backward, sampled.forward))

    def _circumstances(self, bridge: Bridge, errors: Errors) -> Circumstances:
        process, judges = self._experiment.process, self._end_judges
        data, prior = (self._embed(draws[:4096]) for draws in self._draws.values())
        distance = math.sqrt(np.quantile(np.square(data - prior).sum(1), 0.9))
        unresolved = False
        if process.precision == "float32":
            for judge, law in zip(judges.values(), (process.data, process.prior), strict=True):
                size = np.median(np.abs(law.draw(jax.random.key(0), 256)).max(1))
                unresolved |= bool(min(judge.detail, law.finest) < _FLOAT32_DETAIL * size)
        failed = not all(error.passed for error in errors.values())
        return Circumstances(
            method=self._spec.ipf.method,
            steps=bridge.steps,
            noise=math.sqrt(process.clock.total) / distance if distance else 1.0,
            unresolved=unresolved,
            oversmoothed=[side for side in judges if failed and not judges[side].smoothing_fits],
        )

    def _gallery(self, sampled: _Sampled) -> Gallery:
        exact = {}
        if self._exact is not None:
            grid = self._exact.solution.grid
            densities = np.stack([self._exact.density(float(s)) for s in self._spent(sampled)[0]])
            exact = {
                "exact_points": grid.points,
                "exact_areas": grid.areas,
                "exact_density": densities,
            }
        return Gallery(
            times=sampled.times[0],
            backward=sampled.backward[:_GALLERY_PATHS],
            forward=sampled.forward[:_GALLERY_PATHS],
            movie_times=sampled.movie.times,
            movie=sampled.movie.paths,
            data=self._shown("data"),
            prior=self._shown("prior"),
            **exact,
        )

    def _shown(self, side: str) -> np.ndarray:
        dataset = self._experiment.datasets.get(side)
        if dataset is None:
            return self._draws[side][:_GALLERY_DRAWS]
        is_split = getattr(self._spec.marginals, side).train_on == "split"
        rows = dataset.train if is_split else np.arange(len(dataset.points))
        weights = dataset.weights[rows]
        if np.ptp(weights) > 0:  # The picture shows the law that was learned.
            random = np.random.default_rng(self._seeds["rows"])
            rows = random.choice(rows, _GALLERY_DRAWS, p=weights / weights.sum())
        return dataset.points[subsample(rows, _GALLERY_DRAWS, self._seeds["rows"])]

    def _spent(self, sampled: _Sampled) -> np.ndarray:
        return self._experiment.process.clock.variance(sampled.times)

    def _embed(self, points: np.ndarray) -> np.ndarray:
        process = self._experiment.process
        with jax.enable_x64():
            return embed_rows(process.manifold, process.scaling.inward(points))

    def _log_density(self, bridge: Bridge) -> LogDensity:
        return partial(bridge.log_density, tolerance=self._spec.evaluation.tolerance)

    @cached_property
    def _draws(self) -> dict[str, np.ndarray]:
        laws = {"data": self._experiment.data, "prior": self._experiment.prior}
        return {
            side: law.draw(jax.random.key(self._seeds[side]), self._draw_count)
            for side, law in laws.items()
        }

    @cached_property
    def _end_judges(self) -> dict[str, ArrivalJudge]:
        return {
            side: ArrivalJudge(self._axes, self._embed(draws), self._file(side), self._samples)
            for side, draws in self._draws.items()
        }

    def _file(self, side: str) -> Resampled | None:
        if (dataset := self._experiment.datasets.get(side)) is None:
            return None
        random = np.random.default_rng(self._seeds["rows"])
        rows = resample(dataset.weights, self._row_count, random)
        grouped = getattr(self._spec.marginals, side).split_by not in ("row", "location")
        held_out = ~np.isin(rows, dataset.train) if grouped else None
        return Resampled(self._embed(dataset.points[rows]), rows, len(dataset.points), held_out)

    @cached_property
    def _exact(self) -> ExactJudge | None:
        experiment, process = self._experiment, self._experiment.process
        if not process.reference.is_brownian or self._spec.ipf.method == "score_matching":
            return None
        marginals = experiment.data, experiment.prior
        solution = solve_exact(experiment.manifold, *marginals, process.clock.total)
        return ExactJudge(solution) if solution else None

    @cached_property
    def _held_out(self) -> HeldOutJudge:
        experiment = self._experiment
        return HeldOutJudge(experiment.manifold, experiment.datasets["data"], self._seeds["rows"])


def _panels(sampled: Paths) -> Paths:
    """The frames nearest to even times."""
    even = np.linspace(0, sampled.times[-1], _PANELS)
    frames = np.abs(sampled.times - even[:, None]).argmin(1)
    return Paths(sampled.times[frames], sampled.paths[:, frames])


def _figures(errors: Errors) -> dict[str, float]:
    """Each error under its key, and its floor: `data_noise_floor` for `data_error`."""
    figures = {}
    for key, error in errors.items():
        figures[key] = error.value
        if error.noise_floor or key.endswith("error"):
            floor = f"{key.rpartition('_')[0]}_noise_floor".removeprefix("marginal_")
            figures[floor] = error.noise_floor
    return figures
