"""A trained bridge: paths in either direction and log densities, in chunks of one shape."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from rdsb import runtime
from rdsb.errors import InputError, NumericalError
from rdsb.networks.drift import Field, UserDrift
from rdsb.networks.transition import Transition
from rdsb.sde.clock import Direction, frame_nodes
from rdsb.sde.likelihood import Flow, carry_to_prior
from rdsb.sde.origin import Origin, choose_origin
from rdsb.sde.process import Process, SolverName
from rdsb.sde.simulate import simulate
from rdsb.sde.terms import TotalDrift

MAX_STEPS = 100_000
UNIFORM_SHARE = 1e-3
START_DRAWS = 65_536  # starting points are drawn this many at a time


class Paths(NamedTuple):
    times: np.ndarray  # [frames], rising from 0 to the horizon
    paths: np.ndarray  # [count, frames, size]


@dataclass(frozen=True, eq=False)
class Bridge:
    """A direction with no drift of its own follows the reference.

    Points are in the user's coordinates, except in `fields`, `total_drift` and `walk`.
    """

    process: Process
    fields: Mapping[Direction, Field]
    transitions: Mapping[Direction, Transition] = field(default_factory=dict)
    few_steps: int | None = None
    tolerance: float = 1e-3
    few_steps_pass: bool = True  # if not, a request for that many steps gets the full number

    @property
    def steps(self) -> int:
        return self.process.steps

    @property
    def dtype(self) -> np.dtype:
        """Of sampled points. A far origin would round a float32 away."""
        return np.dtype(self.process.precision if self.process.scaling.is_identity else float)

    @property
    def drifts(self) -> Mapping[Direction, Field]:
        if self.process.scaling.is_identity:
            return self.fields
        return {d: UserDrift(drift, self.process.scaling) for d, drift in self.fields.items()}

    def steps_for(self, asked: int | None, solver: SolverName | None = None) -> int:
        """How many steps a request takes."""
        falls_back = asked == self.few_steps and solver is None and not self.few_steps_pass
        return self.steps if asked is None or falls_back else asked

    def total_drift(self, direction: Direction) -> TotalDrift:
        return TotalDrift(self.process.reference, self.fields.get(direction))

    def sample(self, count: int, *, frames: int = 2, **options: Any) -> Paths:
        """What `stream` gives, in one array."""
        shape = (count, frames, self.process.manifold.size)
        dtype = self.dtype
        times, chunks = self.stream(count, frames=frames, **options)
        runtime.require_memory(
            np.prod(shape, dtype=float) * dtype.itemsize,
            f"a sample of {count:,} paths with {frames} frames",
            "ask for fewer, or write them to a file with `rdsb sample`",
            devices=0,
        )
        paths, filled = np.empty(shape, dtype), 0
        for chunk in chunks:
            paths[filled : filled + len(chunk)] = chunk
            filled += len(chunk)
        return Paths(times, paths)

    def stream(
        self,
        count: int,
        *,
        origin: Origin | None = None,
        start: np.ndarray | None = None,
        steps: int | None = None,
        frames: int = 2,
        seed: int = 0,
        solver: SolverName | None = None,
    ) -> tuple[np.ndarray, Iterator[np.ndarray]]:
        """The frames' times, and chunks [n, frames, size] of paths from `origin` to the other end.

        The paths leave from `start` if it is given, and otherwise from draws of that marginal.
        """
        origin = choose_origin(origin, start is not None)
        steps, scaling = self.steps_for(steps, solver), self.process.scaling
        self._check_request(count, origin, start, steps, frames, seed)
        direction: Direction = "forward" if origin == "data" else "backward"
        solver = self._solver(solver, direction, steps)
        times = self.process.clock.times(steps, direction if solver == "learned" else None)
        nodes = frame_nodes(times, frames)
        order = 1 if direction == "forward" else -1
        walked = nodes if direction == "forward" else steps - nodes[::-1]
        start = None if start is None else scaling.inward(self._checked(start))
        chunks = self.walk(direction, jax.random.key(seed), count, steps, walked, solver, start)
        return times[nodes], (scaling.outward(chunk[:, ::order]) for chunk in chunks)

    def walk(
        self,
        direction: Direction,
        key: PRNGKeyArray,
        count: int,
        steps: int,
        nodes: np.ndarray,
        solver: SolverName,
        start: np.ndarray | None = None,
    ) -> Iterator[np.ndarray]:
        """Chunks of paths at `nodes`, which are counted in the order that they are walked."""
        process = self.process
        model = self.transitions[direction] if solver == "learned" else self.total_drift(direction)
        grid = process.clock.steps(steps, direction, learned=solver == "learned")
        size = _chunk_size(2048, len(nodes) * process.manifold.size)
        start_key, noise_key = jax.random.split(key)

        def solve(points: np.ndarray, chunk: int) -> np.ndarray:
            with runtime.precision(process.precision):
                padded, number = _pad(points, size), np.array(chunk)
                solved = simulate(
                    process.manifold, model, solver, grid, nodes, padded, noise_key, number
                )
            paths = np.asarray(solved)[: len(points)]
            if not np.isfinite(paths).all():
                raise NumericalError(
                    f"a {direction} path is not finite after {steps} steps: the drift has "
                    f"diverged. {process.overflow_advice}Use more time steps, or train with a "
                    "lower ipf.learning_rate"
                )
            return paths

        batches = self._draws(direction, start_key, count) if start is None else [start]
        chunks = (batch[i : i + size] for batch in batches for i in range(0, len(batch), size))
        return runtime.in_order(partial(solve, points, i) for i, points in enumerate(chunks))

    def _draws(self, direction: Direction, key: PRNGKeyArray, count: int) -> Iterator[np.ndarray]:
        for first in range(0, count, START_DRAWS):
            with runtime.precision(self.process.precision):
                batch_key = jax.random.fold_in(key, first // START_DRAWS)
                points = self.process.origin(direction).draw(
                    batch_key, min(START_DRAWS, count - first)
                )
            yield points

    def _solver(self, asked: SolverName | None, direction: Direction, steps: int) -> SolverName:
        trained = steps == self.few_steps and direction in self.transitions
        if asked is None:
            return "learned" if trained else self.process.solver
        if asked not in ("walk", "midpoint", "learned"):
            raise InputError(f"solver {asked!r} is not known: use walk, midpoint or learned")
        if asked == "learned" and not trained:
            raise InputError(
                f"this run has no {direction} steps trained for a grid of {steps}: train it with "
                f"few_step.steps = {steps}, or leave the solver out"
            )
        return asked

    def _check_request(
        self, count: int, origin: str, start: np.ndarray | None, steps: int, frames: int, seed: int
    ) -> None:
        if origin not in ("prior", "data"):
            raise InputError(f"origin {origin!r} is not known: use 'prior' or 'data'")
        if count < 1:
            raise InputError(f"cannot draw {count} samples: ask for 1 or more")
        if not 0 <= seed < 2**32:
            raise InputError(f"seed {seed} is out of range: use 0 to {2**32 - 1}")
        if not 1 <= steps <= MAX_STEPS:
            raise InputError(f"cannot take {steps} steps: use 1 to {MAX_STEPS:,}")
        if not 2 <= frames <= steps + 1:
            raise InputError(
                f"cannot keep {frames} frames of {steps} steps: use 2 to {steps + 1}, or more steps"
            )
        if start is not None and len(self._checked(start)) != count:
            raise InputError(f"{count} paths need as many starting points, not {len(start)}")

    def _checked(self, points: np.ndarray) -> np.ndarray:
        points, size = np.asarray(points, float), self.process.manifold.size
        if points.ndim != 2 or points.shape[1] != size or not np.isfinite(points).all():
            raise InputError(
                f"the points have shape {points.shape}: give finite numbers of shape (n, {size})"
            )
        return points

    def log_density(self, points: np.ndarray, tolerance: float | None = None) -> np.ndarray:
        """The model's log density at the data's end, in nats against Riemannian volume."""
        process, clock, points = self.process, self.process.clock, self._checked(points)
        points = process.scaling.inward(points)
        tolerance = self.tolerance if tolerance is None else tolerance
        if not process.prior.has_density:
            raise InputError(
                'a likelihood needs a prior with a density: set marginals.prior.smoothing = "auto"'
            )
        variances = map(np.array, (clock.total, clock.floor("backward"), clock.floor("forward")))
        flow = Flow(
            process.manifold, self.fields.get("forward"), self.fields["backward"], *variances
        )
        size = _chunk_size(128, process.manifold.size)

        def solve(chunk: np.ndarray) -> np.ndarray:
            carried = carry_to_prior(flow, _pad(chunk, size), np.array(tolerance))
            ends, changes = (np.asarray(part)[: len(chunk)] for part in carried)
            if not np.isfinite(changes).all():
                raise NumericalError(
                    f"the likelihood ODE did not reach tolerance {tolerance:g}: loosen it, or "
                    'train with precision = "float64"'
                )
            return np.column_stack([ends, changes])

        with runtime.precision(process.precision):
            tasks = (partial(solve, points[i : i + size]) for i in range(0, len(points), size))
            solved = np.concatenate([np.empty((0, points.shape[1] + 1)), *runtime.in_order(tasks)])
            logs = self._prior_log_density(solved[:, :-1]) + solved[:, -1]
        return logs - process.scaling.log_volume

    def _prior_log_density(self, points: np.ndarray) -> np.ndarray:
        """With a uniform share: a learned flow ends a few points where a prior may be zero."""
        manifold, logs = self.process.manifold, self.process.prior.log_densities(points)
        if not manifold.compact:
            return logs
        uniform = np.log(UNIFORM_SHARE) - manifold.log_volume
        return np.logaddexp(logs + np.log1p(-UNIFORM_SHARE), uniform)


def _chunk_size(on_cpu: int, numbers_per_point: int) -> int:
    """What fits a core's cache or fills an accelerator, and keeps a chunk's output small."""
    size = 32 * on_cpu if runtime.on_accelerator() else on_cpu
    return max(1, min(size, 2**25 // numbers_per_point))


def _pad(points: np.ndarray, size: int) -> np.ndarray:
    """Repeat points up to the one shape that is compiled."""
    return np.resize(np.asarray(points, float), (size, points.shape[1]))
