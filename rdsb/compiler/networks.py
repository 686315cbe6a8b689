"""The `[network]` table as drifts and learned steps."""

from __future__ import annotations

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from rdsb import registry
from rdsb.compiler.draft import Draft, rounded
from rdsb.compiler.scales import Scales
from rdsb.errors import InputError
from rdsb.ipf.trainer import FEW_STEP
from rdsb.marginals.files.dataset import Dataset
from rdsb.networks.base import Levels, Network
from rdsb.networks.drift import Drift, Scaled
from rdsb.networks.multiresolution import MultiresolutionFeatures
from rdsb.networks.perceptron import Perceptron
from rdsb.networks.transition import Transition
from rdsb.sde.clock import DIRECTIONS, Direction
from rdsb.sde.process import Process
from rdsb.spec.models import Spec

LOW_DIMENSION = 3  # up to here, lattices and Fourier features can cover a manifold
DETAILED = 25  # spreads per finest length, beyond which a law needs lattices


def all_learned(files: dict[str, Dataset]) -> bool:
    """Whether there are files, and a network has no point of them to learn by heart."""
    return bool(files) and all(file.learned for file in files.values())


def choose_network(
    draft: Draft, process: Process, scales: Scales, files: dict[str, Dataset]
) -> None:
    low, from_files = process.manifold.dim <= LOW_DIMENSION, bool(files)
    finest = min(math.sqrt(process.clock.floor(direction)) for direction in DIRECTIONS)

    def kind() -> tuple[str, str]:
        ratio = scales.spread / finest
        why = f"the marginals span {ratio:,.0f} times their finest detail"
        return "multiresolution" if from_files and low and ratio > DETAILED else "mlp", why

    draft.choose("network.kind", kind)
    draft.default("network.width", 64 if low else 128 if from_files else 96)
    draft.default("network.depth", 3 if low or not files else 6 if all_learned(files) else 4)
    draft.default("network.frequencies", 16 if low else 0)
    draft.default("network.table_size", 2**17)
    if draft.get("network.bandwidth") == "auto":  # `scales` draws only when it is asked
        draft.set("network.bandwidth", rounded(min(0.4 / finest, 8 / scales.spread)))


@dataclass(frozen=True)
class ModelBuilder:
    """Makes the untrained model of a role and a direction, the same each time."""

    spec: Spec
    process: Process
    scales: Scales

    def __call__(self, role: str, direction: Direction) -> Scaled:
        manifold, clock = self.process.manifold, self.process.clock
        total, floor, speed = (
            jnp.asarray(np.array(x))
            for x in (
                clock.total,
                clock.floor(direction),
                math.sqrt(self.scales.separation) / clock.total / 4,
            )
        )
        kind: type[Scaled] = Drift
        outputs = manifold.tangent_size
        if role == FEW_STEP:
            kind, outputs = Transition, Transition.outputs(outputs, self.spec.few_step.components)
        return kind(manifold, self._network(outputs, direction), Levels(total, floor), speed)

    def _network(self, outputs: int, direction: Direction) -> Network:
        table, manifold = self.spec.network, self.process.manifold
        random = np.random.default_rng([self.spec.seed, DIRECTIONS.index(direction)])
        if table.kind not in registry.BUILT_IN["network"]:
            key = jax.random.key(random.integers(2**31))
            try:
                return registry.lookup("network", table.kind)(
                    manifold, outputs, key, **table.options
                )
            except (TypeError, ValueError) as error:
                raise InputError(f"network.options do not suit {table.kind!r}: {error}") from error
        return Perceptron(
            manifold,
            outputs,
            random,
            centre=self.scales.centre,
            spread=self.scales.spread,
            width=int(table.width),
            depth=int(table.depth),
            frequencies=int(table.frequencies),
            bandwidth=float(table.bandwidth),
            grid=self._lattices(direction, random),
        )

    def _lattices(
        self, direction: Direction, random: np.random.Generator
    ) -> MultiresolutionFeatures | None:
        """None for a direction that arrives at a law with no detail finer than the noise."""
        clock = self.process.clock
        if self.spec.network.kind != "multiresolution" or clock.is_featureless(direction):
            return None
        total, floor = clock.total, clock.floor(direction)
        rows = int(self.spec.network.table_size)
        return MultiresolutionFeatures(
            math.sqrt(floor), math.sqrt(total + floor), self.process.manifold.dim, rows, random
        )
