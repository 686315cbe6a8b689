"""Whether a run worked and what was not checked, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rdsb.evaluation.advice import Circumstances, Subject, advice
from rdsb.evaluation.counts import Error

Errors = Mapping[str, Error]  # by their keys in the metrics


class Check(NamedTuple):
    key: str
    name: str
    subject: Subject
    headline: bool = False  # whether the text quotes it when it passes


def _end_checks(side: Subject, file: Subject, stray_key: str) -> Iterator[Check]:
    yield Check(f"{side}_error", f"{side} error", side, headline=True)
    yield Check(f"{side}_missing_share", f"share of the {side} that is missed", side)
    yield Check(f"{side}_surplus_share", f"share of samples outside the {side}", side)
    yield Check(f"{side}_covariance_error", f"covariance error at the {side}", side)
    yield Check(f"{side}_file_error", f"error against the {file}", file, headline=True)
    yield Check(stray_key, f"stray share at the {side}", file, headline=True)
    yield Check(f"{side}_file_missing_share", f"share of the {file} that is missed", file)
    yield Check(f"{side}_file_surplus_share", f"share of samples outside the {file}", file)
    yield Check(f"{side}_file_covariance_error", f"covariance error against the {file}", file)
    yield Check(f"{side}_far_share", f"share of samples far from the {file}", file)


# Later faults mostly follow from earlier ones. A run is held to the checks whose errors it has.
CHECKS = (
    *_end_checks("prior", "prior file", "prior_stray_share"),
    *_end_checks("data", "data file", "stray_share"),
    Check("marginal_error", "error against the exact bridge", "paths", headline=True),
    Check("cost_error", "cost error", "paths", headline=True),
    Check("pairing_error", "pairing error", "pairing", headline=True),
    Check("likelihood_gap", "validation NLL above a kernel estimate's", "density"),
)

_DYNAMICS = (
    "whether the paths between the two ends are the system's dynamics, which two ends cannot tell: "
    "they are only the likeliest way for the reference's noise to join them"
)


def verdict(errors: Errors, run: Circumstances, unchecked: Sequence[str]) -> dict[str, Any]:
    """`ok`, its `text` and each of its `checks`. `unchecked` says what else could not be tested."""
    checks = [check for check in CHECKS if check.key in errors]
    records = {
        key: {"name": name, **errors[key]._asdict(), "ok": errors[key].passed}
        for key, name, *_ in checks
    }
    if faults := _faults(errors):
        fix = advice([check.subject for check in faults], run)
        text = f"The run fell short: {_quoted(faults, errors)}. {fix}"
    else:
        text = f"The run worked: {_quoted([check for check in checks if check.headline], errors)}."
    return {
        "ok": not faults,
        "text": f"{text} Not checked: {'. Nor '.join([_DYNAMICS, *unchecked])}.",
        "checks": records,
    }


def few_step_verdict(errors: Errors, steps: int, full_steps: int) -> tuple[bool, str]:
    """Whether sampling in few steps passes the same checks, and a sentence on it."""
    if not (faults := _faults(errors)):
        return True, f"Sampling in {steps} steps passes its checks."
    return False, (
        f"Sampling in {steps} steps falls short, with {_quoted(faults, errors)}, so `rdsb sample "
        f"--steps {steps}` will use the run's full {full_steps} steps instead. For a quick sampler "
        "that passes, raise few_step.steps or few_step.training_steps."
    )


def _faults(errors: Errors) -> list[Check]:
    return [check for check in CHECKS if check.key in errors and not errors[check.key].passed]


def _quoted(checks: Sequence[Check], errors: Errors) -> str:
    """Of the checks on one subject, those after the second add little."""
    parts, subjects = [], []
    for check in checks:
        subjects.append(check.subject)
        if subjects.count(check.subject) <= 2:
            value, floor, limit = error = errors[check.key]
            beside = f"noise floor {floor:.3f}" if error.passed else f"limit {limit:.3f}"
            parts.append(f"{check.name} {value:.3f} ({beside})")
    return "; ".join(parts)
