"""Groups faces by person, with no gallery: for albums, and for visitors who have no name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edged.api import Face, Floats, Template, UserError
from edged.parallel import parallel_map
from edged.recognition.recogniser import Recogniser

MAX_FACES = 20_000
"""Every pair takes four bytes, so this many take 800 MB."""
LINK_SCORE = 4.0
"""Two groups are one person if their pairs of faces reach this calibrated score on average.

Two look-alikes in Caltech average 3.6, and at 4.5 only 86% of LFW's true pairs are found.
"""
_BLOCK = 2048


class Described(NamedTuple):
    """A face as the strongest matcher sees it, from both sides of a comparison. It holds no picture."""

    probe: Template | None
    template: Template | None


def describe(recogniser: Recogniser, face: Face) -> Described:
    return Described(
        recogniser.probes(face)[recogniser.fusion.lead], recogniser.template(recogniser.lead, face)
    )


def cluster(recogniser: Recogniser, faces: Sequence[Described]) -> list[list[int]]:
    """The faces' positions, person by person, the largest group first.

    A face stays alone if the matcher abstains on it, and all do if the matcher is not calibrated.
    """
    if len(faces) > MAX_FACES:
        raise UserError(f"more than the limit of {MAX_FACES:,} faces to group at once")
    curve = recogniser.fusion.curves[recogniser.fusion.lead]
    usable = {
        number: (probe, template)
        for number, (probe, template) in enumerate(faces)
        if curve and probe is not None and template is not None
    }
    groups = [[number] for number in range(len(faces)) if number not in usable]
    if curve and usable:
        matcher, numbers = recogniser.lead.matcher, list(usable)
        probes, templates = zip(*usable.values(), strict=True)
        starts = range(0, len(numbers), _BLOCK)
        blocks = [matcher.index(templates[start : start + _BLOCK]) for start in starts]

        def against_earlier(row: int) -> Floats:
            raw = [matcher.score(probes[row], block) for block in blocks[: row // _BLOCK + 1]]
            return curve.standard(np.concatenate(raw)[:row])

        similarity = np.zeros((len(numbers), len(numbers)), np.float16)
        for row, scores in enumerate(parallel_map(against_earlier, range(len(numbers)))):
            similarity[row, :row] = similarity[:row, row] = scores
        cut = float(curve.standard(curve.raw_at(np.array(LINK_SCORE))))
        groups += [[numbers[row] for row in rows] for rows in average_linkage(similarity, cut)]
    return sorted(map(sorted, groups), key=lambda group: (-len(group), group[0]))


def average_linkage(similarity: Floats, cut: float) -> list[list[int]]:
    """Merges groups while their mean similarity reaches `cut`. The symmetric matrix is overwritten.

    By the nearest-neighbour chain. SciPy's would take four times the memory, in two copies of doubles.
    """
    np.fill_diagonal(similarity, -np.inf)
    merging = {row: [row] for row in range(len(similarity))}
    closed = np.zeros(len(similarity), np.float32)  # -inf once a row is merged away, or can merge no further
    groups: list[list[int]] = []
    chain: list[int] = []
    while merging:
        chain = chain or [next(iter(merging))]
        last = chain[-1]
        scores = similarity[last] + closed
        nearest = int(scores.argmax())
        if scores[nearest] < cut:
            groups.append(merging.pop(chain.pop()))
        elif len(chain) > 1 and scores[chain[-2]] >= scores[nearest]:
            kept = chain[-2]
            share = len(merging[last]) / (len(merging[last]) + len(merging[kept]))
            mean = share * scores + (1 - share) * similarity[kept].astype(np.float32)
            similarity[kept] = similarity[:, kept] = mean
            merging[kept] += merging.pop(last)
            del chain[-2:]
        else:
            chain.append(nearest)
            continue
        closed[last] = -np.inf
    return groups
