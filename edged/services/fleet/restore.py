"""Takes back from the broker what happened after the authority's backup was made."""

from contextlib import closing
from typing import NamedTuple

from edged.api import UserError
from edged.gallery import Person
from edged.services.fleet.channel import Unreadable
from edged.services.fleet.context import FleetContext, Inbox
from edged.services.fleet.membership import begin_epoch
from edged.services.fleet.messages import Manifest
from edged.services.fleet.publisher import REKEYED, RevisionLog, clear_records, removed_here
from edged.services.fleet.replica import ReplicaSync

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


def retained_manifest(context: FleetContext, within_s: float) -> Manifest | None:
    context.wake.clear()
    with closing(Inbox(context, context.channel.manifest, qos=1)) as inbox:
        context.wake.wait(within_s)
        try:
            opened = next(filter(None, map(context.channel.open, inbox.take())), None)
        except Unreadable:
            raise UserError(f"Nothing was changed: {REKEYED}.") from None
        return opened and Manifest.decode(opened.content)


def plan(context: FleetContext, within_s: float = QUIET_S) -> Plan:
    revisions = RevisionLog(context.gallery, context.channel.membership.epoch)
    own, found = revisions.manifest(), retained_manifest(context, within_s)
    if found is None or own.continues(found.head):
        return Plan(None, [], 0)
    removed = [person for key, person in revisions.hashes.people.items() if key not in found.tags]
    erased = removed_here(context.gallery) & found.tags.keys()
    differing = sum(own.tags.get(key) != tag for key, tag in found.tags.items())
    return Plan(found, removed, differing - len(erased), len(erased))


def restore(context: FleetContext, newer: Manifest | None, quiet_s: float = QUIET_S) -> Outcome:
    gallery, disabled, lost = context.gallery, [], 0
    before = {person.id: person for person in gallery.people()}
    if newer is not None:
        with closing(ReplicaSync(context, newer.head, removed_here(gallery))) as replica:
            lacking, deadline_s = -1, context.clock() + quiet_s
            while (replica.manifest is None or replica.lacking) and context.clock() < deadline_s:
                context.wake.wait(0.1)
                context.wake.clear()
                replica.step()
                if len(replica.lacking) != lacking:
                    lacking, deadline_s = len(replica.lacking), context.clock() + quiet_s
        if replica.manifest is None:
            raise UserError("The broker stopped answering, and nothing was changed. Try again.")
        disabled = [gallery.update(key, enabled=False) for key in sorted(replica.outdated)]
        lost = len(replica.lacking) - len(disabled)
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


def empty_broker(context: FleetContext, within_s: float = QUIET_S) -> None:
    """Clear what a fleet that is no more has left there."""
    found = retained_manifest(context, within_s)
    clear_records(context, found.tags if found else ())
    for topic in (context.channel.manifest, context.channel.copies):
        context.link.publish(topic, b"", qos=1, retain=True)
    context.link.flush(30)
