"""What the figures know of a finished run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from rdsb.evaluation.gallery import Gallery
from rdsb.marginals.files.convention import Convention
from rdsb.spec.models import Spec


@dataclass(frozen=True, eq=False)
class RunResults:
    """A run's resolved spec, its metrics.json, its samples and, in a sweep, its swept values."""

    name: str
    spec: Spec
    metrics: dict[str, Any]
    gallery: Gallery
    settings: dict[str, Any] = field(default_factory=dict)
    convention: Convention | None = None  # how the run's file, if it has one, writes points

    @property
    def title(self) -> str:
        return self.spec.title or self.name

    @property
    def iterations(self) -> list[dict[str, Any]]:
        return self.metrics.get("iterations", [])
