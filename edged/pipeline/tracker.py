"""Follows faces from frame to frame."""

import math
from dataclasses import dataclass, replace

from edged.api import Box, Detector, Face, Floats, Frame, SourceOptions
from edged.pipeline.appearance import locate, patch_of, surroundings
from edged.pipeline.motion import MotionGate
from edged.pipeline.view import View

FOLLOW_EVERY_S = 0.06
SMOOTH_FIT = 0.7
"""Below this correlation with the frame before, the face may be someone else's."""
HOLD_FIT = 0.6
HOLD_S = 4.0
"""How long correlation alone keeps a face that the detector has lost, as when the head tilts or turns."""
MAX_TRACKS = 32


@dataclass(eq=False, slots=True)
class Track:
    face: Face
    """As last detected."""
    box: Box
    patch: Floats
    detected_s: float
    seen_s: float
    stretch: int = 0
    """Rises whenever the track may have jumped to another face."""
    doubtful: bool = False
    """Set while this is probably no face: it is then not worth holding."""


class Tracker:
    def __init__(self, detector: Detector, source: SourceOptions, view: View, gone_after_s: float) -> None:
        self.tracks: list[Track] = []
        self._detector = detector
        self._view = view
        self._gate = MotionGate(source.min_face_px, view.mask)
        self._gone_after_s = gone_after_s
        self._followed_s = -math.inf

    def reset(self) -> None:
        self.tracks = []
        self._followed_s = -math.inf
        self._gate.reset()

    def update(self, frame: Frame) -> None:
        """Drops lost tracks. Those whose `detected_s` becomes this frame's time have a fresh face."""
        now = frame.monotonic_s
        if now - self._followed_s < FOLLOW_EVERY_S:
            return
        # Frames may be far apart; a face that was there in the last one has not been seen to be gone.
        self.tracks = [
            track for track in self.tracks if track.seen_s == self._followed_s or self._recent(track, now)
        ]
        self._followed_s = now
        for track in sorted(self.tracks, key=lambda track: -track.detected_s):
            self._follow(track, frame)
        self._scan(frame)
        self.tracks = [track for track in self.tracks if self._recent(track, now)]

    def _recent(self, track: Track, now: float) -> bool:
        return now - track.seen_s < self._gone_after_s - 1e-6

    def _taken(self, box: Box, now: float) -> bool:
        """Whether a face that is already detected in this frame covers the box."""
        found = (track.box for track in self.tracks if track.detected_s == now)
        return any(box.intersection(other).area > 0.5 * min(box.area, other.area) for other in found)

    def _follow(self, track: Track, frame: Frame) -> None:
        now, bgr = frame.monotonic_s, frame.bgr
        moved = track.face.placed(bgr, track.box.x - track.face.box.x, track.box.y - track.face.box.y)
        face = self._detector.follow(bgr, replace(moved, box=track.box))
        if face and self._view.counts(face.box, bgr) and not self._taken(face.box, now):
            self._attach(track, face, now)
        elif now - track.detected_s < HOLD_S and not track.doubtful:
            fit, box = locate(track.patch, surroundings(bgr, track.box), track.box)
            if fit >= HOLD_FIT and self._view.counts(box, bgr) and not self._taken(box, now):
                track.box, track.seen_s, track.patch = box, now, patch_of(surroundings(bgr, box))

    def _attach(self, track: Track, face: Face, now: float) -> None:
        # Compared at the old size: a detector's box jitters more than the face does.
        same_size = Box.around(*face.box.centre, track.box.width, track.box.height)
        window = surroundings(face.bgr, same_size)
        if locate(track.patch, window, same_size)[0] < SMOOTH_FIT:
            track.stretch += 1
        track.patch = patch_of(window if same_size == face.box else surroundings(face.bgr, face.box))
        track.face, track.box, track.detected_s, track.seen_s = face, face.box, now, now

    def _scan(self, frame: Frame) -> None:
        now = frame.monotonic_s
        regions, min_face_px = self._gate.regions(frame, [t.box for t in self.tracks if t.detected_s == now])
        for region in regions:
            for found in self._detector.detect(region.cut(frame.bgr), min_face_px):
                face = found.placed(frame.bgr, region.x, region.y)
                if self._view.admits(face) and not self._taken(face.box, now):
                    self._admit(face, now)

    def _admit(self, face: Face, now: float) -> None:
        """Give a scanned face to the lost track nearest to it, or else to a new one."""

        def distance(track: Track) -> float:
            sizes = sorted([track.box.side, face.box.side])
            return (
                math.dist(track.box.centre, face.box.centre) / sizes[1]
                if sizes[1] < 2 * sizes[0]
                else math.inf
            )

        nearest = min((track for track in self.tracks if track.detected_s != now), key=distance, default=None)
        if nearest and distance(nearest) < 1.5:
            self._attach(nearest, face, now)
        elif len(self.tracks) < MAX_TRACKS:
            self.tracks.append(Track(face, face.box, patch_of(surroundings(face.bgr, face.box)), now, now))
