"""Ways to cut feature space into cells, fitted to equally weighted points in random order."""

import numpy as np

_LEVELS = 6  # of the k-d tree: 64 cells
_CANDIDATES = 2048  # points from which the centres of Voronoi cells are chosen
_PAIRS_AT_ONCE = 2**19


def quantile_cuts(ordered: np.ndarray, parts: int, least_width: float = 0.0) -> np.ndarray:
    """Quantiles, each moved into the nearest gap so that none runs through a repeated point."""
    if len(ordered) < 2:
        return np.empty(0)
    gaps = np.flatnonzero(np.diff(ordered) > 1e-9 * np.abs(ordered[[0, -1]]).max())
    if not len(gaps):
        return np.empty(0)
    wanted = np.arange(1, parts) * len(ordered) / parts - 1
    nearest = np.unique(gaps[np.rint(np.interp(wanted, gaps, np.arange(len(gaps)))).astype(int)])
    kept = [-np.inf]
    for cut in ((ordered[nearest] + ordered[nearest + 1]) / 2).tolist():
        if cut - kept[-1] >= least_width:
            kept.append(cut)
    return np.array(kept[1:])


def count_between(ordered: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.diff(np.searchsorted(ordered, cuts, side="right"), prepend=0, append=len(ordered))


def principal_axes(centred: np.ndarray) -> np.ndarray:
    """Rows, widest first, without the directions in which the points do not spread."""
    spreads, axes = np.linalg.eigh(centred.T @ centred)
    return axes.T[spreads > 1e-10 * spreads[-1]][::-1]


def nearest_of(
    centres: np.ndarray, points: np.ndarray, own: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest centre, other than its `own`, and the distance to it, by brute force."""
    found = np.empty(len(points), int)
    halves, step = (centres**2).sum(1) / 2, max(64, _PAIRS_AT_ONCE // len(centres))
    for start in range(0, len(points), step):
        block = slice(start, start + step)
        closeness = points[block] @ centres.T
        closeness -= halves
        if own is not None:
            closeness[np.arange(len(closeness)), own[block]] = -np.inf
        found[block] = closeness.argmax(1)
    return found, np.linalg.norm(points - centres[found], axis=1)


class Tree:
    """Cells of about equal mass, each split at the median of its own widest direction."""

    def __init__(self, points: np.ndarray) -> None:
        self._splits: list[tuple[np.ndarray, float]] = []
        groups = [points]
        for _ in range(_LEVELS):
            groups = [half for group in groups for half in self._split(group)]

    def _split(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        axes = principal_axes(group - group.mean(0)) if len(group) else group
        axis = axes[0] if len(axes) else np.zeros(group.shape[1])
        values = group @ axis
        cut = min(quantile_cuts(np.sort(values), 2), default=np.inf)
        self._splits.append((axis, cut))
        return group[values <= cut], group[values > cut]

    def count(self, points: np.ndarray) -> np.ndarray:
        axes, cuts = (np.array(column) for column in zip(*self._splits, strict=True))
        node = np.zeros(len(points), int)  # the children of node n are 2n + 1 and 2n + 2
        for _ in range(_LEVELS):
            node = 2 * node + 1 + (np.einsum("ij,ij->i", points, axes[node]) > cuts[node])
        return np.bincount(node - len(self._splits), minlength=2**_LEVELS)


class Voronoi:
    """Cells about some of the points, which follow modes, and a last one for all that is remote."""

    def __init__(self, points: np.ndarray, most: int, least_width: float) -> None:
        centres: list[np.ndarray] = []
        left = np.ascontiguousarray(points[:_CANDIDATES])
        while len(left) and len(centres) < most:
            centres.append(left[0].copy())
            left = left[np.linalg.norm(left - left[0], axis=1) > least_width]
        self._centres = np.array(centres)
        distances = nearest_of(self._centres, points)[1]
        self._reach = np.quantile(distances, 0.998) + least_width

    def count(self, points: np.ndarray) -> np.ndarray:
        cells, distances = nearest_of(self._centres, points)
        cells[distances > self._reach] = len(self._centres)
        return np.bincount(cells, minlength=len(self._centres) + 1)
