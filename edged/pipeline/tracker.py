"""Follows faces from frame to frame."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from edged.api import Box, Detector, Face, Floats, Frame, SourceOptions
from edged.pipeline.appearance import locate, patch_of, surroundings
from edged.pipeline.motion import MotionGate
from edged.pipeline.view import View

FOLLOW_EVERY_S = 0.06
DETECT_EVERY_S = 0.55
STEADY_FIT = 0.8
"""While the correlation stays above this and no look is due, the detector is asked only now and then."""
SMOOTH_FIT = 0.7
"""Below this correlation with the frame before, the face may be someone else's."""
SUDDEN_DROP = 0.15
"""So may one that stops being steady this abruptly: two people in one pose can pass `SMOOTH_FIT`."""
HOLD_FIT = 0.6
HOLD_S = 4.0
"""How long correlation alone keeps a face that the detector has lost, as when the head tilts or turns."""
MAX_TRACKS = 128
ALWAYS_AWAKE = 8
"""This many of the largest faces never rest."""
REST_AFTER_S, REST_FIT = 5.0, 0.9
"""A face that has neither moved nor changed for this long, as in a picture on the wall, may rest."""
REST_S = 30.0


@dataclass(eq=False, slots=True)
class Track:
    face: Face
    """As last detected."""
    box: Box
    patch: Floats
    detected_s: float
    seen_s: float
    moved_s: float
    """When it last moved or changed."""
    fit: float = 0.0
    """The correlation in the last frame."""
    missed: bool = False
    """Whether the last frame lacked it."""
    resting: bool = False
    """Set while correlation alone follows it, and it is not looked at."""
    stretch: int = 0
    """Rises whenever the track may have jumped to another face."""
    doubtful: bool = False
    """Set while this is probably no face: it is then not worth holding."""


def _covers(one: Box, other: Box) -> bool:
    return one.intersection(other).area > 0.5 * min(one.area, other.area)


class Tracker:
    def __init__(
        self,
        detector: Detector,
        source: SourceOptions,
        view: View,
        gone_after_s: float,
        most_tracks: int = MAX_TRACKS,
    ) -> None:
        """Beyond `most_tracks`, a resting face gives way to a new one; if none rests, the smallest does."""
        self.tracks: list[Track] = []
        self._detector = detector
        self._view = view
        self._gate = MotionGate(source.min_face_px, view.mask)
        self._gone_after_s, self._most_tracks = gone_after_s, most_tracks
        self._followed_s = -math.inf

    def reset(self) -> None:
        self.tracks = []
        self._followed_s = -math.inf
        self._gate.reset()

    def update(self, frame: Frame, needs_face: Callable[[Track], bool]) -> None:
        """Drops lost tracks. Those whose `detected_s` becomes this frame's time have a fresh face."""
        now = frame.monotonic_s
        if now - self._followed_s < FOLLOW_EVERY_S:
            return
        # Frames may be far apart; a face that was there in the last one has not been seen to be gone.
        self.tracks = [
            track for track in self.tracks if track.seen_s == self._followed_s or self._recent(track, now)
        ]
        for track in self.tracks:
            track.missed = track.seen_s != self._followed_s
        self._followed_s = now
        largest = sorted(self.tracks, key=lambda track: -track.box.area)[:ALWAYS_AWAKE]
        for track in sorted(self.tracks, key=lambda track: -track.detected_s):
            self._follow(track, frame, needs_face(track), may_rest=track not in largest)
        self._scan(frame)
        self.tracks = [track for track in self.tracks if self._recent(track, now)]

    def _recent(self, track: Track, now: float) -> bool:
        return now - track.seen_s < self._gone_after_s - 1e-6

    def _free(self, box: Box, frame: Frame) -> bool:
        """Whether the box is in view, and no face that was already seen in this frame covers it."""
        seen = (track.box for track in self.tracks if track.seen_s == frame.monotonic_s)
        return self._view.counts(box, frame.bgr) and not any(_covers(box, other) for other in seen)

    def _follow(self, track: Track, frame: Frame, needs_face: bool, may_rest: bool) -> None:
        now, bgr = frame.monotonic_s, frame.bgr
        fit, box = locate(track.patch, surroundings(bgr, track.box), track.box)
        since_s = now - track.detected_s
        jumped = track.missed or fit < SMOOTH_FIT or fit < min(STEADY_FIT, track.fit - SUDDEN_DROP)
        track.fit = fit
        if jumped or fit < REST_FIT or box != track.box:
            track.moved_s = now
        track.resting = may_rest and now - track.moved_s >= REST_AFTER_S and since_s < REST_S
        if track.resting:
            track.seen_s = now
            return
        if needs_face or jumped or fit < STEADY_FIT or since_s >= DETECT_EVERY_S:
            guess = box if fit >= HOLD_FIT else track.box
            (x, y), (old_x, old_y) = guess.centre, track.face.box.centre
            face = self._detector.follow(bgr, track.face.placed(bgr, round(x - old_x), round(y - old_y)))
            if face and self._free(face.box, frame):
                self._attach(track, face, now, jumped or guess.overlap(face.box) <= 0.4)
                return
        if fit >= HOLD_FIT and since_s < HOLD_S and not track.doubtful and self._free(box, frame):
            track.stretch += jumped
            track.box, track.seen_s = box, now
            if fit < STEADY_FIT:  # Renewing it more often only lets it drift.
                track.patch = patch_of(surroundings(bgr, box))

    def _attach(self, track: Track, face: Face, now: float, jumped: bool) -> None:
        track.stretch += jumped
        track.patch = patch_of(surroundings(face.bgr, face.box))
        track.face, track.box, track.detected_s, track.seen_s = face, face.box, now, now

    def _scan(self, frame: Frame) -> None:
        now = frame.monotonic_s
        regions, min_face_px = self._gate.regions(frame, [t.box for t in self.tracks if self._firm(t, now)])
        for region in regions:
            for found in self._detector.detect(region.cut(frame.bgr), min_face_px):
                face = found.placed(frame.bgr, region.x, region.y)
                known = any(self._firm(track, now) and _covers(face.box, track.box) for track in self.tracks)
                if self._view.admits(face) and not known:
                    self._admit(face, now)

    def _firm(self, track: Track, now: float) -> bool:
        """Seen in this frame, and not merely held by correlation after the detector lost it."""
        return track.seen_s == now and (track.resting or now - track.detected_s < DETECT_EVERY_S)

    def _admit(self, face: Face, now: float) -> None:
        """Give a scanned face to the lost track nearest to it, or else to a new one."""

        def distance(track: Track) -> float:
            small, large = sorted([track.box.side, face.box.side])
            reach = 0.7 if track.seen_s == now else 1.5
            return (
                math.dist(track.box.centre, face.box.centre) / (large * reach)
                if large < 2 * small
                else math.inf
            )

        nearest = min(
            (track for track in self.tracks if not self._firm(track, now)), key=distance, default=None
        )
        if nearest and distance(nearest) < 1:
            self._attach(nearest, face, now, jumped=True)
            return
        patch = patch_of(surroundings(face.bgr, face.box))
        self.tracks.append(Track(face, face.box, patch, now, now, now))
        if len(self.tracks) > self._most_tracks:
            self.tracks.remove(min(self.tracks, key=lambda track: (not track.resting, track.box.area)))
