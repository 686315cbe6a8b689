"""Sample a trained bridge both ways, and put it before every judge that its problem has."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from rdsb.evaluation.against_exact import ExactJudge
from rdsb.evaluation.ends import EndJudge
from rdsb.evaluation.gallery import Gallery
from rdsb.evaluation.held_out import HeldOutJudge, LogDensity, subsample
from rdsb.evaluation.verdict import verdict
from rdsb.ipf.exact import solve_exact
from rdsb.marginals.features import embed_rows
from rdsb.sde.bridge import Bridge, Paths

if TYPE_CHECKING:
    from rdsb.compiler.experiment import Experiment

_ITERATION_PATHS = 8_192
_REFERENCE_DRAWS = 131_072
_FRAMES, _PANELS = 21, 5
_GALLERY_PATHS, _MOVIE_PATHS, _GALLERY_DRAWS = 65_536, 2_000, 20_000


class _Sampled(NamedTuple):
    times: np.ndarray  # [5]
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

    def iteration(self, bridge: Bridge, iteration: int) -> dict[str, float]:
        """Quick errors. Every iteration gets the same noise, so that a change is the model's."""
        with self._experiment.context():
            sampled = self._sample(bridge, min(_ITERATION_PATHS, self._samples), bridge.steps)
            metrics = {**self._end_errors(sampled), **self._exact_errors(sampled)}
            if self._spec.evaluation.every_iteration and self._likelihood_judge:
                metrics |= self._likelihood_judge.nll(self._log_density(bridge))
        return metrics

    def final(self, bridge: Bridge) -> tuple[dict[str, Any], Gallery]:
        """All the metrics, with the verdict, and the samples that the figures show."""
        with self._experiment.context():
            sampled = self._sample(bridge, self._samples, bridge.steps)
            metrics: dict[str, Any] = {**self._end_errors(sampled), "samples": self._samples}
            if exact := self._exact_errors(sampled):
                metrics["exact"] = exact
            if self._likelihood_judge:
                metrics["likelihood"] = self._likelihood_judge.likelihood(self._log_density(bridge))
            if bridge.few_steps:
                few = self._sample(bridge, self._samples, bridge.few_steps)
                errors = {**self._end_errors(few), **self._exact_errors(few)}
                metrics["few_step"] = {"steps": bridge.few_steps, **errors}
            gallery = self._gallery(sampled)
        judged = verdict(metrics, self._spec.ipf.method, self._experiment.manifold.dim)
        return {"verdict": judged, **metrics}, gallery

    @property
    def _samples(self) -> int:
        return int(self._spec.evaluation.samples)

    def _sample(self, bridge: Bridge, count: int, steps: int) -> _Sampled:
        sample = partial(bridge.sample, count, steps=steps, frames=min(_FRAMES, steps + 1))
        times, backward = sample(origin="prior", seed=self._seeds["backward"])
        even = np.linspace(0, times[-1], _PANELS)
        panels = np.abs(times - even[:, None]).argmin(1)
        movie, backward = Paths(times, backward[:_MOVIE_PATHS].copy()), backward[:, panels]
        forward = sample(origin="data", seed=self._seeds["forward"]).paths[:, panels]
        return _Sampled(times[panels], backward, forward, movie)

    def _end_errors(self, sampled: _Sampled) -> dict[str, float]:
        arrived = {
            "data": self._embed(sampled.backward[:, 0]),
            "prior": self._embed(sampled.forward[:, -1]),
        }
        metrics: dict[str, float] = {}
        for side, features in arrived.items():
            error = self._end_judges[side].error(features)
            metrics |= {f"{side}_error": error.value, f"{side}_noise_floor": error.noise_floor}
        if self._held_out:
            metrics["stray_share"] = self._held_out.stray_share(arrived["data"])
            metrics["stray_noise_floor"] = self._stray_noise_floor
        return metrics

    def _exact_errors(self, sampled: _Sampled) -> dict[str, float]:
        if self._exact is None:
            return {}
        return self._exact.errors(self._spent(sampled), (sampled.backward, sampled.forward))

    def _gallery(self, sampled: _Sampled) -> Gallery:
        exact = {}
        if self._exact is not None:
            grid = self._exact.solution.grid
            densities = np.stack([self._exact.density(float(s)) for s in self._spent(sampled)])
            exact = {
                "exact_points": grid.points,
                "exact_areas": grid.areas,
                "exact_density": densities,
            }
        return Gallery(
            times=sampled.times,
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
        rows, weights = dataset.train, dataset.weights[dataset.train]
        if np.ptp(weights) > 0:  # The picture shows the law that was learned.
            random = np.random.default_rng(self._seeds["rows"])
            rows = random.choice(rows, _GALLERY_DRAWS, p=weights / weights.sum())
        return dataset.points[subsample(rows, _GALLERY_DRAWS, self._seeds["rows"])]

    def _spent(self, sampled: _Sampled) -> np.ndarray:
        return self._experiment.process.clock.variance(sampled.times)

    def _embed(self, points: np.ndarray) -> np.ndarray:
        return embed_rows(self._experiment.manifold, points)

    def _log_density(self, bridge: Bridge) -> LogDensity:
        return partial(bridge.log_density, tolerance=self._spec.evaluation.tolerance)

    @cached_property
    def _draws(self) -> dict[str, np.ndarray]:
        laws = {"data": self._experiment.data, "prior": self._experiment.prior}
        return {
            side: law.draw(jax.random.key(self._seeds[side]), _REFERENCE_DRAWS)
            for side, law in laws.items()
        }

    @cached_property
    def _end_judges(self) -> dict[str, EndJudge]:
        return {side: EndJudge(self._embed(draws)) for side, draws in self._draws.items()}

    @cached_property
    def _exact(self) -> ExactJudge | None:
        experiment, process = self._experiment, self._experiment.process
        if not process.reference.is_brownian or self._spec.ipf.method == "score_matching":
            return None
        marginals = experiment.data, experiment.prior
        solution = solve_exact(experiment.manifold, *marginals, process.clock.total)
        return ExactJudge(solution) if solution else None

    @cached_property
    def _held_out(self) -> HeldOutJudge | None:
        dataset = self._experiment.datasets.get("data")
        if dataset is None or len(dataset.validation) + len(dataset.test) == 0:
            return None
        return HeldOutJudge(self._experiment.manifold, dataset, self._seeds["rows"])

    @property
    def _likelihood_judge(self) -> HeldOutJudge | None:
        return self._held_out if self._experiment.prior.has_density else None

    @cached_property
    def _stray_noise_floor(self) -> float:
        """The stray share of the data marginal itself, which its smoothing sets."""
        assert self._held_out is not None
        return self._held_out.stray_share(self._embed(self._draws["data"][:_GALLERY_PATHS]))
