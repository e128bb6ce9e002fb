"""Follows faces from frame to frame, mostly by correlation, which is far cheaper than detecting."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from edged.api import Box, Detector, Face, Floats, Frame, Pixels, SourceOptions, centred
from edged.tracking.motion import MotionGate
from edged.tracking.region import RegionOfInterest

PATCH_PX = 24
SEARCH_PX = 10
"""How far the search goes on each side, in the patch's own pixels."""
FOLLOW_EVERY_S = 0.06
DETECT_EVERY_S = 0.55
STEADY_CORRELATION = 0.8
"""While the correlation stays above this and no look is due, the detector is asked only now and then."""
SMOOTH_CORRELATION = 0.7
"""Below this correlation with the frame before, the face may be someone else's."""
SUDDEN_DROP = 0.15
"""So may one that stops being steady this abruptly: two people in one pose can pass `SMOOTH_CORRELATION`."""
HOLD_CORRELATION = 0.6
HOLD_S = 4.0
"""How long correlation alone keeps a face that the detector has lost, as when the head tilts or turns."""
MAX_TRACKS = 128
ALWAYS_AWAKE = 8
"""This many of the largest faces never rest."""
REST_AFTER_S, REST_FIT = 5.0, 0.9
"""A face that has neither moved nor changed for this long, as in a picture on the wall, may rest."""
REST_S = 30.0


def surroundings(luma: Pixels, box: Box) -> Floats:
    """The box at `PATCH_PX` pixels with `SEARCH_PX` around it, without the shading that all faces share."""
    side = 2 * (PATCH_PX + 2 * SEARCH_PX)
    scale = 2 * PATCH_PX / box.side
    # OpenCV would copy the whole of a plane that is turned, or is one channel of a picture.
    (x, y), reach = box.centre, side / scale + 4
    near = Box.around(min(max(x, 0), luma.shape[1]), min(max(y, 0), luma.shape[0]), reach, reach).within(luma)
    matrix = centred((x - near.x, y - near.y), scale, side)
    window = cv2.warpAffine(near.cut(luma), matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    grey = cv2.pyrDown(window).astype(np.float32)
    return np.asarray(grey - cv2.blur(grey, (7, 7)))


def patch_of(window: Floats) -> Floats:
    return window[SEARCH_PX:-SEARCH_PX, SEARCH_PX:-SEARCH_PX]


def locate(patch: Floats, window: Floats, box: Box) -> tuple[float, Box]:
    """How well the patch fits in the box's surroundings, from -1 to 1, and the box moved to that place."""
    _, correlation, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED))
    step = box.side / PATCH_PX
    return (correlation if patch.any() else 0.0), box.shifted(
        round((x - SEARCH_PX) * step), round((y - SEARCH_PX) * step)
    )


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
    correlation: float = 0.0
    """The correlation in the last frame."""
    missed: bool = False
    """Whether the last frame lacked it."""
    resting: bool = False
    """Set while correlation alone follows it, and it is not looked at."""
    tracklet: int = 0
    """Rises whenever the track may have jumped to another face."""
    doubtful: bool = False
    """Set while this is probably no face: it is then not worth holding."""
    source_id: str | None = None
    """The id of the `Body` that it is on."""

    @classmethod
    def of(cls, face: Face, frame: Frame) -> "Track":
        now = frame.monotonic_s
        return cls(face, face.box, patch_of(surroundings(frame.luma, face.box)), now, now, now)


def _covers(one: Box, other: Box) -> bool:
    return one.intersection(other).area > 0.5 * min(one.area, other.area)


class Tracker:
    def __init__(
        self,
        detector: Detector,
        source: SourceOptions,
        region: RegionOfInterest,
        gone_after_s: float,
        most_tracks: int = MAX_TRACKS,
    ) -> None:
        """Beyond `most_tracks`, a resting face gives way to a new one; if none rests, the smallest does."""
        self.tracks: list[Track] = []
        self._detector = detector
        self._region = region
        self._gate = MotionGate(source.min_face_px, region.mask)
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

    def resume(self, lost: Track, found: Track) -> None:
        """Let a track that was dropped take the place of a newer one."""
        lost.tracklet += 1
        lost.face, lost.patch, lost.detected_s = found.face, found.patch, found.detected_s
        lost.box, lost.seen_s, lost.moved_s, lost.resting = found.box, found.seen_s, found.moved_s, False
        self.tracks[self.tracks.index(found)] = lost

    def _recent(self, track: Track, now: float) -> bool:
        return now - track.seen_s < self._gone_after_s - 1e-6

    def _free(self, box: Box, frame: Frame) -> bool:
        """Whether the box is in view, and no face that was already seen in this frame covers it."""
        seen = (track.box for track in self.tracks if track.seen_s == frame.monotonic_s)
        return self._region.counts(box, frame.luma) and not any(_covers(box, other) for other in seen)

    def _follow(self, track: Track, frame: Frame, needs_face: bool, may_rest: bool) -> None:
        now, luma = frame.monotonic_s, frame.luma
        correlation, box = locate(track.patch, surroundings(luma, track.box), track.box)
        since_s = now - track.detected_s
        jumped = (
            track.missed
            or correlation < SMOOTH_CORRELATION
            or correlation < min(STEADY_CORRELATION, track.correlation - SUDDEN_DROP)
        )
        track.correlation = correlation
        if jumped or correlation < REST_FIT or box != track.box:
            track.moved_s = now
        track.resting = may_rest and now - track.moved_s >= REST_AFTER_S and since_s < REST_S
        if track.resting:
            track.seen_s = now
            return
        if needs_face or jumped or correlation < STEADY_CORRELATION or since_s >= DETECT_EVERY_S:
            guess = box if correlation >= HOLD_CORRELATION else track.box
            (x, y), (old_x, old_y) = guess.centre, track.face.box.centre
            expected = track.face.placed(frame.bgr, round(x - old_x), round(y - old_y))
            face = self._detector.follow(frame.bgr, expected)
            if face and self._free(face.box, frame):
                self._attach(track, face, frame, jumped or guess.overlap(face.box) <= 0.4)
                return
        if (
            correlation >= HOLD_CORRELATION
            and since_s < HOLD_S
            and not track.doubtful
            and self._free(box, frame)
        ):
            track.tracklet += jumped
            track.box, track.seen_s = box, now
            if correlation < STEADY_CORRELATION:  # Renewing it more often only lets it drift.
                track.patch = patch_of(surroundings(luma, box))

    def _attach(self, track: Track, face: Face, frame: Frame, jumped: bool) -> None:
        now = frame.monotonic_s
        track.tracklet += jumped
        track.patch = patch_of(surroundings(frame.luma, face.box))
        track.face, track.box, track.detected_s, track.seen_s = face, face.box, now, now

    def _scan(self, frame: Frame) -> None:
        now = frame.monotonic_s
        regions, min_face_px = self._gate.regions(
            frame, [t.box for t in self.tracks if self._confirmed(t, now)]
        )
        for region in regions:
            for found in self._detector.detect(region.cut(frame.bgr), min_face_px):
                face = found.placed(frame.bgr, region.x, region.y)
                known = any(
                    self._confirmed(track, now) and _covers(face.box, track.box) for track in self.tracks
                )
                if self._region.admits(face) and not known:
                    self._admit(face, frame)

    def _confirmed(self, track: Track, now: float) -> bool:
        """Seen in this frame, and not merely held by correlation after the detector lost it."""
        return track.seen_s == now and (track.resting or now - track.detected_s < DETECT_EVERY_S)

    def _admit(self, face: Face, frame: Frame) -> None:
        """Give a scanned face to the lost track nearest to it, or else to a new one."""
        now = frame.monotonic_s

        def distance(track: Track) -> float:
            small, large = sorted([track.box.side, face.box.side])
            reach = 0.7 if track.seen_s == now else 1.5
            return (
                math.dist(track.box.centre, face.box.centre) / (large * reach)
                if large < 2 * small
                else math.inf
            )

        nearest = min(
            (track for track in self.tracks if not self._confirmed(track, now)), key=distance, default=None
        )
        if nearest and distance(nearest) < 1:
            self._attach(nearest, face, frame, jumped=True)
            return
        self.tracks.append(Track.of(face, frame))
        if len(self.tracks) > self._most_tracks:
            self.tracks.remove(min(self.tracks, key=lambda track: (not track.resting, track.box.area)))
