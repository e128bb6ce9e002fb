"""How a node is doing: what is wrong right now, kept without filling the journal, and its counts."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from edged.errors import UserError

log = logging.getLogger(__name__)

QUIET_S = 600
"""A part's repeated fault is logged once in this long."""
SHOWN_S = 60
"""How long a fault that nobody clears, such as one exception, counts as current."""
_MOST_LINES = 3


class Faults:
    """Faults by the part that has them. Thread-safe."""

    def __init__(self, clock: Callable[[], float] = time.monotonic, logged: bool = True) -> None:
        self._most_lines = _MOST_LINES if logged else 0
        self._clock = clock
        self._lock = threading.Lock()
        self._current: dict[str, tuple[str, float]] = {}
        self._logged: dict[str, dict[str, float]] = {}
        self._owed_an_end: set[str] = set()

    def report(
        self, part: str, text: str, *, for_s: float = math.inf, error: BaseException | None = None
    ) -> None:
        """It lasts until `clear`, or for `for_s`. With `error`, the log gets a traceback."""
        now = self._clock()
        with self._lock:
            self._current[part] = text, now + for_s
            recent = {line: at for line, at in self._logged.get(part, {}).items() if now - at < QUIET_S}
            if text in recent or len(recent) >= self._most_lines:
                return
            self._logged[part] = recent | {text: now}
            self._owed_an_end.add(part)
        log.warning("%s: %s", part, text, exc_info=error)

    def update(self, part: str, text: str | None) -> None:
        """Report this fault or, for None, clear the part's."""
        if text:
            self.report(part, text)
        else:
            self.clear(part)

    def clear(self, part: str) -> None:
        with self._lock:
            if self._current.pop(part, None) is None or part not in self._owed_an_end:
                return
            self._owed_an_end.remove(part)
        log.info("%s: working again", part)

    def current(self) -> dict[str, str]:
        now = self._clock()
        with self._lock:
            return {part: text for part, (text, until) in self._current.items() if now < until}

    def retrying(self, part: str, start: Callable[[], None], every_s: float = 2) -> Callable[[], None]:
        """Start a part now or, reporting why not, as soon as it can. Returns the function that gives up."""
        given_up = threading.Event()

        def started() -> bool:
            try:
                start()
            except UserError as error:
                self.report(part, str(error))
                return False
            self.clear(part)
            return True

        def retry() -> None:
            while not given_up.wait(every_s) and not started():
                pass

        def give_up() -> None:
            given_up.set()
            thread.join()

        if started():
            return lambda: None
        thread = threading.Thread(target=retry, name=part, daemon=True)
        thread.start()
        return give_up

    @contextmanager
    def contained(self, part: str) -> Iterator[None]:
        """Report an exception from this part, in place of raising it."""
        try:
            yield
        except UserError as error:
            self.report(part, str(error), for_s=SHOWN_S)
        except Exception as error:  # noqa: BLE001 - plugins raise anything, and the node goes on
            self.report(part, f"{type(error).__name__}: {error}", for_s=SHOWN_S, error=error)


@dataclass(frozen=True, slots=True)
class CameraHealth:
    online: bool
    frames: int
    """Read from the source."""
    skipped: int
    """Of those, how many gave way to a newer one."""
    reconnects: int
    busy_s: float
    """Time spent in the pipeline."""
    visits: int
    """Faces in view now."""
    asleep: bool = False
    """Nothing moves, so most of its video is not decoded."""


@dataclass(frozen=True, slots=True)
class LookAlikes:
    names: list[str]
    one_person: bool
    """Whether they are so alike that they are probably one person, or twins."""


@dataclass(frozen=True, slots=True)
class StrangerRate:
    """The self-check's estimate of the share of strangers who get a name, at the thresholds in force."""

    promised: float
    rate: float | None
    """None until someone has been tried."""
    low: float
    high: float
    """Each bound holds at 95%."""
    people: int
    visits: int
    tightening: float
    look_alike_pairs: int
    look_alikes: list[LookAlikes]
    """The closest of those pairs."""


@dataclass(frozen=True, slots=True)
class Health:
    node: str
    uptime_s: float
    people: int
    broker: bool | None
    """Whether it is connected; None without [mqtt]."""
    outbox: int
    """Events that wait for the broker."""
    dropped: int
    """Events that the outbox or a sink has lost."""
    cameras: dict[str, CameraHealth]
    troubles: dict[str, str]
    """What is wrong, by the part that has the fault."""
    strangers: StrangerRate | None = None

    @property
    def ok(self) -> bool:
        return not self.troubles
