"""Whether a run worked, in plain words, and what to change if it did not."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

Metrics = Mapping[str, Any]

_MARGIN = 0.04  # of total variation, cost error or stray share, above the noise floor
_NATS_PER_DIMENSION = 0.5  # by which the validation NLL may trail the kernel estimate's
_TRAIN_LONGER = "raise ipf.steps, then time.steps and network.width"


class _Check(NamedTuple):
    name: str
    value: float
    noise_floor: float
    spread: float  # the margin that chance alone asks for, in noise floors
    fix: str

    @property
    def passed(self) -> bool:
        return self.value <= self.noise_floor + max(_MARGIN, self.spread * self.noise_floor)

    def __str__(self) -> str:
        return f"{self.name} {self.value:.3f} (noise floor {self.noise_floor:.3f})"


def verdict(metrics: Metrics, method: str, dim: int) -> dict[str, Any]:
    """`ok` and its `text`, from the final metrics. The test split's NLL plays no part."""
    checks = list(_checks(metrics, method))
    faults = [(str(check), check.fix) for check in checks if not check.passed]
    faults += _likelihood_faults(metrics.get("likelihood", {}), dim)
    if faults:
        # Later faults mostly follow from the first, so its fix is the one to try.
        text = f"The run fell short: {'; '.join(fault for fault, _ in faults)}. {faults[0][1]}."
    else:
        text = f"The run worked: {'; '.join(map(str, checks))}."
        if "exact" not in metrics:
            text += " With no exact bridge to compare with, only the two ends are checked."
        text += _few_step_note(metrics, method)
    return {"ok": not faults, "text": text}


def _checks(metrics: Metrics, method: str) -> Iterator[_Check]:
    miss = "The samples miss the {}: " + _TRAIN_LONGER
    prior_fix, data_fix = miss.format("prior"), miss.format("data")
    bridge_fix = "The paths are not the bridge's: raise ipf.steps, then ipf.cells or ipf.iterations"
    if method == "score_matching":
        prior_fix = (
            "The noising process does not reach the prior: raise time.volatility or "
            'time.horizon, or build a bridge with ipf.method = "auto"'
        )
    elif method == "exact":
        prior_fix = data_fix = bridge_fix = (
            "The grids are too coarse: raise time.steps or ipf.cells"
        )
    elif method in ("implicit", "mean_matching"):
        prior_fix = data_fix = bridge_fix = (
            "This method needs several iterations, yet gathers error with each: set ipf.iterations "
            'from the convergence figure, raise ipf.steps, or use ipf.method = "auto"'
        )
    for side, fix in (("prior", prior_fix), ("data", data_fix)):
        floor = metrics[f"{side}_noise_floor"]
        yield _Check(f"{side} error", metrics[f"{side}_error"], floor, 0.5, fix)
    if exact := metrics.get("exact"):
        name = "error against the exact bridge"
        yield _Check(name, exact["marginal_error"], exact["noise_floor"], 0.5, bridge_fix)
        yield _Check("cost error", exact["cost_error"], exact["cost_noise_floor"], 4, bridge_fix)
    if "stray_share" in metrics:
        fix = f"Too many samples land far from the data: {_TRAIN_LONGER}"
        yield _Check("stray share", metrics["stray_share"], metrics["stray_noise_floor"], 0.5, fix)


def _likelihood_faults(likelihood: Metrics, dim: int) -> list[tuple[str, str]]:
    if "validation_nll" not in likelihood:
        return []
    ours, kernel = likelihood["validation_nll"], likelihood["kernel_validation_nll"]
    if ours <= kernel + _NATS_PER_DIMENSION * dim + 2 * likelihood["validation_nll_se"]:
        return []
    fault = f"validation NLL {ours:.2f} (a kernel estimate has {kernel:.2f})"
    fix = 'The density fits new points badly: leave marginals.data.smoothing at "auto", or '
    return [(fault, fix + _TRAIN_LONGER)]


def _few_step_note(metrics: Metrics, method: str) -> str:
    few = metrics.get("few_step")
    if few is None:
        return ""
    errors = {**metrics, **few}
    if method == "score_matching":  # Only its backward steps are learned.
        errors["prior_error"] = metrics["prior_error"]
    if "marginal_error" in few:
        errors["exact"] = few
    failed = [str(check) for check in _checks(errors, method) if not check.passed]
    if not failed:
        return f" Sampling in {few['steps']} steps passes too."
    return (
        f" Sampling in {few['steps']} steps is less exact, with {'; '.join(failed)}: "
        "raise few_step.steps or few_step.training_steps."
    )
