"""One camera's pipeline: frames in, visit updates out."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime, timezone

from edged.api import (
    UNCLEAR,
    Event,
    EventType,
    Face,
    Frame,
    FrameResult,
    SourceOptions,
    TrackedFace,
    VisitUpdate,
    assess,
)
from edged.api.quality import view_score
from edged.api.visits import UpdateKind
from edged.recognition import Index, Recogniser
from edged.tracking.bodies import BodyTracker
from edged.tracking.lamp import LitFrames
from edged.tracking.portraits import Owner, Portraits
from edged.tracking.region import RegionOfInterest
from edged.tracking.tracker import Track, Tracker
from edged.visits.burst import MOST_OPEN, Burst
from edged.visits.visit import CLEAR_LOOKS, Visit, VisitOptions

MOST_LOOKS = 16
"""In one frame. The other faces wait for the next, so that a crowd cannot hold up whoever is nearest."""


def _tracked_face(visit: Visit, track: Track) -> TrackedFace:
    person = visit.person if visit.sure(track.tracklet) else None
    return TrackedFace(visit.id, track.box, person, visit.verdict.score, visit.refusal)


class CameraPipeline:
    """Synchronous, and timed by the frames alone, so a recording gives the same events every time."""

    def __init__(
        self,
        *,
        node: str,
        camera: str,
        source: SourceOptions,
        visits: VisitOptions,
        recogniser: Recogniser,
        index: Callable[[], AbstractContextManager[Index]],
        clock: Callable[[], datetime] = lambda: datetime.now(timezone.utc),
        full_rate: Callable[[str], bool] = lambda visit: False,
    ) -> None:
        """`index()` lends the current index for one look; `full_rate(visit id)` asks for frequent looks."""
        self._node, self._camera, self._options = node, camera, visits
        self._recogniser, self._index, self._clock, self._full_rate = recogniser, index, clock, full_rate
        self._detector = recogniser.detector()
        self._region = RegionOfInterest(source)
        tracker = Tracker(self._detector, source, self._region, visits.left_after_s)
        self._follows_people = source.follows_people
        self._tracker = BodyTracker(tracker, source.rotate) if source.follows_people else tracker
        self._lit, self._portraits = LitFrames(), Portraits()
        self._burst, self._burst_s = Burst(recogniser), source.burst_s
        self._last: FrameResult | None = None
        self._visits: dict[Track, Visit] = {}
        self._updates: list[VisitUpdate] = []
        """Not yet handed out. If a step fails half-way, `close` hands them out."""
        self._frame_index = 0

    def step(self, frame: Frame) -> FrameResult:
        """For a frame that an infrared lamp left dark, the result repeats the last frame and its faces."""
        if not self._follows_people and not self._lit.keeps(frame) and self._last:
            return replace(self._last, updates=[])
        frame = self._region.rotated(frame)
        now, self._frame_index = frame.monotonic_s, frame.index
        self._tracker.update(frame, self._due(self._tracker.tracks, now).__contains__)
        owners = {track: Owner(visit.id, visit.person is not None) for track, visit in self._visits.items()}
        if not self._follows_people:  # Else the source has said which faces are people's.
            self._portraits.update(frame, self._tracker.tracks, owners)
        tracks = [track for track in self._tracker.tracks if track not in self._portraits.shown]
        self._end([track for track in self._visits if track not in tracks])
        faces = []
        due = self._due([track for track in tracks if track.detected_s == now], now)
        for track in tracks:
            visit = self._visits.get(track) or self._begin(track)
            if track in due:
                visit.best_view_score = max(visit.best_view_score, view_score(track.face))
                visit = self._look(track, self._detector.refine(track.face), now)
            if visit.real or visit.refusal != UNCLEAR:
                faces.append(_tracked_face(visit, track))
        self._last = FrameResult(self._camera, frame, self._take(), faces)
        return self._last

    def still(self, frame: Frame) -> FrameResult:
        """A picture on its own, as from a doorbell. Its visits stay open for the rest of a burst."""
        frame, now = self._region.rotated(frame), frame.monotonic_s
        self._expire(now)
        self._frame_index, faces, earlier = frame.index, [], dict(self._visits)
        for found in filter(self._region.admits, self._detector.survey(frame.bgr)):
            face = self._detector.refine(found)
            track = self._continued(face, earlier) or Track.of(face, frame)
            track.face, track.box, track.seen_s = face, face.box, now
            if not earlier.pop(track, None):
                self._begin(track, clear_looks=1, single_picture=True)
            visit = self._look(track, face, now)
            self._burst.add(track, face)
            if visit.real:
                faces.append(_tracked_face(visit, track))
            else:
                self._end([track])
        self._end(sorted(self._visits, key=lambda track: (track.seen_s, track.box.area))[:-MOST_OPEN])
        self._expire(now)
        return FrameResult(self._camera, frame, self._take(), faces)

    def wait(self, now: float) -> list[VisitUpdate]:
        """What time alone does to the visits of single pictures."""
        self._expire(now)
        return self._take()

    def interrupt(self) -> None:
        """Frames were lost, so each track may now be on another face."""
        for track in self._tracker.tracks:
            track.tracklet += 1

    def _continued(self, face: Face, visits: dict[Track, Visit]) -> Track | None:
        if not visits or assess(face).refusal == UNCLEAR:
            return None
        with self._index() as index:
            return self._burst.track_of(face, self._recogniser.identify(face, index).person, visits)

    def _expire(self, now: float) -> None:
        for track in self._burst.tracks:
            if now - track.seen_s >= self._burst_s:
                self._end([track])
            elif now - track.detected_s >= self._options.unknown_after_s:  # detected: its first picture
                visit = self._visits[track]
                if caused := visit.overdue():
                    self._update("look", visit, track, caused)

    def close(self) -> list[VisitUpdate]:
        """End every open visit. The pipeline can then take frames again."""
        self._tracker.reset()
        self._last = None
        self._end(list(self._visits))
        return self._take()

    def _take(self) -> list[VisitUpdate]:
        updates, self._updates = self._updates, []
        return updates

    def _due(self, tracks: list[Track], now: float) -> set[Track]:
        """Those to look at: the nearest, then whoever has waited longest."""
        nearest = max(tracks, key=lambda track: track.box.area, default=None)

        def rank(track: Track) -> tuple[bool, float, int]:
            visit = self._visits.get(track)
            return track is not nearest, visit.looked_s if visit else -math.inf, -track.box.area

        wanting = (track for track in tracks if not track.resting and self._wants_look(track, now))
        return set(sorted(wanting, key=rank)[:MOST_LOOKS])

    def _wants_look(self, track: Track, now: float) -> bool:
        if track in self._portraits.shown:
            return False
        visit = self._visits.get(track)
        return visit is None or visit.wants_look(track.face, now, track.tracklet, self._full_rate(visit.id))

    def _begin(self, track: Track, clear_looks: int = CLEAR_LOOKS, single_picture: bool = False) -> Visit:
        visit = self._visits[track] = Visit(self._options, self._recogniser, clear_looks, single_picture)
        self._update("started", visit, track)
        return visit

    def _look(self, track: Track, face: Face, now: float) -> Visit:
        visit = self._visits[track]
        face = face if visit.real else self._recogniser.vetted(face)
        with self._index() as index:
            caused = visit.look(face, index, now, track.tracklet)
        if visit.replaced:
            self._end([track])
            self._begin(track, clear_looks=1)  # The checks that it failed were looks at it too.
            return self._look(track, face, now)
        track.doubtful = not visit.real and visit.refusal == UNCLEAR
        identified = "recognized" in caused
        self._update("look", visit, track, () if identified else caused)
        if identified:
            self._update("identified", visit, track, caused)
        return visit

    def _end(self, tracks: list[Track]) -> None:
        for track in tracks:
            self._burst.forget(track)
            if visit := self._visits.pop(track, None):  # A hung thread may wake while another closes.
                self._update("ended", visit, track, visit.end())

    def _update(self, kind: UpdateKind, visit: Visit, track: Track, caused: Sequence[EventType] = ()) -> None:
        events = tuple(self._event(event_type, visit, track) for event_type in caused)
        self._updates.append(
            VisitUpdate(kind, self._camera, visit.id, visit.person, visit.newest, visit.best, events)
        )

    def _event(self, event_type: EventType, visit: Visit, track: Track) -> Event:
        return Event(
            event_type=event_type,
            time=self._clock(),
            node=self._node,
            camera=self._camera,
            visit=visit.id,
            frame=self._frame_index,
            person=visit.person,
            score=visit.verdict.score,
            threshold=visit.verdict.threshold,
            scores=visit.verdict.scores,
            box=track.box,
            source_id=track.source_id,
        )
