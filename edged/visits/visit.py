"""One tracked face: when it needs another look, and which events its verdicts cause."""

import math

from pydantic import Field

from edged.api import UNCLEAR, EventType, Face, Identity, Look, Options, Verdict, new_id
from edged.api.quality import view_score
from edged.recognition import Index, Recogniser
from edged.recognition.recogniser import SUPPORT
from edged.visits.evidence import Evidence, closeness

FIRST_GAP_S = 0.09
LONGEST_GAP_S = 1.0
GAP_GROWTH, HOPELESS_GAP_GROWTH = 1.4, 3.0
"""Looks in quick succession say the same, and each raises the threshold. So the gap between them grows."""
BETTER_VIEW = 1.25
"""A face that has come this much closer, or turned this much more to the camera, is looked at at once."""
CLEAR_LOOKS = 2
"""A detector's passing false hit is no visit."""
FAILED_CHECKS = 3
"""After a jump in the track, this many looks in a row that are not the same face end the visit."""
FAILED_CHECKS_WITHOUT_JUMP = 8
INCONCLUSIVE_CHECK = 1 / 3
"""A failure that a turned head or a new expression could explain counts for less."""


class VisitOptions(Options):
    unknown_after_s: float = Field(
        default=3.0, gt=0, description="Seconds of usable looks without a name before `unknown` is sent."
    )
    left_after_s: float = Field(
        default=1.0, gt=0, description="Seconds that a face must be gone before `left` is sent."
    )
    recheck_s: float = Field(
        default=2.0, gt=0, description="Seconds between checks that a named face is still the same one."
    )


class Visit:
    def __init__(
        self,
        options: VisitOptions,
        recogniser: Recogniser,
        clear_looks: int = CLEAR_LOOKS,
        single_picture: bool = False,
    ) -> None:
        self.id = new_id()
        self._recogniser, self._evidence = recogniser, Evidence(recogniser, single_picture)
        self.newest: Look | None = None
        self.best: Look | None = None
        self.verdict = Verdict(dict.fromkeys(stage.name for stage in recogniser.stages))
        """What its events report: the naming verdict, or else the best so far."""
        self.refusal: str | None = None
        self.replaced = False
        """Set once the face is someone else's."""
        self.best_view_score = 0.0
        """Of the faces that were looked at, as the tracker gave them."""
        self._options = options
        self._gap_s = FIRST_GAP_S
        self._clear_looks_needed = clear_looks
        self.looked_s = -math.inf
        self._face: Face | None = None
        """The last usable look that was taken for this visit's own face."""
        self._usable_s = 0.0
        self._last_usable_s: float | None = None
        self._said_unknown = False
        self._sure_tracklet = 0
        self._looked_tracklet = 0
        self._failed_checks = 0.0

    @property
    def person(self) -> Identity | None:
        return self._evidence.person

    @property
    def real(self) -> bool:
        return self.person is not None or self._clear_looks_needed <= 0

    def sure(self, tracklet: int) -> bool:
        """Whether nothing since the last check suggests another face."""
        return tracklet == self._sure_tracklet and not self._failed_checks

    def wants_look(self, face: Face, now: float, tracklet: int, full_rate: bool) -> bool:
        """`face` is as last detected."""
        if self.person and self.sure(tracklet):
            gap = FIRST_GAP_S if full_rate else self._options.recheck_s
        elif tracklet != self._looked_tracklet or view_score(face) > BETTER_VIEW * self.best_view_score:
            gap = FIRST_GAP_S
        else:
            gap = min(self._gap_s, LONGEST_GAP_S / (3 if full_rate else 1))
        return now - self.looked_s >= gap

    def look(self, face: Face, index: Index, now: float, tracklet: int) -> list[EventType]:
        """Identify the face, and return the events that this causes. It may set `replaced` instead."""
        before_jump = None if self.person or self.sure(tracklet) else self._face
        verdict = self._evidence.identify(face, index, before_jump)
        caused = self._record(face, verdict, now, tracklet)
        if not self.replaced:
            probes = self._recogniser.probes(face) if verdict.candidates else ()
            templates = {
                stage.name: probe for stage, probe in zip(self._recogniser.stages, probes, strict=False)
            }
            self.newest = Look(self.id, face, verdict, tracklet, templates)
            own = verdict.refusal != UNCLEAR and verdict.same_face is not False
            closer = self.best is None or (
                not self.person and closeness(verdict) > closeness(self.best.verdict)
            )
            if "recognized" in caused or (own and closer):
                self.best = self.newest
        return caused

    def _record(self, face: Face, verdict: Verdict, now: float, tracklet: int) -> list[EventType]:
        if verdict.same_face is not False:
            self._clear_looks_needed -= verdict.refusal != UNCLEAR
        # A face that fails a check is not hopeless: it has to be settled soon, one way or the other.
        unsettled = self.person or verdict.refusal or verdict.same_face is False
        hopeless = self.real and not unsettled and (verdict.score or 0) < SUPPORT
        self._gap_s = min(self._gap_s * (HOPELESS_GAP_GROWTH if hopeless else GAP_GROWTH), LONGEST_GAP_S)
        self.looked_s, self._looked_tracklet, self.refusal = now, tracklet, verdict.refusal
        if verdict.refusal:
            self._last_usable_s = None
            return []
        if self.person or verdict.same_face is False:
            self._recheck(face, verdict, tracklet)
            return []
        self._confirm(face, tracklet)
        if verdict.person:
            self.verdict, self._evidence.person, self._gap_s = verdict, verdict.person, FIRST_GAP_S
            return ["recognized"]
        if self.verdict.person or self.verdict.score is None or (verdict.score or 0) > self.verdict.score:
            self.verdict = verdict
        self._usable_s += 0 if self._last_usable_s is None else now - self._last_usable_s
        self._last_usable_s = now
        return self._unknown() if self._usable_s >= self._options.unknown_after_s else []

    def overdue(self) -> list[EventType]:
        """The events of a visit that has had its time for a name, though no more looks may come."""
        return self._unknown() if self.real and not self.person else []

    def end(self) -> list[EventType]:
        if not self.real:
            return []
        return ["left"] if self.person else [*self._unknown(), "left"]

    def _unknown(self) -> list[EventType]:
        said, self._said_unknown = self._said_unknown, True
        return [] if said else ["unknown"]

    def _confirm(self, face: Face, tracklet: int) -> None:
        self._face, self._sure_tracklet, self._failed_checks = face, tracklet, 0

    def _recheck(self, face: Face, verdict: Verdict, tracklet: int) -> None:
        if verdict.same_face is None:
            return
        if verdict.person not in (None, self.person):
            self.replaced = True
        elif verdict.same_face:
            self._confirm(face, tracklet)
            self._gap_s = FIRST_GAP_S
        else:
            if not self._failed_checks:
                self._gap_s = FIRST_GAP_S * GAP_GROWTH
            self._failed_checks += INCONCLUSIVE_CHECK if verdict.inconclusive else 1
            jumped = tracklet != self._sure_tracklet
            self.replaced = self._failed_checks >= (FAILED_CHECKS if jumped else FAILED_CHECKS_WITHOUT_JUMP)
