"""Specs with known answers, for the tests and the benchmarks."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from rdsb import compile_spec, parse_spec

GLOBE, TORUS, HYPERBOLIC = ({"kind": kind, "dim": 2} for kind in ("sphere", "torus", "hyperbolic"))
POSES = {"kind": "product", "factors": [{"kind": "so3"}, {"kind": "euclidean", "dim": 2}]}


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


def file_problem(folder, rows, manifold, weights=None, **keys):
    """A spec of defaults for these rows, which are saved in the folder."""
    columns = [f"c{i}" for i in range(rows.shape[1])]
    if manifold == GLOBE:
        columns = ["lat", "lon"]
    elif manifold["kind"] == "torus":
        keys["units"] = "degrees"
    elif manifold == POSES:
        columns = ["qw", "qx", "qy", "qz", "tx", "ty"]
    data = {"kind": "file", "path": str(folder / "rows.csv"), "columns": list(columns), **keys}
    if weights is not None:
        rows, columns, data["weight"] = np.column_stack([rows, weights]), [*columns, "w"], "w"
    np.savetxt(data["path"], rows, "%.17g", ",", header=",".join(columns), comments="")
    return {"manifold": manifold, "marginals": {"data": data}}


class AwkwardFile(NamedTuple):
    """Rows, and the labels of their modes. Samples must be distributed as the rows are."""

    rows: np.ndarray
    modes: np.ndarray
    manifold: dict
    weights: np.ndarray | None = None

    def errors(self, dataset, points):
        """The worst over the axes, in spreads of the file; and over the modes, in mass."""
        given, found = (self._axes(dataset.convention.encode(x)) for x in (dataset.points, points))
        weights = dataset.weights / dataset.weights.sum()
        mean = given[0] + weights @ (given - given[0])
        spread = np.sqrt(weights @ (given - mean) ** 2)
        varies = spread > 0
        np.testing.assert_allclose(found[:, ~varies] - mean[~varies], 0, atol=1e-6)
        given, found = ((x - mean)[:, varies] / spread[varies] for x in (given, found))
        nearest = self.modes[KDTree(given).query(found)[1]]
        masses = np.bincount(self.modes, weights)
        return {
            "mean": np.abs(found.mean(axis=0)).max(),
            "spread": np.abs(found.std(axis=0) - 1).max(),
            "mode": np.abs(np.bincount(nearest, None, len(masses)) / len(found) - masses).max(),
            "farthest": np.abs(found).max(),
        }

    def _axes(self, values):
        if self.manifold == POSES:  # q and −q are one rotation, and its w all but constant.
            return np.column_stack([values[:, 1:4] * np.sign(values[:, :1]), values[:, 4:]])
        if self.manifold["kind"] == "hyperbolic":
            return np.column_stack([values, np.arctanh(np.linalg.norm(values, axis=1))])
        return values


def awkward_files(count, seed=0):
    """Files whose units, origin, ties, weights or extent could spoil a model, by name."""
    random = np.random.default_rng(seed)
    modes = random.choice(3, count, p=[0.6, 0.3, 0.1])

    def clouds(dim):
        return 1.5 * np.eye(3, dim)[modes] + random.normal(0, 0.15, (count, dim))

    def flat(rows, labels=modes, weights=None):
        return AwkwardFile(rows, labels, {"kind": "euclidean", "dim": rows.shape[1]}, weights)

    heavy = np.r_[[0.4 * count, 0.1 * count], np.ones(count - 2)]
    apart = np.r_[[[4.0, 4], [-3, 1]], clouds(2)[2:]]
    sites = random.integers(30, size=count)
    turns = np.c_[np.ones(count), 0.02 * clouds(3)]
    poses = np.c_[turns / np.linalg.norm(turns, axis=1)[:, None], 4e4 + 900 * clouds(2)]
    bearings = np.exp(1j * (2 * modes + random.normal(0, 0.1, count)))
    disc = np.tanh(random.normal(9, 0.4, count) / 2) * bearings
    return {
        "seconds-and-farads": flat([1.7e9, 0] + clouds(2) * [600, 1e-12]),
        "constant-column": flat(np.c_[clouds(2), np.full(count, 7.0)]),
        "five-unequal-axes": flat(1e5 + clouds(5) * np.logspace(-3, 5, 5)),
        "rounded": flat(np.round(3 * clouds(2))),
        "one-binary-axis": flat(np.c_[modes > 0, random.gamma(4, size=count)], 1 * (modes > 0)),
        "thirty-sites": flat(random.normal(size=(30, 2))[sites], sites),
        "forty-rows": flat(clouds(2)[:40], modes[:40]),
        "two-heavy-rows": flat(apart, np.r_[3, 4, modes[2:]], heavy),
        "narrow-angle": AwkwardFile([20, 100] + clouds(2) * [60, 0.3], modes, TORUS),
        "poses": AwkwardFile(poses, modes, POSES),
        "village": AwkwardFile([-33.9, 18.4] + 2e-3 * clouds(2), modes, GLOBE),
        "far-hyperbolic": AwkwardFile(np.c_[disc.real, disc.imag], modes, HYPERBOLIC),
    }
