"""When a visit without a name was probably someone. A suggestion opens nothing: a manager decides."""

import math
from collections.abc import Sequence

from edged.api import Verdict

HIGH = 1.3
"""Above the best score that chance gives among so many people: about one stranger in twenty gets there."""
LEAD = 1.0
"""Over the runner-up. A weak matcher scores everyone low on another day, and still ranks them well."""
FEWEST_PEOPLE = 5


def probable(scores: Sequence[float], people: int) -> bool:
    """`scores` are the highest, in falling order. `python -m benchmarks.history` measures the outcome."""
    chance = math.log10(max(people, FEWEST_PEOPLE))
    leads = len(scores) > 1 and scores[0] - scores[1] >= LEAD
    return scores[0] >= chance + (0 if leads else HIGH)


def likely(verdict: Verdict, people: int) -> str | None:
    """The best candidate's id, if it was probably them."""
    if not verdict.candidates or verdict.threshold is None:
        return None
    scores = [candidate.score for candidate in verdict.candidates]
    return verdict.candidates[0].identity.id if probable(scores, people) else None
