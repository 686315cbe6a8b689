import jax
import numpy as np
import pytest

from rdsb import compile_spec, load_spec, parse_spec
from rdsb.errors import InputError
from rdsb.spec.layouts import flattened
from rdsb.spec.load import dump_spec, spec_table
from tests.problems import compiled, file_problem, gaussians, problem

SPHERE, UNIFORM = {"kind": "sphere", "dim": 2}, {"kind": "uniform"}
CAP = {"kind": "von_mises_fisher", "mean": [0, 0, 1], "concentration": 20}


def test_a_resolved_spec_chooses_nothing_and_starts_from_the_same_weights(write):
    first = compiled({"manifold": SPHERE, "marginals": {"data": CAP}})
    text = dump_spec(first.spec)
    second = compile_spec(load_spec(write("spec.toml", text)))
    assert "auto" not in text
    assert (second.spec, second.choices, second.trainer.blocks) == (
        first.spec,
        {},
        first.trainer.blocks,
    )
    jax.tree.map(
        np.testing.assert_array_equal, first.trainer.blank_weights(), second.trainer.blank_weights()
    )


def test_every_automatic_value_has_its_reason(tmp_path):
    rows = np.random.default_rng(0).normal(size=(50, 2))
    table = file_problem(tmp_path, rows, {"kind": "euclidean", "dim": 2})
    given, experiment = flattened(spec_table(parse_spec(table))), compiled(table)
    automatic = {key.removesuffix(".kind") for key, value in given.items() if value == "auto"}
    assert {key.removesuffix(".kind") for key in experiment.choices} == automatic
    assert "auto" not in dump_spec(experiment.spec).replace(str(tmp_path), "")


@pytest.mark.parametrize(("ipf", "forward"), [({}, 1024), ({"batch": 8192}, 8192)])
def test_a_sharp_formula_gets_lattices_and_a_given_batch_is_kept(ipf, forward):
    sharp = [CAP | {"mean": [x, 0, 1], "concentration": 1e5} for x in (-1, 1)]
    data = {"kind": "mixture", "components": sharp}
    experiment = compiled(problem(SPHERE, data, UNIFORM, 1.0, ipf={"cells": 64, **ipf}))
    assert experiment.spec.network.kind == "multiresolution"
    assert [loop.batch for loop in experiment.trainer.loops.values()] == [forward, 8192]


def test_the_default_noise_follows_the_scale_of_the_marginals():
    def volatility(unit):
        laws = {side: {"kind": "normal", "scale": unit} for side in ("data", "prior")}
        return compiled(
            {"manifold": {"kind": "euclidean", "dim": 2}, "marginals": laws}
        ).spec.time.volatility

    assert volatility(1000.0) == pytest.approx(1000 * volatility(1.0), rel=0.01)


def blocks(**ipf):
    return compiled(
        problem(SPHERE, CAP, UNIFORM, 1.0, ipf=ipf, few_step={"steps": 0})
    ).trainer.blocks


def test_the_papers_loop_takes_turns_and_follows_the_schedule():
    plan = blocks(method="implicit", steps=[300, 100], learning_rate=[0.01, 0.002], refresh=200)
    assert [
        (b.iteration, b.stage, b.steps, b.descent.first_rate, b.ends_iteration) for b in plan
    ] == [
        *[(1, "backward", 150, 0.01, False)] * 2,
        (1, "forward", 150, 0.01, False),
        (1, "forward", 150, 0.01, True),
        (2, "backward", 100, 0.002, False),
        (2, "forward", 100, 0.002, True),
    ]


def test_sinkhorns_iterations_are_one_descent_to_zero():
    plan = blocks(method="sinkhorn", iterations=4, steps=100, learning_rate=0.01)
    rates = np.concatenate([b.descent.rates(b.start, b.start + b.steps) for b in plan])
    np.testing.assert_allclose(rates[40:], 0.01 * (1 - np.arange(40, 400) / 400), atol=1e-9)


@pytest.mark.parametrize("warm_start", [True, False])
def test_warm_start_decides_whether_an_iteration_begins_afresh(warm_start):
    ipf = {"iterations": 2, "steps": 3, "batch": 8, "cells": 8, "warm_start": warm_start}
    trainer = compiled(gaussians(1, 1.0, 1.0, 1.0, ipf=ipf, network={"width": 4})).trainer
    state, counted = trainer.initial_state(), []
    for index in range(2):
        state, _ = trainer.advance(state, index, counted.append)
    assert (sum(counted), state["drift"]["backward"].count) == (6, 6 if warm_start else 3)


def test_a_run_that_cannot_fit_in_memory_is_refused():
    tables = {"ipf": {"method": "implicit", "paths": 10**8}, "time": {"steps": 10_000}}
    with pytest.raises(InputError, match=r"GiB.*lower ipf.paths"):
        compiled(problem(SPHERE, CAP, UNIFORM, 1.0, **tables))
