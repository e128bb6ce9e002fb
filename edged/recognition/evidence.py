"""What a visit has shown so far. It lives in memory and goes with the visit."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edged.api import Face, Floats, Identity, Template
from edged.recognition.chain import Probes

POOLED_LOOKS = 5


class Anchor(NamedTuple):
    face: Face
    person_id: str
    score: float
    """Against that person's photos, from this look alone."""


@dataclass(slots=True, eq=False)
class Evidence:
    tests: int = 0
    """How often this visit has been compared with the gallery."""
    person: Identity | None = None
    """Set once the visit has a name."""
    anchor: Anchor | None = None
    """The look that best showed who this is. After the name, only one that earns it alone takes over."""
    checks: int = 0
    """How often the name has been checked since it was last confirmed."""
    before_jump: Face | None = None
    """Set while the track of a visit without a name may have moved on from this face to another."""
    _best: list[tuple[float, Probes]] = field(default_factory=list)

    def add(self, weight: float, probes: Probes) -> None:
        """Keep this look and the best of the earlier ones."""
        self._best = [(weight, probes), *sorted(self._best, key=lambda look: -look[0])[: POOLED_LOOKS - 1]]

    def offer(self, look: Anchor, names: bool) -> None:
        """Up to the name, keep the strongest look: the one that tips the pool over may be a weak one."""
        held = self.anchor
        if held is None or look.score > held.score or (names and held.person_id != look.person_id):
            self.anchor = look

    def looks(self, stage: int) -> tuple[list[Template], Floats]:
        """One stage's probes, and weights that add up to 1."""
        looks = [(probe, weight) for weight, probes in self._best if (probe := probes[stage]) is not None]
        weights = np.array([weight for _, weight in looks], np.float32)
        return [probe for probe, _ in looks], weights / weights.sum()
