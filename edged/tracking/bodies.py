"""Gives faces to the people whom a source follows itself, so that each of them is one visit."""

import math
from collections.abc import Callable
from dataclasses import replace

from edged.api import Body, Frame
from edged.tracking.tracker import Track, Tracker

MARGIN = 0.15
"""Of a body's size. Its box is a little older than the picture."""
HEAD_AT = 0.2
"""How far down a body's box the face is expected."""
LOWEST_HEAD = 0.6
"""A face further down a tall box is that of someone in front, or a print on a shirt."""
STILL_S = 1.0
CLEARLY_NEARER = 0.5
"""In face widths. If two pairings are closer than this, neither is made, lest a neighbour get the name."""


class BodyTracker:
    """A body keeps its track while its face is hidden. A face that is on no body is not looked at.

    A source may report a box only every few seconds. So a box serves to pair a body with a face, and the
    face is then followed in the pictures.
    """

    def __init__(self, faces: Tracker, rotate: int) -> None:
        self._faces, self._rotate = faces, rotate
        self._bodies: dict[str, Body] = {}
        self._tracks: dict[str, Track] = {}
        self._portraits: dict[Track, float] = {}
        """Faces that stayed still while a body came up to them, with their `moved_s`."""

    @property
    def tracks(self) -> list[Track]:
        return list(self._tracks.values())

    def reset(self) -> None:
        self._faces.reset()
        self._bodies, self._tracks, self._portraits = {}, {}, {}

    def update(self, frame: Frame, needs_face: Callable[[Track], bool]) -> None:
        if not frame.bodies:
            self.reset()
            return
        before, self._bodies = self._bodies, {body.id: body for body in frame.bodies}
        self._faces.update(frame, needs_face)
        followed = self._faces.tracks
        for key, track in list(self._tracks.items()):
            body = self._bodies.get(key)
            if body is None:
                del self._tracks[key]
            elsewhere = body is None or (body != before[key] and self._distance(body, track) == math.inf)
            if elsewhere and track in followed:
                followed[followed.index(track)] = replace(track, source_id=None)
        self._note_portraits(before, frame.monotonic_s)
        for body, face in self._pairs(frame.monotonic_s):
            track = self._tracks.setdefault(body.id, face)
            track.source_id = body.id
            if track is not face:
                self._faces.resume(track, face)

    def _note_portraits(self, before: dict[str, Body], now: float) -> None:
        moves = [(before[key], body) for key, body in self._bodies.items() if key in before]
        self._portraits = {
            face: face.moved_s
            for face in self._faces.tracks
            if self._portraits.get(face) == face.moved_s
            or (
                now - face.moved_s >= STILL_S
                and any(
                    self._distance(new, face) < self._distance(old, face) == math.inf for old, new in moves
                )
            )
        }

    def _pairs(self, now: float) -> list[tuple[Body, Track]]:
        followed = self._faces.tracks
        distances = {
            (body, face): self._distance(body, face)
            for body in self._bodies.values()
            if self._tracks.get(body.id) not in followed
            for face in followed
            if face.source_id is None and face.seen_s == now and face not in self._portraits
        }
        return [
            (body, face)
            for (body, face), distance in distances.items()
            if distance < math.inf
            and all(
                other >= distance + CLEARLY_NEARER
                for (other_body, other_face), other in distances.items()
                if (other_body == body) != (other_face is face)
            )
        ]

    def _distance(self, body: Body, track: Track) -> float:
        """From a face to where this body's should be, in face widths. Infinite if it is not on the body."""
        _, left, top, right, bottom = body
        for _turn in range(self._rotate // 90):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        rows, columns = track.face.bgr.shape[:2]
        width, height = (right - left) * columns, (bottom - top) * rows
        x, y = track.box.centre
        across, down = x - (left + right) / 2 * columns, y - top * rows
        lowest = min(height, max(width, LOWEST_HEAD * height))
        if abs(across) > (0.5 + MARGIN) * width or not -MARGIN * height <= down <= lowest:
            return math.inf
        return math.hypot(across, down - HEAD_AT * height) / track.box.side
