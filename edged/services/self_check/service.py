"""Runs the self-check beside the cameras, on a small share of a core."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain

from pydantic import Field

from edged.api import Identity, Options, Service, VisitUpdate
from edged.calibration.tightening import write_tightening
from edged.gallery import GalleryIndex
from edged.health import Faults, StrangerRate
from edged.parallel import every
from edged.recognition.chain import Probes
from edged.services.self_check.trials import Trials

PART = "self-check"
EVERY_S = 5.0
CORE_SHARE, BURST_S = 0.01, 3.0
"""The burst lets a small site have its answer at once. A large one takes longer, and no more of the core."""
SAVE_EVERY_S = 3600.0
"""This spares an SD card. A power cut loses an hour's trials, and no tightening."""
WAITING_VISITS = 64
BROKEN = (
    "Strangers would be named more often than false_match_rate allows, so every threshold is raised by {:g}. "
    "That may cost names. Run `edged calibrate`, and see `edged doctor` for look-alikes."
)


class SelfCheckOptions(Options):
    tighten: bool = Field(
        default=True, description="Raise the thresholds when the node finds its rate for strangers too high."
    )


class SelfCheck(Service):
    def __init__(
        self,
        gallery_index: GalleryIndex,
        faults: Faults,
        options: SelfCheckOptions,
        live_cameras: set[str],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._gallery_index, self._recogniser = gallery_index, gallery_index.recogniser
        self._faults, self._options, self._cameras, self._clock = faults, options, live_cameras, clock
        self._data_dir = gallery_index.gallery.path.parent
        self._trials = Trials(gallery_index, self._data_dir)
        self._visits: deque[tuple[Identity, Probes]] = deque(maxlen=WAITING_VISITS)
        self._credit_s, self._credited_s, self._saved_s = BURST_S, clock(), -math.inf
        self._unsaved, self._stored_tightening = False, self._recogniser.tightening
        self._closed = False
        self._stop: Callable[[], None] = lambda: None
        self.summary: StrangerRate | None = None
        """None until the first step."""

    def start(self) -> None:
        self._tighten(self._recogniser.tightening)
        self._stop = every(EVERY_S, self.step, PART)

    def on_visit(self, update: VisitUpdate) -> None:
        if update.kind == "ended" and update.camera in self._cameras and update.person and update.best:
            probes = [update.best.templates.get(stage.name) for stage in self._recogniser.stages]
            self._visits.append((update.person, probes))

    def step(self) -> None:
        """Do as much as the time saved up allows."""
        began_s = self._clock()
        self._credit_s = min(BURST_S, self._credit_s + CORE_SHARE * (began_s - self._credited_s))
        self._credited_s = began_s
        # While templates are built, people are missing from the index who have not been removed.
        if self._credit_s > 0 and not self._gallery_index.behind:
            with self._faults.contained(f"{PART} trials"):
                self._work(until_s=began_s + self._credit_s)
            self._credit_s -= self._clock() - began_s

    def _work(self, until_s: float) -> None:
        changed = self._trials.follow_gallery()
        for _ in chain(self._try_visits(), self._trials.try_photos()):
            changed = True
            if self._closed or self._clock() >= until_s:
                break
        present = self._recogniser.tightening
        if changed:
            estimate = self._trials.estimate()
            wanted = estimate.tightening(self._recogniser.decision.false_match_rate, present)
            # Trials that are still to come are no evidence that the site has mended.
            self._tighten(wanted if self._trials.complete and estimate.people else max(wanted, present))
            self.summary = self._trials.summary(estimate)
            self._unsaved |= estimate.people > 0 or self._saved_s > -math.inf
        if self._stored_tightening != self._recogniser.tightening:
            self._save()
            write_tightening(self._data_dir, self._recogniser.uses, self._recogniser.tightening)
            self._stored_tightening = self._recogniser.tightening
        elif self._unsaved and self._clock() - self._saved_s >= SAVE_EVERY_S:
            self._save()

    def _try_visits(self) -> Iterator[None]:
        while self._visits:
            self._trials.try_visit(*self._visits.popleft())
            yield

    def _tighten(self, amount: float) -> None:
        self._recogniser.tightening = amount = amount if self._options.tighten else 0.0
        self._faults.update(PART, BROKEN.format(amount) if amount else None)

    def _save(self) -> None:
        self._trials.save()
        self._unsaved, self._saved_s = False, self._clock()

    def close(self) -> None:
        self._closed = True
        self._stop()
        if self._unsaved:
            self._save()
