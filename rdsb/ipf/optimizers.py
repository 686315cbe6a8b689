"""Optimisers, for a learning rate of 1: the loop scales their updates."""

from __future__ import annotations

from typing import Any

import jax
import optax

EPSILON = 1e-12  # a lattice vertex that few samples touch has a tiny gradient


def build_optimizer(name: str, weight_decay: float) -> optax.GradientTransformation:
    """Adam, or Muon on the hidden layers and Adam on the rest.

    Lattice tables take RMSProp: they are large, and momentum would double the cost of a step.
    """
    adam = optax.adam(1.0, b2=0.99, eps=EPSILON)
    hidden = optax.contrib.muon(1.0, beta=0.9, consistent_rms=0.3) if name == "muon" else adam
    table = optax.rmsprop(2.0, decay=0.99, eps=EPSILON, eps_in_sqrt=False, bias_correction=True)
    decayed = optax.chain(hidden, optax.add_decayed_weights(-weight_decay))
    return optax.partition({"table": table, "hidden": decayed, "other": adam}, _groups)


def _groups(parameters: Any) -> Any:
    def group(path: Any, leaf: jax.Array) -> str:
        name = jax.tree_util.keystr(path)
        if name.endswith(".table"):
            return "table"
        return "hidden" if ".layers" in name and leaf.ndim == 2 else "other"

    return jax.tree.map_with_path(group, parameters)
