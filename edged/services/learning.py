"""Follows the live cameras' visits, and has the best look of each named one considered for the gallery."""

import queue
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import Field

from edged.api import Face, Look, Options, Service, UserError, VisitUpdate, assess
from edged.enrolment.learner import LEARNING_RATE, Learner
from edged.services.context import NodeContext

KEPT_LOOKS = 3
"""Of one visit. Each holds a whole frame."""
WAITING_VISITS = 16
"""Beyond these, a visit is passed over: the person will come again."""
RECHECK_EVERY_S = 2.0


class LearningOptions(Options):
    enabled: bool = Field(
        default=True, description="Add a few of each person's clearly recognised looks to their photos."
    )


class _Offer(NamedTuple):
    person_id: str
    faces: Sequence[Face]
    camera: str
    visit: str
    by_pin: bool = False


def _score(look: Look) -> float:
    """From this look alone. A look that the quality gate refuses has no candidates."""
    return max((candidate.look_score for candidate in look.verdict.candidates), default=0.0)


class Learning(Service):
    """The cameras' threads only collect looks. Comparing and storing them has a thread of its own."""

    def __init__(
        self, node: NodeContext, options: LearningOptions, doors: Collection[tuple[str, float | None]]
    ) -> None:
        """`doors` has each one's camera and rate. A learned photo opens doors too, so it meets every rate."""
        self._node, self._door_cameras = node, {camera for camera, _ in doors}
        self._cameras = {name for name, camera in node.cameras.items() if camera.live and options.enabled}
        self._learner = Learner(
            node.gallery_index, min([LEARNING_RATE, *(rate for _, rate in doors if rate)])
        )
        self._looks: dict[str, list[Look]] = {}
        self._offers: queue.Queue[_Offer | None] = queue.Queue()
        self._thread = threading.Thread(target=self._work, name="learning", daemon=True)
        if any(camera.live for camera in node.cameras.values()):
            self._thread.start()

    def on_visit(self, update: VisitUpdate) -> None:
        if update.camera not in self._cameras:
            return
        if update.kind == "started":
            self._looks[update.visit] = []
        elif update.kind == "look" and update.look and update.camera not in self._door_cameras:
            self.live_look(update.look)
        elif update.kind == "ended" and (looks := self._looks.pop(update.visit, None)) and update.person:
            self._offer(_Offer(update.person.id, [look.face for look in looks], update.camera, update.visit))

    def live_look(self, look: Look) -> None:
        """A door's camera has no looks to learn from but those that the door hands over as live."""
        looks, threshold = self._looks.get(look.visit), look.verdict.threshold
        if looks is not None and threshold is not None and _score(look) >= threshold:
            # The best picture is kept, and so are the surest, since that one may not be clear enough.
            best, *rest = sorted([*looks, look], key=lambda each: -assess(each.face).weight)
            looks[:] = [best, *sorted(rest, key=_score, reverse=True)][:KEPT_LOOKS]

    def proved_by_pin(self, camera: str, look: Look, person_id: str) -> None:
        """Take a live look that ranked this person first, who then gave their number and PIN."""
        if camera in self._cameras:
            self._offer(_Offer(person_id, [look.face], camera, look.visit, by_pin=True))

    def _offer(self, offer: _Offer) -> None:
        if self._offers.qsize() < WAITING_VISITS:
            self._offers.put(offer)

    def _work(self) -> None:
        while True:
            # The storage monitor reports a gallery that cannot be read.
            with self._node.faults.contained("learning"), suppress(UserError):
                self._learner.recheck()
            try:
                offer = self._offers.get(timeout=RECHECK_EVERY_S)
            except queue.Empty:
                continue
            if offer is None:
                return
            with self._node.faults.contained("learning"):
                self._learner.learn(*offer)

    def close(self) -> None:
        self._offers.put(None)
        if self._thread.is_alive():
            self._thread.join(1)
