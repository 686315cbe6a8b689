"""The test of a pairing, on exact drifts, and the training that waits for it."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rdsb.ipf.markovian import Markovian
from rdsb.ipf.pairing import pairing_error
from rdsb.sde.bridge import Bridge
from tests.problems import compiled, gaussian_covariance, gaussians, problem

VARIANCE = 0.1


class Exact(eqx.Module):
    """The drift between two standard normal laws, with a turn that keeps every marginal."""

    turn: jax.Array

    def __call__(self, point, remaining):
        covariance = gaussian_covariance(1, 1, VARIANCE)
        swirl = self.turn / VARIANCE * jnp.array([-point[1], point[0]])
        return swirl - point / (remaining + VARIANCE * covariance / (1 - covariance))


@pytest.fixture(scope="module")
def process():
    normal, plane = {"kind": "normal"}, {"kind": "euclidean", "dim": 2}
    return compiled(problem(plane, normal, normal, VARIANCE, ipf={"cells": 8})).process


@pytest.mark.parametrize("turn", [0.0, 0.3])
def test_a_turn_that_keeps_the_marginals_is_measured(process, turn):
    drifts = {"forward": Exact(jnp.array(turn)), "backward": Exact(jnp.array(-turn))}
    error = pairing_error(Bridge(process, drifts), jax.random.key(0), 4096)
    expected = 2 * (1 - np.cos(turn)) * gaussian_covariance(1, 1, VARIANCE) ** 2
    assert error.value == pytest.approx(expected, abs=0.012)
    assert (error.value <= error.limit) == (turn == 0)


def test_low_noise_gets_a_gradient_and_may_train_on_unless_the_spec_sets_the_length():
    def resolved(variance, **ipf):
        ipf |= {"method": "markovian", "cells": 8}
        spec = compiled(gaussians(4, 1.0, 1.0, variance, ipf=ipf)).spec
        return spec.network.potential, spec.ipf.even_times > 0, spec.ipf.extra_iterations > 0

    assert resolved(0.1) == (True, True, True)
    assert resolved(4.0, steps=10) == (False, False, False)


def test_training_goes_on_until_the_pairing_settles(monkeypatch):
    answers = iter([False, True])
    monkeypatch.setattr(Markovian, "has_settled", lambda *_: next(answers))
    ipf = {"method": "markovian", "iterations": 1, "extra_iterations": 3, "steps": 10, "batch": 8}
    tables = {"ipf": ipf | {"cells": 8}, "network": {"width": 4}, "few_step": {"steps": 0}}
    trainer = compiled(gaussians(2, 1.0, 1.0, 0.1, **tables)).trainer
    state = trainer.initial_state()
    for index in range(len(trainer.blocks)):
        state, _ = trainer.advance(state, index, lambda steps: None)
    assert len(trainer.blocks) == 4 and trainer.has_settled(state)
    assert state["drift"]["forward"].count == 10 + 4
    drift = trainer.bridge(trainer.weights(state)).fields["forward"]
    jacobian = np.asarray(jax.jacfwd(drift)(jnp.array([0.3, -0.2]), 0.05))
    assert jacobian[0, 1] != 0 and jacobian[0, 1] == pytest.approx(jacobian[1, 0], rel=1e-3)
