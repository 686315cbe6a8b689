"""The `[network]` table as drifts and learned steps."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np

from rdsb import registry
from rdsb.compiler.draft import Draft, rounded
from rdsb.compiler.scales import Scales
from rdsb.errors import InputError
from rdsb.ipf.trainer import FEW_STEP
from rdsb.networks.base import Levels, Network
from rdsb.networks.drift import Drift, Scaled
from rdsb.networks.multiresolution import MultiresolutionFeatures
from rdsb.networks.perceptron import Perceptron, PotentialGradient, Zoomed
from rdsb.networks.transition import Transition
from rdsb.networks.zoom import Zoom
from rdsb.sde.clock import DIRECTIONS, NARROW, Direction, opposite
from rdsb.sde.process import Process
from rdsb.spec.models import Spec

LOW_DIMENSION = 3  # up to here, lattices and Fourier features can cover a manifold
# Spreads per finest length, beyond which a law needs lattices or, in more dimensions, more layers.
LATTICE_DETAIL, DEEP_DETAIL = 25, 8
FEW_POINTS = 3000  # whose lattice cells fit a table of a quarter of the size
COPIED = 0.9  # the share of a law's mass about single points that invites memorising them


class Demand(NamedTuple):
    """What the more detailed marginal asks of a network."""

    dim: int
    detail: float  # its spread over its finest length
    sample_size: float
    is_copied: bool
    is_tight: bool  # whether `markovian` must find a pairing that the noise hardly loosens

    @property
    def is_low(self) -> bool:
        return self.dim <= LOW_DIMENSION

    @property
    def is_detailed(self) -> bool:
        return self.detail > (LATTICE_DETAIL if self.is_low else DEEP_DETAIL)

    def __str__(self) -> str:
        return f"a marginal spans {self.detail:,.0f} times its finest detail, in {self.dim}-D"


def measure_demand(draft: Draft, process: Process, scales: Scales, direction: Direction) -> Demand:
    """Of the marginal at which a direction arrives."""
    extent = draft.spec.time.extent[direction == "forward"] / process.scaling.length  # type: ignore[operator]
    detail = min(extent, scales.spread) / math.sqrt(process.clock.floor(direction))
    law = process.origin(opposite(direction))
    dim = process.manifold.dim
    variance = math.sqrt(scales.data_separation * scales.prior_separation) / 2 / dim
    is_tight = draft.spec.ipf.method == "markovian" and variance > process.clock.total
    return Demand(dim, detail, law.sample_size, law.copied_share > COPIED, is_tight)


def choose_network(draft: Draft, process: Process, scales: Scales, demand: Demand) -> None:
    low, detailed, why = demand.is_low, demand.is_detailed, str(demand)
    draft.default("network.kind", "multiresolution" if low and detailed else "mlp", why)
    draft.default("network.width", 64 if low else 128 if detailed else 96, why)
    if not low and detailed and demand.is_copied:
        draft.default("network.depth", 4, "more layers would memorise the points")
    draft.default("network.depth", 6 if detailed and not low else 3, why)
    reach = f"waves cover at most {LOW_DIMENSION} dimensions"
    draft.default("network.frequencies", 16 if low else 0, reach)
    rows = 2**15 if demand.sample_size < FEW_POINTS else 2**17
    draft.default("network.table_size", rows, "a table needs room for the cells that points fill")
    table = draft.spec.network
    is_smooth = table.kind == "mlp" and not any(table.zoom)
    if demand.is_tight and is_smooth:
        draft.default("network.potential", True, "at low noise only a gradient finds the pairing")
    if draft.default("network.potential", False, "a free field is faster") and not is_smooth:
        raise InputError(
            'network.potential: needs network.kind = "mlp" and network.zoom = [false, false]; set '
            "those, or remove it"
        )
    if not draft.was_auto("precision"):
        draft.default("network.precision", process.precision, "it follows `precision`")
    draft.default("network.precision", "float32", "only points can need float64, which is slower")
    finest = min(math.sqrt(process.clock.floor(direction)) for direction in DIRECTIONS)
    bandwidth = rounded(min(0.4 / finest, 8 / scales.spread) / process.scaling.length)
    draft.default("network.bandwidth", bandwidth, "it suits the finest detail and the spread")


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
        levels, zoom = Levels(total, floor), self._zoom(direction)
        spread = jnp.asarray(np.array(self.scales.spread))
        zoomed = None if zoom is None else Zoomed(zoom, levels, spread)
        network = self._network(outputs, direction, zoomed)
        if self.spec.network.potential and role != FEW_STEP:
            network = PotentialGradient(cast(Perceptron, network), spread)
        return kind(manifold, network, levels, speed, zoom)

    def _zoom(self, direction: Direction) -> Zoom | None:
        end, total = int(direction == "forward"), self.process.clock.total
        if not self.spec.network.zoom[end]:
            return None
        centre = self.scales.middle(end)
        own, other = (self.scales.variances(side, centre) for side in (end, 1 - end))
        is_narrow = NARROW**2 * self.scales.variances(end) < total
        variances = np.where(is_narrow, own, (own + other) / 2 + total / 4)
        return Zoom(self.process.manifold, *map(jnp.asarray, (centre, variances, is_narrow)))

    def _network(self, outputs: int, direction: Direction, zoomed: Zoomed | None) -> Network:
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
        network = Perceptron(
            manifold,
            outputs,
            random,
            centre=self.scales.centre,
            spread=self.scales.spread,
            width=int(table.width),
            depth=int(table.depth),
            frequencies=int(table.frequencies),
            bandwidth=float(table.bandwidth) * self.process.scaling.length,
            grid=self._lattices(direction, random),
            zoomed=zoomed,
        )
        return network if table.precision == self.process.precision else network.in_float32()

    def _lattices(
        self, direction: Direction, random: np.random.Generator
    ) -> MultiresolutionFeatures | None:
        """None for a direction that arrives at a law with no detail finer than the noise."""
        clock = self.process.clock
        if self.spec.network.kind != "multiresolution" or clock.is_featureless(direction):
            return None
        total, floor = clock.total, clock.floor(direction)
        rows = int(self.spec.network.table_size)
        finest, coarsest, widest = np.sqrt([floor, total + floor, clock.ceiling(direction)])
        return MultiresolutionFeatures(
            finest, coarsest, self.process.manifold.dim, rows, random, widest
        )
