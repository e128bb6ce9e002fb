"""Whether a change that a command made on the authority has reached the fleet."""

from collections.abc import Collection
from contextlib import closing
from enum import Enum, auto

from edged.services.fleet.channel import Unreadable
from edged.services.fleet.context import FleetContext, Inbox
from edged.services.fleet.messages import Manifest, tag_of
from edged.services.fleet.publisher import continues


class Delivery(Enum):
    PUBLISHED = auto()
    WAITING = auto()
    """The daemon will publish it when it next runs."""
    REFUSED = auto()
    """The fleet's history is no longer this gallery's."""


def await_delivery(context: FleetContext, people: Collection[str], within_s: float) -> Delivery:
    """Wait for the broker's manifest to show these people as the gallery has them, or lacks them."""

    def tag(person_id: str) -> bytes | None:
        return tag_of(person) if (person := context.gallery.get(person_id)) else None

    deadline_s, newest = context.clock() + within_s, None
    with closing(Inbox(context, context.channel.manifest, qos=1)) as inbox:
        while context.clock() < deadline_s and context.wake.wait(deadline_s - context.clock()):
            context.wake.clear()
            try:
                opened = list(filter(None, map(context.channel.open, inbox.take())))
            except Unreadable:
                return Delivery.REFUSED
            newest = Manifest.decode(opened[-1].content) if opened else newest
            if newest and all(newest.tags.get(key) == tag(key) for key in people):
                return Delivery.PUBLISHED
    epoch = context.channel.membership.epoch
    return (
        Delivery.REFUSED
        if newest and not continues(context.gallery, epoch, newest.head)
        else Delivery.WAITING
    )
