"""Takes back from the broker what happened after the authority's backup was made."""

from contextlib import closing
from typing import NamedTuple

from edged.api import UserError
from edged.fleet.channel import Unreadable
from edged.fleet.intake import Intake
from edged.fleet.ledger import Ledger, removed_here
from edged.fleet.membership import begin_epoch
from edged.fleet.messages import Manifest
from edged.fleet.station import Inbox, Station
from edged.fleet.supply import REKEYED, clear_records
from edged.gallery import Person

QUIET_S = 5.0
"""The broker has nothing more, if it sends nothing for this long."""


class Plan(NamedTuple):
    newer: Manifest | None
    """The broker's manifest, if that is ahead of the gallery."""
    removed: list[Person]
    fetched: int
    staying_removed: int = 0
    """Removed here, though the fleet still has them."""


class Outcome(NamedTuple):
    added: list[Person]
    changed: list[tuple[Person, Person]]
    """As they were here, and as they are now."""
    kept_out: list[Person]
    """Disabled or withdrawn here but not in the fleet. Which came later is not known, so they stay so."""
    disabled: list[Person]
    """Those whose changes are lost."""
    lost: int
    """How many people are lost altogether."""


def retained_manifest(station: Station, within_s: float) -> Manifest | None:
    station.wake.clear()
    with closing(Inbox(station, station.channel.manifest, qos=1)) as inbox:
        station.wake.wait(within_s)
        try:
            opened = next(filter(None, map(station.channel.open, inbox.take())), None)
        except Unreadable:
            raise UserError(f"Nothing was changed: {REKEYED}.") from None
        return opened and Manifest.decode(opened.content)


def plan(station: Station, within_s: float = QUIET_S) -> Plan:
    ledger = Ledger(station.gallery, station.channel.membership.epoch)
    own, found = ledger.manifest(), retained_manifest(station, within_s)
    if found is None or own.continues(found.head):
        return Plan(None, [], 0)
    removed = [person for key, person in ledger.holdings.people.items() if key not in found.tags]
    erased = removed_here(station.gallery) & found.tags.keys()
    differing = sum(own.tags.get(key) != tag for key, tag in found.tags.items())
    return Plan(found, removed, differing - len(erased), len(erased))


def restore(station: Station, newer: Manifest | None, quiet_s: float = QUIET_S) -> Outcome:
    gallery, disabled, lost = station.gallery, [], 0
    before = {person.id: person for person in gallery.people()}
    if newer is not None:
        with closing(Intake(station, newer.head, removed_here(gallery))) as intake:
            lacking, deadline_s = -1, station.clock() + quiet_s
            while (intake.manifest is None or intake.lacking) and station.clock() < deadline_s:
                station.wake.wait(0.1)
                station.wake.clear()
                intake.step()
                if len(intake.lacking) != lacking:
                    lacking, deadline_s = len(intake.lacking), station.clock() + quiet_s
        if intake.manifest is None:
            raise UserError("The broker stopped answering, and nothing was changed. Try again.")
        disabled = [gallery.update(key, enabled=False) for key in sorted(intake.outdated)]
        lost = len(intake.lacking) - len(disabled)
    kept_out = []
    for person in gallery.people():
        old = before.get(person.id, person)
        if (person.enabled and not old.enabled) or (old.withdrawn and not person.withdrawn):
            consent = old.consent if old.withdrawn else person.consent
            kept_out.append(
                gallery.update(person.id, enabled=person.enabled and old.enabled, consent=consent)
            )
    begin_epoch(gallery, after=newer.head.epoch if newer else 0)
    pairs = [(before.get(person.id), person) for person in gallery.people() if person not in disabled]
    changed = [(old, new) for old, new in pairs if old and old.record() != new.record()]
    return Outcome([new for old, new in pairs if old is None], changed, kept_out, disabled, lost)


def empty_broker(station: Station, within_s: float = QUIET_S) -> None:
    """Clear what a fleet that is no more has left there."""
    found = retained_manifest(station, within_s)
    clear_records(station, found.tags if found else ())
    for topic in (station.channel.manifest, station.channel.copies):
        station.link.publish(topic, b"", qos=1, retain=True)
    station.link.flush(30)
