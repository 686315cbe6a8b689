"""What a run says while it works: a bar on a terminal, plain lines anywhere else."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich import progress as bars
from rich.console import Console

from rdsb.spec.base import Table, value_at

_SECONDS_BETWEEN_LINES = 10.0

_ERRORS = (
    ("data error", "data_error", "data_noise_floor"),
    ("prior error", "prior_error", "prior_noise_floor"),
    ("against exact", "marginal_error", "noise_floor"),
)


class Reporter:
    """Writes to standard error, and never reads text as markup."""

    def __init__(self, enabled: bool = True, prefix: str = "") -> None:
        """Runs that share a terminal give a `prefix`, and get plain lines that carry it."""
        self.enabled, self._prefix = enabled, prefix
        self._console = Console(
            stderr=True, quiet=not enabled, markup=False, emoji=False, highlight=False
        )

    def say(self, text: str) -> None:
        for line in text.splitlines():
            shown = "".join(letter if letter.isprintable() else " " for letter in line)
            self._console.print(self._prefix + shown, soft_wrap=True)

    def choices(self, choices: Mapping[str, str], spec: Table) -> None:
        for key, reason in choices.items():
            value = value_at(spec, tuple(key.split(".")))
            setting = (
                key if value is None or isinstance(value, dict) else f"{key} = {_brief(value)}"
            )
            self.say(f"auto: {setting} ({reason})")

    def iteration(self, metrics: Mapping[str, Any]) -> None:
        parts = [
            f"{label} {metrics[error]:.3g} (noise floor {metrics[floor]:.3g})"
            for label, error, floor in _ERRORS
            if metrics.get(error) is not None and metrics.get(floor) is not None
        ]
        if metrics.get("validation_nll") is not None:
            parts.append(f"validation NLL {metrics['validation_nll']:.3f}")
        self.say(f"iteration {metrics['iteration']}: {', '.join(parts)}")

    @contextmanager
    def steps(self, done: int, total: int) -> Iterator[Callable[[str, int], None]]:
        """Yield `advance(stage, count)`, which any thread may call."""
        if self._prefix or not self._console.is_terminal:
            yield _PlainLines(self.say, done, total).advance
            return
        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("left"),
        )
        with bars.Progress(
            *columns, console=self._console, transient=True, refresh_per_second=4
        ) as bar:
            task = bar.add_task("compiling", total=total, completed=done)
            yield lambda stage, count: bar.update(task, description=stage, advance=count)


class _PlainLines:
    def __init__(self, say: Callable[[str], None], done: int, total: int) -> None:
        self._say, self._first, self._done, self._total = say, done, done, total
        self._started = self._last_line = time.monotonic()
        self._lock = threading.Lock()

    def advance(self, stage: str, count: int) -> None:
        with self._lock:
            self._done += count
            now = time.monotonic()
            if count == 0 or now - self._last_line < _SECONDS_BETWEEN_LINES:
                return
            self._last_line = now
            pace = (now - self._started) / (self._done - self._first)
            left = timedelta(seconds=round(pace * (self._total - self._done)))
            self._say(f"{stage}: step {self._done:,} of {self._total:,}, {left} left")


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value))}]"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
