"""Default training against independent solutions."""

import jax
import numpy as np

from tests.benchmarks.harness import HARMONICS, referee_scores
from tests.exact import radial
from tests.problems import gaussian_covariance, gaussians, problem, wrapped

SPHERE, TORUS, UNIFORM = (
    {"kind": "sphere", "dim": 2},
    {"kind": "torus", "dim": 2},
    {"kind": "uniform"},
)


def cap(mean, concentration, **keys):
    return {"kind": "von_mises_fisher", "mean": mean, "concentration": concentration, **keys}


def harmonic(degree, order, part="positive"):
    return {"kind": "spherical_harmonic", "degree": degree, "order": order, "part": part}


def mixture(*components):
    return {"kind": "mixture", "components": list(components)}


CAPS = mixture(cap([1, 0, 0], 60), cap([0, 1, 1], 15, weight=2), cap([-1, -1, 0], 150))
CLOUDS = mixture(wrapped([0.1, 6.1], 0.2), wrapped([3, 2], 0.5), wrapped([4.5, 5], 0.15))
TRIANGLE = {"volatility": {"kind": "triangular", "squared": [0.01, 0.6]}}
GRID_PROBLEMS = {
    "sphere-opposite-0.03": problem(SPHERE, cap([0, 1, 1], 30), cap([0, -1, -1], 30), 0.03),
    "sphere-opposite-2": problem(SPHERE, cap([1, 2, 1], 200), cap([-1, -2, -1], 100), 2.0),
    "sphere-far-0.05": problem(SPHERE, cap([1, 0, 0.3], 100), cap([-1, 1, 0], 40), 0.05),
    "sphere-harmonic-0.03": problem(SPHERE, harmonic(8, 5), harmonic(3, 1, "absolute"), 0.03),
    "sphere-mixture-triangular": problem(SPHERE, CAPS, UNIFORM, 0.3, time=TRIANGLE),
    "torus-seam-0.1": problem(TORUS, wrapped([0.3, 6], 0.3), wrapped([5.5, 1], 0.5), 0.1),
    "torus-opposite-0.2": problem(TORUS, wrapped([0, 0], 0.3), wrapped([3.1, 3.1], 0.3), 0.2),
    "torus-mixture-6": problem(TORUS, CLOUDS, wrapped([6, 3], 0.4), 6.0),
}


def harmonics(bench):
    """The shipped problem, cold, at the spec's steps and at ten."""
    for seed in bench.seeds:
        run, cost = bench.train(f"harmonics-{seed}", HARMONICS, f"seed={seed}", cold=True)
        yield {"seed": seed, "steps": 100, "solver": "midpoint", **referee_scores(run), **cost}
        for solver in ("learned", "midpoint", "walk"):
            yield {"seed": seed, "steps": 10, "solver": solver, **referee_scores(run, 10, solver)}


def spread(bench):
    """Hard problems on the sphere and the torus."""
    for name in bench.wanted(GRID_PROBLEMS):
        run, cost = bench.train(name, GRID_PROBLEMS[name])
        yield {"problem": name, "method": run.spec.ipf.method, **referee_scores(run), **cost}


def gaussian(bench):
    """Relative errors against the closed form, the worse of the two directions."""
    cases = {
        "gaussian-2": (2, 1.0, 2.0, 1.0),
        "gaussian-20": (20, 1.5, 0.7, 0.5),
        "gaussian-50": (50, 1.0, 0.5, 1.0),
    }
    for name in bench.wanted(cases):
        _, first, second, variance = cases[name]
        run, cost = bench.train(name, gaussians(*cases[name]))
        errors = []
        for origin in ("prior", "data"):
            paths = run.sample(2_000_000 // cases[name][0], origin=origin, frames=2).paths.astype(
                float
            )
            variances = paths.var(axis=0).mean(axis=1) / [first**2, second**2]
            covariance = (paths - paths.mean(axis=0)).prod(axis=1).mean() / gaussian_covariance(
                first, second, variance
            )
            errors.append([abs(variances - 1).max(), abs(covariance - 1)])
        worst = np.max(errors, axis=0)
        yield {
            "problem": name,
            "method": run.spec.ipf.method,
            "variance": worst[0],
            "covariance": worst[1],
            **cost,
        }


def symmetric(bench):
    """Radial marginals between laws about one centre, against a one-dimensional solution."""
    cases = {
        "so3": ({"kind": "so3"}, [1, 0, 0, 0], radial.rotations(), 0.25, 1.0, 0.5),
        "sphere-5": (
            {"kind": "sphere", "dim": 5},
            [0, 0, 0, 0, 0, 1],
            radial.sphere(5),
            0.2,
            0.6,
            0.3,
        ),
        "hyperbolic": (
            {"kind": "hyperbolic", "dim": 2},
            [0, 0],
            radial.hyperbolic_plane(),
            0.3,
            1.2,
            1.0,
        ),
    }
    for name in bench.wanted(cases):
        manifold, centre, space, first, second, variance = cases[name]
        run, cost = bench.train(
            name, problem(manifold, wrapped(centre, first), wrapped(centre, second), variance)
        )
        exact = radial.RadialBridge(
            space, *(radial.wrapped_normal(space, s) for s in (first, second)), variance
        )
        geometry, scores = run.experiment.manifold, []
        radius = jax.jit(jax.vmap(geometry.distance, (0, None)))
        for origin in ("prior", "data"):
            times, paths = run.sample(200_000, origin=origin)
            for k, time in enumerate(times):
                radii = np.asarray(radius(paths[:, k], geometry.from_spec(centre)))
                scores.append(exact.score(radii, time * variance))
        error, floor = max(scores)
        yield {
            "problem": name,
            "method": run.spec.ipf.method,
            "radial": error,
            "floor": floor,
            **cost,
        }
