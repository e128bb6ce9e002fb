"""Single pictures that follow each other closely, as from a doorbell: which faces are the same visitor's."""

import math
from collections import deque
from collections.abc import Mapping

from edged.api import Face, Identity, assess
from edged.recognition import Recogniser
from edged.tracking.tracker import Track
from edged.visits.visit import Visit

KEPT_FACES = 3
MOST_OPEN = 16
SURELY_SAME = 3.0
"""A mistake here would hide a stranger in a known person's visit. One stranger in 1,000 is this alike."""


class Burst:
    """The pictures may be cropped anew each time, so only the faces tell, and not their places."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser, self._lead = recogniser, recogniser.lead.matcher
        self._faces: dict[Track, deque[Face]] = {}

    @property
    def tracks(self) -> list[Track]:
        return list(self._faces)

    def track_of(self, face: Face, person: Identity | None, visits: Mapping[Track, Visit]) -> Track | None:
        """Which of these visits the face continues. `person` is the name that it gets on its own."""
        margins = {track: self._margin(face, person, track, visit) for track, visit in visits.items()}
        return max((track for track in margins if margins[track] >= 0), key=margins.__getitem__, default=None)

    def add(self, track: Track, face: Face) -> None:
        self._faces.setdefault(track, deque(maxlen=KEPT_FACES)).append(face)

    def forget(self, track: Track) -> None:
        self._faces.pop(track, None)

    def _margin(self, face: Face, person: Identity | None, track: Track, visit: Visit) -> float:
        if person and visit.person:
            return math.inf if person.id == visit.person.id else -math.inf
        named, margins = person or visit.person, []
        for earlier in self._faces[track]:
            qualities = assess(face), assess(earlier)
            poor = any(quality.refusal or abs(quality.yaw) > self._lead.max_yaw for quality in qualities)
            if poor:  # It cannot tell two strangers apart, and a second alert would add little.
                needed = self._lead.plausible[0] if named else 0
            else:
                needed = SURELY_SAME if named else self._lead.other_face_score
            margins.append((self._recogniser.likeness(face, earlier) or 0) - needed)
        return max(margins)
