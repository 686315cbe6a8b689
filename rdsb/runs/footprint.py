"""The memory that a run's evaluation will need, checked before the training that precedes it."""

from rdsb import runtime
from rdsb.spec.models import Spec

# At its peak the evaluator holds one direction's 21 frames, and three sets of 5 panels.
_BYTES_PER_COORDINATE = (21 + 3 * 5) * 8


def require_memory_to_evaluate(spec: Spec) -> None:
    """It passes over a number of samples that is still "auto"."""
    from rdsb.compiler.manifolds import build_manifold

    if isinstance(samples := spec.evaluation.samples, int):
        runtime.require_memory(
            samples * build_manifold(spec.manifold).size * _BYTES_PER_COORDINATE,
            f"evaluation.samples = {samples:,}",
            "lower it. A run that has trained is then evaluated without training again",
            devices=0,
        )
