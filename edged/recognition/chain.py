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
    raw = np.full((len(stages), len(index.weights)), np.nan)
    rows: NDArray[np.intp] = np.arange(len(index.people))
    # Stages that score everyone go first, so that no shortlist is drawn up without a strong stage's say.
    for number in sorted(range(len(stages)), key=lambda number: stages[number].shortlist is not None):
        stage, probe = stages[number], probes[number]
        if probe is None:
            continue
        if stage.shortlist is not None and len(rows) > stage.shortlist:
            so_far = index.highest(fusion.rank(raw))[rows]
            rows = rows[np.argsort(-so_far, kind="stable")[: stage.shortlist]]
        try:
            raw[number] = index.raw_scores(stage, probe, rows)
        except Exception as error:
            raise MatcherFailed(stage) from error

    calibrated = fusion.calibrated(raw)
    by_person = index.combined if fusion.can_name else index.highest
    fused = np.fmax(by_person(fusion.fuse(raw, calibrated)), -np.inf)
    if len(rows) < len(fused):
        # Whoever fell off a shortlist was not fully compared, and so cannot come first.
        finalists = fused[rows]
        fused = np.minimum(fused, np.nextafter(finalists.min(), -np.inf))
        fused[rows] = finalists
    per_stage = [
        index.combined(row) if curve else index.highest(row)
        for row, curve in zip(calibrated, fusion.curves, strict=True)
    ]
    return Scores(fused, np.array(per_stage))
