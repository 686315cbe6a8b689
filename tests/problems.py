"""Specs with known answers, for the tests and the benchmarks."""

import numpy as np

from rdsb import compile_spec, parse_spec


def problem(manifold, data, prior, variance, **tables):
    time = {"horizon": 1.0, "volatility": variance**0.5, **tables.pop("time", {})}
    return {
        "manifold": manifold,
        "marginals": {"data": data, "prior": prior},
        "time": time,
        **tables,
    }


def wrapped(mean, scale, **keys):
    return {"kind": "wrapped_normal", "mean": list(mean), "scale": scale, **keys}


def gaussians(dim, first, second, variance, **tables):
    data = {"kind": "normal", "mean": [0.5] * dim, "scale": first}
    prior = {"kind": "normal", "mean": [-0.5] * dim, "scale": second}
    return problem({"kind": "euclidean", "dim": dim}, data, prior, variance, **tables)


def gaussian_covariance(first, second, variance):
    """Per axis, between the two ends of the bridge."""
    return (np.sqrt(4 * first**2 * second**2 + variance**2) - variance) / 2


def compiled(table):
    return compile_spec(parse_spec(table))


def trained(experiment):
    """The bridge after the whole schedule, with no run folder."""
    trainer = experiment.trainer
    with experiment.context():
        state = trainer.initial_state()
    for index in range(len(trainer.blocks)):
        state, _ = trainer.advance(state, index, lambda steps: None)
    return trainer.bridge(trainer.weights(state))
