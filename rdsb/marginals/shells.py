"""Sums over all sites in logarithmic time: near ones exactly, farther ones ever more thinly."""

import numpy as np

from rdsb.marginals.sites import inclusion_chances, tree_of

THINNING = 4


class Shells:
    """Nested random subsamples of sites, each with its own tree.

    Around a query, each subsample serves the shell between the previous one's last neighbour
    and its own. A site found there stands for 1 / (its chance of being in that subsample).
    """

    def __init__(self, embedded: np.ndarray, weights: np.ndarray, neighbours: int):
        self.neighbours = neighbours
        self.levels = []
        lots = np.random.default_rng(0).random(len(embedded))
        chances, size = np.ones(len(embedded)), float(len(embedded))
        while len(members := np.flatnonzero(lots < chances)):
            tree = tree_of(embedded[members])
            self.levels.append((tree, members, 1 / chances[members]))
            if len(members) <= neighbours:
                break
            size /= THINNING
            chances = inclusion_chances(weights, size)

    def around(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Site indices and factors, [queries, pairs]: Σ factor · f(site) estimates Σ f."""
        indices, factors = [], []
        inner = np.zeros((len(queries), 1))
        for tree, members, stands_for in self.levels:
            count = min(self.neighbours, len(members))
            # Past the last member the distance is infinite, which closes the outermost shell.
            distances, found = tree.query(queries, k=count + 1)
            outer, distances, found = distances[:, -1:], distances[:, :-1], found[:, :-1]
            indices.append(members[found])
            factors.append(stands_for[found] * ((inner <= distances) & (distances < outer)))
            inner = outer
        return np.hstack(indices), np.hstack(factors)
