"""Whether a person, once known, may enter now."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from edged.clock import Clock
from edged.gallery import Gallery, Person
from edged.services.door.hours import within
from edged.services.door.options import DoorOptions
from edged.services.door.screen import Reason
from edged.services.door.store import DoorStore
from edged.text import fold


class Rule(NamedTuple):
    who: str
    hours: tuple[str, ...] | None
    """None for any time."""
    zone: str | None
    in_config: bool
    """The config file lists it. The console adds only groups."""
    hours_in_config: bool = False


class Meaning(NamedTuple):
    """Whom a rule stands for today."""

    people: tuple[Person, ...]
    is_group: bool
    problem: str | None = None


def meaning(rule: Rule, people: Sequence[Person]) -> Meaning:
    """A word that could mean two things lets nobody in on the strength of a name."""
    key = fold(rule.who)
    members = tuple(person for person in people if key in map(fold, person.groups))
    if members or not rule.in_config:
        return Meaning(members, True)
    named = tuple(p for p in people if key in (p.id, fold(p.name), fold(p.external_id or "")))
    if len(named) > 1:
        return Meaning((), False, f"{len(named)} people answer to this; list the id of the one who may enter")
    return Meaning(named, not named)


def renaming_effects(
    doors: Mapping[str, DoorOptions], gallery: Gallery, person: Person, details: Mapping[str, Any]
) -> list[str]:
    """A sentence for each entry of an `allow` whose meaning a new name, id or group would change.

    `doors` is the config's. The person may be one who is about to be added.
    """
    renamed = person.changed(
        {key: details[key] for key in ("name", "external_id", "groups") if key in details}
    )
    old, new = ({fold(p.name), fold(p.external_id or "")} for p in (person, renamed))
    # A group that has a member takes the place of a person who is called the same.
    groups = set(map(fold, person.groups)) ^ set(map(fold, renamed.groups))
    words = old ^ new | {g for g in groups if gallery.named(g) or gallery.match("", g) or gallery.get(g)}
    entries = [(door, who) for door, options in doors.items() for who in options.allow if fold(who) in words]
    before = gallery.people() if entries else []
    after = [*(other for other in before if other.id != person.id), renamed]
    effects = []
    for door, who in entries:
        rule = Rule(who, None, None, in_config=True)
        were, will_be = ({p.id: p.label for p in meaning(rule, people).people} for people in (before, after))
        changes = [f"{were[key]} would lose that access" for key in were.keys() - will_be.keys()]
        changes += [f"{will_be[key]} would gain that access" for key in will_be.keys() - were.keys()]
        if changes and (fold(who) in old ^ new or (were.keys() ^ will_be.keys()) - {person.id}):
            effects.append(f"Door {door} allows '{who}' in the config, so {' and '.join(changes)}.")
    return effects


class Rules:
    def __init__(
        self,
        door: str,
        options: DoorOptions,
        gallery: Gallery,
        store: DoorStore,
        clock: Clock,
        stale: Callable[[bool], bool],
    ) -> None:
        self._door, self._options = door, options
        self._gallery, self._store, self._clock, self._stale = gallery, store, clock, stale

    def listed(self) -> list[Rule]:
        """The config's entries, then the console's. Hours in the config win."""
        options, console = self._options, {fold(a.group): a for a in self._store.access(self._door)}
        rules = []
        for who in options.allow:
            set_here = console.pop(fold(who), None)
            if who in options.schedule:
                rules.append(Rule(who, options.schedule[who], options.timezone, True, True))
            elif set_here:
                rules.append(Rule(who, set_here.hours, set_here.zone, True))
            else:
                rules.append(Rule(who, None, None, True))
        return rules + [Rule(*access, in_config=False) for access in console.values()]

    def clock_trusted(self) -> bool:
        return self._options.trust_clock or self._clock.synchronised()

    def trouble(self) -> str | None:
        """What keeps people out who should get in."""
        if self._stale(trusted := self.clock_trusted()):
            return (
                f"Door {self._door} denies everyone until this node is in touch with its fleet's authority."
            )
        if trusted:
            return None
        if any(r.hours is not None for r in self.listed()) or any(
            p.starts or p.expires for p in self._gallery.people()
        ):
            return (
                f"The clock is not synchronised, so door {self._door} denies everyone who has hours "
                "or a first or last day. Turn on network time, or set trust_clock = true if the clock "
                "has a battery."
            )
        return None

    def _covers(self, rule: Rule, person: Person) -> bool:
        if fold(rule.who) in map(fold, person.groups):
            return True
        might = meaning(rule, [person]).people  # spares a pass over everyone for most rules
        return bool(might) and person.id in (p.id for p in meaning(rule, self._gallery.people()).people)

    def refusal(self, person: Person) -> Reason | None:
        now = self._clock.now()
        if self._stale(self.clock_trusted()):
            return Reason.STALE
        if not person.enabled or person.withdrawn:
            return Reason.DISABLED
        if person.expired(now):
            return Reason.EXPIRED
        rules = [rule for rule in self.listed() if self._covers(rule, person)]
        if not rules:
            return Reason.NOT_ALLOWED
        timed = all(rule.hours is not None for rule in rules)
        if (timed or person.starts or person.expires) and not self.clock_trusted():
            return Reason.CLOCK
        if person.upcoming(now):
            return Reason.NOT_STARTED
        if timed and not any(within(rule.hours or (), rule.zone or "UTC", now) for rule in rules):
            return Reason.OUTSIDE_HOURS
        if self._options.pin and person.pin_hash is None:
            return Reason.NO_PIN
        if self._options.pin and self._store.locked_out(person, now):
            return Reason.LOCKED_OUT
        if (reader := self._options.reader) and not (person.card and reader.fits(person.card)):
            return Reason.BAD_CARD if person.card else Reason.NO_CARD
        return None
