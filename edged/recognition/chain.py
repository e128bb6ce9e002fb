"""Runs the matchers of one probe against an index."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edged.api import Floats, Template
from edged.recognition.fusion import Fusion
from edged.recognition.index import ChainStage, Index

Probes = Sequence[Template | None]
"""One face as each stage describes it; None where a stage abstains."""


class MatcherFailed(Exception):
    def __init__(self, stage: ChainStage) -> None:
        super().__init__(f"matcher {stage.name} failed")


@dataclass(frozen=True, slots=True, eq=False)
class Scores:
    fused: Floats
    """(people,); -inf where no stage gave a score."""
    per_stage: Floats
    """(stages, people); NaN where that stage gave none."""


def run_chain(stages: Sequence[ChainStage], fusion: Fusion, probes: Probes, index: Index) -> Scores:
    raw = np.full((len(stages), index.photo_count), np.nan)
    # The best of n photos gives a stranger n chances.
    photo_cost = np.log10(index.photo_counts)
    fused_cost = photo_cost * fusion.can_name
    rows: NDArray[np.intp] = np.arange(len(index.people))
    # Stages that score everyone go first, so that no shortlist is drawn up without a strong stage's say.
    for number in sorted(range(len(stages)), key=lambda number: stages[number].shortlist is not None):
        stage, probe = stages[number], probes[number]
        if probe is None:
            continue
        if stage.shortlist is not None and len(rows) > stage.shortlist:
            so_far = index.best_photo(fusion.rank(raw))[rows]
            rows = rows[np.argsort(-so_far, kind="stable")[: stage.shortlist]]
        try:
            raw[number] = index.raw_scores(stage, probe, rows)
        except Exception as error:
            raise MatcherFailed(stage) from error

    calibrated = fusion.calibrated(raw)
    fused = np.fmax(index.best_photo(fusion.fuse(raw, calibrated)) - fused_cost, -np.inf)
    if len(rows) < len(fused):
        # Whoever fell off a shortlist was not fully compared, and so cannot come first.
        finalists = fused[rows]
        fused = np.minimum(fused, np.nextafter(finalists.min(), -np.inf))
        fused[rows] = finalists
    stage_cost = np.outer([curve is not None for curve in fusion.curves], photo_cost)
    return Scores(fused, index.best_photo(calibrated) - stage_cost)
