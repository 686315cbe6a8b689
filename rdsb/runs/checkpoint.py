"""How far a run's training has come, saved together with the trainer's state."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from rdsb.runs.damage import reading
from rdsb.runs.folder import RunFolder
from rdsb.runs.tensors import Tensors, load_tensors, save_tensors


@dataclass
class History:
    blocks: int = 0
    """How many of the trainer's blocks are done."""

    iterations: list[dict[str, Any]] = field(default_factory=list)
    """The metrics of each finished iteration."""

    losses: dict[str, float] = field(default_factory=dict)
    """The latest losses of the iteration under way."""

    seconds: dict[str, float] = field(default_factory=dict)
    """The time spent in each phase, over all resumptions."""

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.spend(phase, time.perf_counter() - started)

    def spend(self, phase: str, seconds: float) -> None:
        self.seconds[phase] = round(self.seconds.get(phase, 0.0) + seconds, 3)


def save_checkpoint(folder: RunFolder, state: Any, history: History) -> None:
    save_tensors(folder.checkpoint, state, asdict(history))


def load_checkpoint(folder: RunFolder) -> tuple[Tensors, History]:
    saved = load_tensors(
        folder.checkpoint, "Restore it from a copy, or delete the run folder to start again."
    )
    with reading(folder.checkpoint):
        return saved, History(**saved.notes)
