"""When a visit without a name was probably someone. A suggestion opens nothing: a manager decides."""

import math

from edged.api import Verdict
from edged.recognition import Recogniser

HIGH = 1.3
"""Above the best score that chance gives among so many people: about one stranger in twenty gets there."""
LEAD = 1.0
"""Over the runner-up. A weak matcher scores everyone low on another day, and still ranks them well."""
FEWEST_PEOPLE = 5


def likely(verdict: Verdict, people: int, recogniser: Recogniser) -> str | None:
    """The best candidate's id, if it was probably them. `python -m benchmarks.history` measures how often."""
    if not verdict.candidates or verdict.threshold is None:
        return None
    best, *others = verdict.candidates
    leads = bool(others) and best.score - others[0].score >= LEAD
    # A strong matcher gives the same person more than chance, so a lead at a low score is a look-alike's.
    needed = min(HIGH, recogniser.lead.matcher.plausible[0]) if leads else HIGH
    return best.identity.id if best.score >= math.log10(max(people, FEWEST_PEOPLE)) + needed else None
