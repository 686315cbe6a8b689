"""The compiled programs lower for CUDA, on any machine, and never call back to the host."""

import re

import equinox as eqx
import jax
import numpy as np
import pytest

from rdsb.ipf.loop import Loop
from rdsb.sde.likelihood import Flow, carry_to_prior
from rdsb.sde.simulate import simulate
from tests.ipf.test_methods import MANIFOLDS, brief
from tests.problems import compiled, problem, wrapped


def cuda_text(program, *arguments):
    arrays, rest = eqx.partition(arguments, eqx.is_array)
    leaves, structure = jax.tree.flatten(arrays)

    def flat(*leaves):
        return jax.tree.leaves(
            program.__wrapped__(*eqx.combine(jax.tree.unflatten(structure, leaves), rest))
        )

    return jax.export.export(jax.jit(flat), platforms=["cuda"])(*leaves).mlir_module()


def assert_stays_on_device(program, *arguments):
    text = cuda_text(program, *arguments)
    assert "stablehlo.while" in text
    assert not re.search(r"python_\w*callback|stablehlo\.(send|recv|infeed|outfeed)", text)


def trainer_for(method):
    manifold, data, prior = MANIFOLDS["sphere"]
    tables = brief(method)
    tables["network"] |= {"kind": "multiresolution", "table_size": 64}
    tables["few_step"] = {}
    return compiled(
        problem(manifold, wrapped(data, 0.3), wrapped(prior, 0.5), 1.0, **tables)
    ).trainer


def test_a_callback_would_be_noticed():
    @jax.jit
    def calls_back(x):
        return jax.lax.map(lambda y: jax.pure_callback(abs, y, y), x)

    with pytest.raises((AssertionError, NotImplementedError, ValueError)):
        assert_stays_on_device(calls_back, np.ones(2, "f"))


@pytest.mark.parametrize("method", ["sinkhorn", "implicit", "mean_matching"])
def test_training(method):
    trainer, key = trainer_for(method), jax.random.key(0)
    for job in trainer._jobs(trainer.initial_state(), 0, key)[:2]:
        inputs = job.learner, job.objective, jax.random.key_data(key), job.rates, np.array(3)
        assert_stays_on_device(Loop.program, trainer.loops[job.direction], *inputs)


def test_sampling_and_likelihood():
    trainer, points = trainer_for("sinkhorn"), np.eye(3)
    bridge = trainer.bridge(trainer.blank_weights())
    manifold, steps = bridge.process.manifold, bridge.process.clock.steps(10, "backward")
    for solver in ("walk", "midpoint", "learned"):
        model = (
            bridge.transitions["backward"]
            if solver == "learned"
            else bridge.total_drift("backward")
        )
        assert_stays_on_device(
            simulate, manifold, model, solver, steps, np.array([0, 10]), points, jax.random.key(0)
        )
    flow = Flow(manifold, bridge.drifts["forward"], bridge.drifts["backward"], *np.ones(3))
    assert_stays_on_device(carry_to_prior, flow, points, np.array(0.01))
