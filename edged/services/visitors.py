"""Erases visitors some time after their last day."""

from collections.abc import Callable
from contextlib import suppress

from pydantic import Field

from edged.api import Options, Service, UserError
from edged.clock import Clock
from edged.gallery import Gallery, Person
from edged.health import Faults
from edged.parallel import every
from edged.text import fold

ACTOR = "expiry"
_SETTING = "expired_visitors"
_CHECK_EVERY_S, _SAVE_EVERY_S = 10.0, 3600.0
NO_CLOCK = (
    "The clock is not synchronised, so expired visitors are not erased. Turn on network time, "
    "or set trust_clock = true under [visitors] if the clock has a battery."
)


class VisitorOptions(Options):
    erase_after_days: float = Field(
        gt=0, le=3650, description="Erase a visitor once this node has seen them expired for this long."
    )
    groups: tuple[str, ...] = Field(
        default=("visitors",),
        min_length=1,
        description="A visitor is in one of these groups, and in no other.",
    )
    trust_clock: bool = Field(default=False, description="Believe a clock that network time has not set.")


class VisitorErasure:
    """The wait is counted on the monotonic clock, so no leap of the date or mistyped year cuts it short."""

    def __init__(self, gallery: Gallery, options: VisitorOptions, clock: Clock) -> None:
        self._gallery, self._options, self._clock = gallery, options, clock
        self._groups = set(map(fold, options.groups))
        self._waited_s: dict[str, float] | None = None
        """For each expired visitor, by their id and expiry, so that a new last day starts a new wait."""
        self._stepped_s = self._saved_s = clock.monotonic_s()

    def _expired(self) -> dict[str, Person]:
        now = self._clock.now()
        return {
            f"{person.id} {person.expires}": person
            for person in self._gallery.people()
            if person.expired(now) and person.groups and self._groups.issuperset(map(fold, person.groups))
        }

    def step(self, in_charge: bool = True) -> str | None:
        """Returns what keeps it from working. Time does not count while the node is not `in_charge`."""
        gallery, now_s = self._gallery, self._clock.monotonic_s()
        passed_s, self._stepped_s = now_s - self._stepped_s, now_s
        if not in_charge:
            return None
        expired = self._expired()
        if not (self._options.trust_clock or self._clock.synchronised()):
            return NO_CLOCK if expired else None
        before = (gallery.setting(_SETTING) or {}) if self._waited_s is None else self._waited_s
        self._waited_s = {key: before[key] + passed_s if key in before else 0.0 for key in expired}
        if due := {key for key, s in self._waited_s.items() if s >= self._options.erase_after_days * 86400}:
            with gallery.transaction():  # Someone may have just been given a new last day.
                for key, person in self._expired().items():
                    if key in due:
                        gallery.remove(person.id, actor=ACTOR)
        if expired.keys() != before.keys() or (expired and now_s - self._saved_s >= _SAVE_EVERY_S):
            self.save()
        return None

    def save(self) -> None:
        if self._waited_s is not None:
            self._gallery.store_settings(**{_SETTING: self._waited_s})
            self._saved_s = self._stepped_s


class Visitors(Service):
    def __init__(
        self, gallery: Gallery, faults: Faults, options: VisitorOptions, stale: Callable[[], bool]
    ) -> None:
        self._erasure = VisitorErasure(gallery, options, Clock())

        def step() -> None:
            with faults.contained("visitors"):
                # An authority that the fleet has left behind may not know that a stay was extended.
                faults.update("visitors", self._erasure.step(gallery.authority is None and not stale()))

        step()
        self._stop = every(min(_CHECK_EVERY_S, max(0.2, options.erase_after_days * 86400)), step, "visitors")

    def close(self) -> None:
        self._stop()
        with suppress(UserError):  # Then the wait is longer.
            self._erasure.save()
