"""One camera's pipeline: frames in, events out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from edged.api import Box, Detector, Event, EventType, Face, Frame, Identity, SourceOptions
from edged.config.recognition import VisitOptions
from edged.pipeline.tracker import Track, Tracker
from edged.pipeline.view import View
from edged.pipeline.visit import CLEAR_LOOKS, Visit
from edged.recognition import UNCLEAR, Evidence, Verdict, promise

MOST_LOOKS = 16
"""In one frame. The other faces wait for the next, so that a crowd cannot hold up whoever is nearest."""


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    visit: str
    face: Face
    verdict: Verdict
    stretch: int
    """Rises whenever the track may have jumped to another face."""


@dataclass(frozen=True, slots=True)
class Sighting:
    visit: str
    box: Box
    person: Identity | None
    score: float | None
    refusal: str | None


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    frame: Frame
    """After the camera's rotation."""
    events: list[Event]
    looks: list[Look]
    sightings: list[Sighting]


class CameraPipeline:
    """Synchronous, and timed by the frames alone, so a recording gives the same events every time."""

    def __init__(
        self,
        *,
        node: str,
        camera: str,
        source: SourceOptions,
        visits: VisitOptions,
        detector: Detector,
        judge: Callable[[Face, Evidence], Verdict],
        matchers: Sequence[str],
        clock: Callable[[], datetime] = lambda: datetime.now(timezone.utc),
        eager: Callable[[str], bool] = lambda visit: False,
    ) -> None:
        """`eager(visit id)` asks for looks at the full rate even though the visit has its name."""
        self._node, self._camera, self._options = node, camera, visits
        self._detector, self._judge, self._clock, self._eager = detector, judge, clock, eager
        self._no_verdict = Verdict(dict.fromkeys(matchers))
        self._view = View(source)
        self._tracker = Tracker(detector, source, self._view, visits.left_after_s)
        self._visits: dict[Track, Visit] = {}
        self._frame_index = 0

    def step(self, frame: Frame) -> Step:
        frame = self._view.turned(frame)
        now, self._frame_index = frame.monotonic_s, frame.index
        self._tracker.update(frame, self._due(self._tracker.tracks, now).__contains__)
        step = Step(
            frame, self._end([track for track in self._visits if track not in self._tracker.tracks]), [], []
        )
        due = self._due([track for track in self._tracker.tracks if track.detected_s == now], now)
        for track in self._tracker.tracks:
            visit = self._visits.get(track) or self._begin(track)
            if track in due:
                visit.best_promise = max(visit.best_promise, promise(track.face))
                visit = self._look(track, self._detector.refine(track.face), step)
            if visit.real or visit.refusal != UNCLEAR:
                person = visit.person if visit.sure(track.stretch) else None
                step.sightings.append(
                    Sighting(visit.id, track.box, person, visit.verdict.score, visit.refusal)
                )
        return step

    def still(self, frame: Frame) -> Step:
        """A picture on its own, as from a doorbell: each face is a whole visit of one look."""
        frame = self._view.turned(frame)
        self._frame_index = frame.index
        step = Step(frame, [], [], [])
        for found in self._detector.survey(frame.bgr):
            if self._view.admits(found):
                face, visit = (
                    self._detector.refine(found),
                    Visit(self._options, self._no_verdict, clear_looks=1),
                )
                verdict = self._judge(face, visit.evidence)
                caused = visit.record(face, verdict, frame.monotonic_s, 0) + visit.end()
                step.events.extend(self._event(event_type, visit, face.box) for event_type in caused)
                if visit.real:
                    step.looks.append(Look(visit.id, face, verdict, 0))
                    step.sightings.append(
                        Sighting(visit.id, face.box, visit.person, verdict.score, visit.refusal)
                    )
        return step

    def close(self) -> list[Event]:
        """End every open visit. The pipeline can then take frames again."""
        self._tracker.reset()
        return self._end(list(self._visits))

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
        return visit is None or visit.wants_look(track.face, now, track.stretch, self._eager(visit.id))

    def _begin(self, track: Track, clear_looks: int = CLEAR_LOOKS) -> Visit:
        self._visits[track] = Visit(self._options, self._no_verdict, clear_looks)
        return self._visits[track]

    def _look(self, track: Track, face: Face, step: Step) -> Visit:
        visit = self._visits[track]
        verdict = self._judge(face, visit.evidence_at(track.stretch))
        caused = visit.record(face, verdict, step.frame.monotonic_s, track.stretch)
        if visit.replaced:
            step.events.extend(self._end([track]))
            self._begin(track, clear_looks=1)  # The checks that it failed were looks at it too.
            return self._look(track, face, step)
        track.doubtful = not visit.real and verdict.refusal == UNCLEAR
        step.looks.append(Look(visit.id, face, verdict, track.stretch))
        step.events.extend(self._event(event_type, visit, track.box) for event_type in caused)
        return visit

    def _end(self, tracks: list[Track]) -> list[Event]:
        ended = [(track, self._visits.pop(track)) for track in tracks]
        return [
            self._event(event_type, visit, track.box) for track, visit in ended for event_type in visit.end()
        ]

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
