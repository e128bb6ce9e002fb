"""Knows a picture on the wall again after someone has passed in front of it.

Stillness alone proves nothing, since people stand still too. But nobody comes back to the same pixels with
the same expression. So a face that never moved is remembered when it disappears, and is a portrait for as
long as exactly that is seen in exactly that place.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Box, Floats, Frame, Pixels
from edged.tracking.tracker import MAX_TRACKS, PATCH_PX, SEARCH_PX, STEADY_CORRELATION, Track, surroundings

SAME_WHOLE, SAME_PART = 0.85, 0.92
"""The correlations from which a face, or one side of a partly covered one, is the same picture."""
LEAST_STILL_S = 1.0
"""Enough, if something was then seen to pass in front of it."""
SURE_STILL_S = 60.0
"""Enough, however it then disappeared, as when the light is switched off."""
WATCH_S = 1.0
"""How long a place is watched for what covers it."""
DOUBT_S = 0.3
"""A portrait's track must show something else for this long, in the same place, to be a visitor's."""
FORGET_S = 24 * 3600.0
_THIRD = PATCH_PX // 3
_SIDES = (np.s_[:_THIRD], np.s_[-_THIRD:], np.s_[:, :_THIRD], np.s_[:, -_THIRD:])
_CELLS, _CHANGE_LEVELS, _CHANGED_CELLS, _LEAST_CHANGES = 12, 12, 3, 2


class Owner(NamedTuple):
    """The visit that a track has."""

    visit: str
    named: bool


@dataclass(eq=False, slots=True)
class _StillFace:
    box: Box
    patch: Floats
    owner: Owner
    tracklet: int
    since_s: float
    seen_s: float
    nearby: Pixels | None = None
    """A coarse view of the place, while it is watched."""
    changes: int = 0

    @property
    def still_s(self) -> float:
        return self.seen_s - self.since_s

    def is_at(self, box: Box) -> bool:
        side = self.box.side
        return math.dist(box.centre, self.box.centre) < 0.25 * side and 0.75 < box.side / side < 1.33

    def shown(self, luma: Pixels, partly: bool = False) -> bool:
        """Allows for a camera that shakes by one of the patch's pixels."""
        margin = SEARCH_PX - 1
        window = surroundings(luma, self.box)[margin:-margin, margin:-margin]
        _, correlation, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(window, self.patch, cv2.TM_CCOEFF_NORMED))
        if correlation >= SAME_WHOLE or not partly:
            return correlation >= SAME_WHOLE
        seen = window[y : y + PATCH_PX, x : x + PATCH_PX]
        sides = ((seen[side], self.patch[side]) for side in _SIDES)
        return any(np.vdot(a, b) > SAME_PART * np.linalg.norm(a) * np.linalg.norm(b) for a, b in sides)

    def covered(self, frame: Frame, tracks: Sequence[Track]) -> bool:
        """Watch the place for one more frame. Whether something has been seen in front of it."""
        if not (place := self.box.scaled(3).cut(frame.luma)).size:
            return False
        before = self.nearby
        self.nearby = cv2.resize(place, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
        if before is not None:
            if (cv2.absdiff(before, self.nearby) > _CHANGE_LEVELS).sum() >= _CHANGED_CELLS:
                self.changes += 1
            else:
                self.nearby = before  # At a high frame rate, a change takes several frames.
        # Where frames are far apart, a visitor is there at once. That is too little to pass over a name.
        faces = (track.box for track in tracks if track.detected_s == frame.monotonic_s)
        by_a_face = not self.owner.named and any(box.intersection(self.box).area for box in faces)
        return self.changes >= _LEAST_CHANGES or by_a_face


class Portraits:
    def __init__(self) -> None:
        self._still: dict[Track, _StillFace] = {}
        self._watched: list[_StillFace] = []
        self._known: deque[_StillFace] = deque(maxlen=MAX_TRACKS)
        self._moving: set[str] = set()
        """Visits whose face has been seen to move."""
        self._doubted: dict[Track, float] = {}
        """Since when a portrait's track has shown something else."""
        self.shown: dict[Track, _StillFace] = {}
        """The tracks that are on a portrait. A portrait's first visit is not among them."""

    def update(self, frame: Frame, tracks: Sequence[Track], owners: Mapping[Track, Owner]) -> None:
        now = frame.monotonic_s
        for track, face in list(self._still.items()):
            if not self._stays(face, track, frame, track in tracks, owners.get(track)):
                del self._still[track]
        for face in list(self._watched):
            known = face.still_s >= SURE_STILL_S or face.covered(frame, tracks)
            if known:
                self._known.append(face)
            if known or now - face.seen_s > WATCH_S:
                self._watched.remove(face)
        while self._known and now - self._known[0].seen_s > FORGET_S:
            self._known.popleft()
        self._moving &= {owner.visit for owner in owners.values()}
        self.shown = {track: face for track, face in self.shown.items() if track in tracks}
        self._doubted = {track: since_s for track, since_s in self._doubted.items() if track in self.shown}
        for track in tracks:
            if track.detected_s == now:
                self._examine(track, frame, owners.get(track))

    def _stays(
        self, face: _StillFace, track: Track, frame: Frame, tracked: bool, owner: Owner | None
    ) -> bool:
        now = frame.monotonic_s
        if tracked and owner and owner.visit == face.owner.visit and track.tracklet == face.tracklet:
            face.owner, detected, in_place = owner, track.detected_s == now, face.is_at(track.box)
            steady = in_place and track.correlation >= STEADY_CORRELATION
            if steady and (not detected or face.shown(frame.luma)):
                face.seen_s = now
                return True
            if (detected or not in_place) and not face.shown(frame.luma, partly=True):
                self._moved(face)
                return False
        if face.still_s >= LEAST_STILL_S:
            self._watched.append(face)
        return False

    def _moved(self, face: _StillFace) -> None:
        """This is a person, and so were their earlier poses. A glimpse may be of someone passing by."""
        self._moving.add(visit := face.owner.visit)
        if face.still_s >= LEAST_STILL_S:
            self._watched = [other for other in self._watched if other.owner.visit != visit]
            self._known = deque((other for other in self._known if other.owner.visit != visit), MAX_TRACKS)

    def _examine(self, track: Track, frame: Frame, owner: Owner | None) -> None:
        now, visit = frame.monotonic_s, owner and owner.visit
        here = (face for face in self._known if face.owner.visit != visit and face.is_at(track.box))
        if portrait := next((face for face in here if face.shown(frame.luma, partly=True)), None):
            self._known.remove(portrait)
            self._known.append(portrait)
            portrait.seen_s, self.shown[track] = now, portrait
            self._doubted.pop(track, None)
        elif portrait := self.shown.get(track):
            if not portrait.is_at(track.box) or now - self._doubted.setdefault(track, now) >= DOUBT_S:
                del self.shown[track]
        elif owner and track not in self._still and owner.visit not in self._moving:
            self._still[track] = _StillFace(track.box, track.patch, owner, track.tracklet, now, now)
