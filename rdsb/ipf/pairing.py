"""Whether a model pairs its ends as the bridge between them would.

Sinkhorn's algorithm pairs a batch of the model's own starts and ends afresh. Under the right
coupling, a path's own end is just one more draw from its row of that plan: it lies no farther from
the row's mean than such draws do, and two paths from one start lie to no common side of it.
"""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from rdsb import runtime
from rdsb.ipf.coupling import log_kernels
from rdsb.ipf.method import path_ends
from rdsb.ipf.scaling import solve_plan
from rdsb.marginals.features import embed_rows
from rdsb.sde.bridge import Bridge
from rdsb.sde.clock import DIRECTIONS, Direction
from rdsb.sde.process import Process

BATCH, BATCHES = 1024, 12
TOLERANCE = 0.01  # of the plan's mass; one that is nearly a permutation converges slowly
# What a settled pairing may miss in each of those two respects, as shares of the marginal's
# variance and of the variance given the start.
OF_VARIANCE, OF_SCATTER = np.array([0.005, 0.003]), np.array([0.05, 0.01])
STANDARD_ERRORS = 3.3  # that chance exceeds once in 2,000 times


class Mismatch(NamedTuple):
    """A squared distance between the model's ends and the plan's, over their variance."""

    value: float
    noise_floor: float
    limit: float


def pairing_error(bridge: Bridge, key: PRNGKeyArray, count: int = BATCH * BATCHES) -> Mismatch:
    """Of the worse direction, on at most about `count` paths of each."""
    size, batches = min(count, BATCH), int(np.clip(count // BATCH, 1, BATCHES))
    pairs = zip(DIRECTIONS, jax.random.split(key), strict=True)
    errors = [
        e for direction, key in pairs for e in _mismatches(bridge, direction, key, size, batches)
    ]
    return max(errors, key=lambda error: error.value / error.limit)


def _mismatches(
    bridge: Bridge, direction: Direction, key: PRNGKeyArray, size: int, batches: int
) -> list[Mismatch]:
    count, keys = size * batches, jax.random.split(key)
    first = path_ends(bridge, direction, keys[0], count)
    second = path_ends(bridge, direction, keys[1], count, first[:, 0])
    # The second paths are batched with other companions, whose chance effect then cancels.
    mixed = np.arange(count).reshape(size, batches).T.ravel()
    tasks = np.split(np.concatenate([first, second[mixed]]), 2 * batches)
    compared = runtime.in_parallel(*(partial(_against_plan, bridge.process, x) for x in tasks))
    offsets, scatters = map(np.concatenate, zip(*compared, strict=True))
    looseness = ((offsets**2).sum(axis=1) - scatters)[:count]
    lean = (offsets[mixed] * offsets[count:]).sum(axis=1)

    values, errors = np.mean([looseness, lean], axis=1), np.std([looseness, lean], axis=1)
    errors /= math.sqrt(count)
    limits = OF_VARIANCE + OF_SCATTER * scatters.mean() + STANDARD_ERRORS * errors
    limits += 4 / count  # Few paths understate their own noise.
    rows = np.column_stack([values.clip(0), errors / math.sqrt(2 * math.pi), limits])
    return [Mismatch(*row) for row in rows.tolist()]


def _against_plan(process: Process, paths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each end's offset from the mean of its row of the plan, and the variance of that row."""
    logs = log_kernels(process.reference, paths[:, 0], paths[:, 1], process.clock.total)
    even, ends = np.full(len(paths), 1 / len(paths)), embed_rows(process.manifold, paths[:, 1])
    plan = solve_plan(logs, even, even, TOLERANCE)[0]
    plan /= plan.sum(axis=1, keepdims=True)
    ends -= ends.mean(axis=0)
    ends /= math.sqrt(ends.var(axis=0).sum()) or 1
    means = plan @ ends
    return ends - means, plan @ (ends**2).sum(axis=1) - (means**2).sum(axis=1)
