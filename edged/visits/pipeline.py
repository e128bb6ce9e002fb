"""One camera's pipeline: frames in, visit updates out."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime, timezone

from edged.api import (
    UNCLEAR,
    Box,
    Event,
    EventType,
    Face,
    Frame,
    FrameResult,
    SourceOptions,
    TrackedFace,
    VisitUpdate,
)
from edged.api.quality import view_score
from edged.api.visits import UpdateKind
from edged.recognition import Index, Recogniser
from edged.tracking.region import RegionOfInterest
from edged.tracking.tracker import Track, Tracker
from edged.visits.visit import CLEAR_LOOKS, Visit, VisitOptions

MOST_LOOKS = 16
"""In one frame. The other faces wait for the next, so that a crowd cannot hold up whoever is nearest."""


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
        self._tracker = Tracker(self._detector, source, self._region, visits.left_after_s)
        self._visits: dict[Track, Visit] = {}
        self._updates: list[VisitUpdate] = []
        """Not yet handed out. If a step fails half-way, `close` hands them out."""
        self._frame_index = 0

    def step(self, frame: Frame) -> FrameResult:
        frame = self._region.rotated(frame)
        now, self._frame_index = frame.monotonic_s, frame.index
        self._tracker.update(frame, self._due(self._tracker.tracks, now).__contains__)
        self._end([track for track in self._visits if track not in self._tracker.tracks])
        faces = []
        due = self._due([track for track in self._tracker.tracks if track.detected_s == now], now)
        for track in self._tracker.tracks:
            visit = self._visits.get(track) or self._begin(track)
            if track in due:
                visit.best_view_score = max(visit.best_view_score, view_score(track.face))
                visit = self._look(track, self._detector.refine(track.face), now)
            if visit.real or visit.refusal != UNCLEAR:
                person = visit.person if visit.sure(track.tracklet) else None
                faces.append(TrackedFace(visit.id, track.box, person, visit.verdict.score, visit.refusal))
        return FrameResult(self._camera, frame, self._take(), faces)

    def still(self, frame: Frame) -> FrameResult:
        """A picture on its own, as from a doorbell: each face is a whole visit of one look."""
        frame = self._region.rotated(frame)
        self._frame_index, faces = frame.index, []
        for found in filter(self._region.admits, self._detector.survey(frame.bgr)):
            face = self._detector.refine(found)
            track = Track.of(face, frame.monotonic_s)
            self._begin(track, clear_looks=1, single_picture=True)
            visit = self._look(track, face, frame.monotonic_s)
            self._end([track])
            if visit.real:
                faces.append(
                    TrackedFace(visit.id, face.box, visit.person, visit.verdict.score, visit.refusal)
                )
        return FrameResult(self._camera, frame, self._take(), faces)

    def close(self) -> list[VisitUpdate]:
        """End every open visit. The pipeline can then take frames again."""
        self._tracker.reset()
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
        visit = self._visits.get(track)
        return visit is None or visit.wants_look(track.face, now, track.tracklet, self._full_rate(visit.id))

    def _begin(self, track: Track, clear_looks: int = CLEAR_LOOKS, single_picture: bool = False) -> Visit:
        visit = self._visits[track] = Visit(self._options, self._recogniser, clear_looks, single_picture)
        self._update("started", visit, track.box)
        return visit

    def _look(self, track: Track, face: Face, now: float) -> Visit:
        visit = self._visits[track]
        with self._index() as index:
            caused = visit.look(face, index, now, track.tracklet)
        if visit.replaced:
            self._end([track])
            self._begin(track, clear_looks=1)  # The checks that it failed were looks at it too.
            return self._look(track, face, now)
        track.doubtful = not visit.real and visit.refusal == UNCLEAR
        identified = "recognized" in caused
        self._update("look", visit, track.box, () if identified else caused)
        if identified:
            self._update("identified", visit, track.box, caused)
        return visit

    def _end(self, tracks: list[Track]) -> None:
        for track in tracks:
            if visit := self._visits.pop(track, None):  # A hung thread may wake while another closes.
                self._update("ended", visit, track.box, visit.end())

    def _update(self, kind: UpdateKind, visit: Visit, box: Box, caused: Sequence[EventType] = ()) -> None:
        events = tuple(self._event(event_type, visit, box) for event_type in caused)
        self._updates.append(
            VisitUpdate(kind, self._camera, visit.id, visit.person, visit.newest, visit.best, events)
        )

    def _event(self, event_type: EventType, visit: Visit, box: Box) -> Event:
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
            box=box,
        )
