"""What a visit has shown so far. It lives in memory and goes with the visit."""

from dataclasses import dataclass, field

import numpy as np

from edged.api import Face, Floats, Identity, Template
from edged.recognition.chain import Probes

POOLED_LOOKS = 5


@dataclass(slots=True, eq=False)
class Evidence:
    tests: int = 0
    """How often this visit has been compared with the gallery."""
    person: Identity | None = None
    """Set once the visit has a name."""
    anchor: Face | None = None
    """The last look that was surely this person."""
    _best: list[tuple[float, Probes]] = field(default_factory=list)

    def add(self, weight: float, probes: Probes) -> None:
        """Keep this look and the best of the earlier ones."""
        self._best = [(weight, probes), *sorted(self._best, key=lambda look: -look[0])[: POOLED_LOOKS - 1]]

    def looks(self, stage: int) -> tuple[list[Template], Floats]:
        """One stage's probes, and weights that add up to 1."""
        looks = [(probe, weight) for weight, probes in self._best if (probe := probes[stage]) is not None]
        weights = np.array([weight for _, weight in looks], np.float32)
        return [probe for probe, _ in looks], weights / weights.sum()
