"""When a visit without a name was probably someone. A suggestion opens nothing: a manager decides."""

import math

from edged.api import Verdict

STRANGERS_SUGGESTED = 0.1
"""The share of strangers' looks that may get a suggestion. `python -m benchmarks.history` measures it."""
FEWEST_PEOPLE = 5


def suggestion_threshold(people: int) -> float:
    return math.log10(max(people, FEWEST_PEOPLE) / STRANGERS_SUGGESTED)


def likely(verdict: Verdict, people: int) -> str | None:
    """The best candidate's id, if few strangers would score as much among so many people."""
    if verdict.score is None or verdict.threshold is None:
        return None
    return verdict.candidates[0].identity.id if verdict.score >= suggestion_threshold(people) else None
