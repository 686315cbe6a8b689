"""Sums over all sites in logarithmic time: near ones exactly, farther ones ever more thinly."""

import numpy as np

from rdsb.marginals.sites import inclusion_chances, tree_of

THINNING = 4
GOLDEN_RATIO = (1 + 5**0.5) / 2


class Shells:
    """Nested subsamples of sites, each with its own tree.

    Around a query, each subsample serves the shell between the previous one's last neighbour
    and its own. A site found there stands for 1 / (its chance of being in that subsample).
    """

    def __init__(self, embedded: np.ndarray, weights: np.ndarray, neighbours: int):
        self.neighbours = neighbours
        count = len(embedded)
        whole = tree_of(embedded)
        self.levels = [(whole, np.arange(count), np.ones(count))]
        # Lots that are evenly spread along the tree's leaves thin every region alike.
        lots = np.empty(count)
        lots[whole.indices] = (np.arange(count) + 0.5) * GOLDEN_RATIO % 1
        while len(self.levels[-1][1]) > neighbours:
            chances = inclusion_chances(weights, count / THINNING ** len(self.levels))
            members = np.flatnonzero(lots < chances)
            if not len(members):
                break
            self.levels.append((tree_of(embedded[members]), members, 1 / chances[members]))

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
