"""A gallery, and the same gallery less any one person, for the price of one."""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edged.api import Floats, Template
from edged.recognition import Index, Stage, Subject, TemplateLoader


class Everyone(Index):
    """Remembers the scores of each thread's latest probe."""

    def __init__(self, stages: Sequence[Stage], people: Sequence[Subject], load: TemplateLoader) -> None:
        super().__init__(stages, people, load, None)
        self.stages, self.load = stages, load
        self._latest: dict[tuple[int, Stage], tuple[Template, Floats]] = {}

    def raw_scores(self, stage: Stage, probe: Template, rows: NDArray[np.intp]) -> Floats:
        if stage.shortlist is not None:
            return super().raw_scores(stage, probe, rows)
        key = threading.get_ident(), stage
        if key not in self._latest or self._latest[key][0] is not probe:
            self._latest[key] = probe, super().raw_scores(stage, probe, rows)
        return self._latest[key][1]


class Without(Index):
    """A raw score does not depend on who else is enrolled, so only votes need an index of their own."""

    def __init__(self, everyone: Everyone, person: str) -> None:
        self._everyone, self._row = everyone, everyone.row_of[person]
        others = [subject for subject in everyone.people if subject.identity.id != person]
        super().__init__([s for s in everyone.stages if s.whole_gallery], others, everyone.load, None)

    def raw_scores(self, stage: Stage, probe: Template, rows: NDArray[np.intp]) -> Floats:
        if stage.whole_gallery:
            return super().raw_scores(stage, probe, rows)
        scores = self._everyone.raw_scores(stage, probe, rows + (rows >= self._row))
        first = self._everyone.first_photo[self._row]
        return np.delete(scores, slice(first, first + self._everyone.photo_counts[self._row]))
