"""Taking a finished run on through more IPF iterations, into a new run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rdsb.errors import InputError
from rdsb.runs.checkpoint import History
from rdsb.runs.inputs import with_files_of
from rdsb.runs.request import Request, changed_keys
from rdsb.runs.run import Run
from rdsb.spec.models import SCHEDULES, Spec

if TYPE_CHECKING:
    from rdsb.compiler.experiment import Experiment


def continued_spec(request: Request, parent: Run) -> Spec:
    """The parent's resolved spec, with the request's schedule and evaluation."""
    _require_same_problem(request, parent)
    asked, before = request.spec.ipf, parent.spec.ipf
    iterations = asked.iterations
    if not isinstance(iterations, int) or iterations <= int(before.iterations):
        raise InputError(
            f"{parent.path} has {before.iterations} iterations already, and ipf.iterations counts "
            f"them too. Ask for more, as with --set ipf.iterations={int(before.iterations) + 1}."
        )
    if asked.method not in ("auto", before.method):
        raise InputError(
            f'ipf.method: {parent.path} was trained by "{before.method}", and can only be '
            "continued by it. Set that method, or train a new run."
        )
    schedule = {key: getattr(before, key) if value == "auto" else value for key, value in asked}
    for key in SCHEDULES:
        if getattr(asked, key) == "auto":
            schedule[key] = _stretched(schedule[key], iterations)
    for key in ("forward_shares", "backward_shares"):  # A value that is now given is used whole.
        if getattr(asked, key) == "auto":
            pairs = zip((asked.batch, asked.learning_rate), schedule[key], strict=True)
            schedule[key] = [share if value == "auto" else 1.0 for value, share in pairs]
    own = {"title": request.spec.title, "evaluation": request.spec.evaluation}
    spec = parent.spec.model_copy(update={"ipf": before.model_copy(update=schedule), **own})
    return with_files_of(spec, request.spec)


def continued_start(experiment: Experiment, parent: Run) -> tuple[Any, History]:
    """The trainer's state and history at the first block past the parent's iterations."""
    trainer, done = experiment.trainer, int(parent.spec.ipf.iterations)
    later = (index for index, block in enumerate(trainer.blocks) if block.iteration > done)
    if (first := next(later, None)) is None:
        raise InputError(
            f'{parent.path} cannot be continued: "{parent.spec.ipf.method}" has no further '
            "iterations. Train a new run."
        )
    saved = parent.read_weights()
    state = trainer.continued(saved.like(trainer.blank_weights()))
    # The new iterations take the numbers of any extra ones that the parent ran.
    return state, History(blocks=first, iterations=saved.notes["iterations"][:done])


def _require_same_problem(request: Request, parent: Run) -> None:
    # A key may be as the parent was given it, or as the parent resolved it.
    manifest = parent.manifest
    asked = manifest.comparable(request)
    from_resolved = changed_keys(manifest.comparable(Request(parent.spec, manifest.digests)), asked)
    changed = [
        key
        for key in changed_keys(manifest.given, asked)
        if key in from_resolved and not key.startswith("ipf.")
    ]
    if changed:
        raise InputError(
            f"The spec differs from {parent.path} in {', '.join(changed)}. A continued run may "
            "change only [ipf] and [evaluation]: undo the rest, or train a new run."
        )


def _stretched(value: Any, iterations: int) -> Any:
    """A value with one entry per iteration keeps its last entry for the new ones."""
    if isinstance(value, list):
        return value + value[-1:] * (iterations - len(value))
    return value
