"""Whether a change that a command made on the authority has reached the fleet."""

from collections.abc import Collection
from contextlib import closing
from enum import Enum, auto

from edged.fleet.channel import Unreadable
from edged.fleet.ledger import continues
from edged.fleet.messages import Manifest, tag_of
from edged.fleet.station import Inbox, Station


class Delivery(Enum):
    PUBLISHED = auto()
    WAITING = auto()
    """The daemon will publish it when it next runs."""
    REFUSED = auto()
    """The fleet's history is no longer this gallery's."""


def await_delivery(station: Station, people: Collection[str], within_s: float) -> Delivery:
    """Wait for the broker's manifest to show these people as the gallery has them, or lacks them."""

    def tag(person_id: str) -> bytes | None:
        return tag_of(person) if (person := station.gallery.get(person_id)) else None

    deadline_s, newest = station.clock() + within_s, None
    with closing(Inbox(station, station.channel.manifest, qos=1)) as inbox:
        while station.clock() < deadline_s and station.wake.wait(deadline_s - station.clock()):
            station.wake.clear()
            try:
                opened = list(filter(None, map(station.channel.open, inbox.take())))
            except Unreadable:
                return Delivery.REFUSED
            newest = Manifest.decode(opened[-1].content) if opened else newest
            if newest and all(newest.tags.get(key) == tag(key) for key in people):
                return Delivery.PUBLISHED
    epoch = station.channel.membership.epoch
    return (
        Delivery.REFUSED
        if newest and not continues(station.gallery, epoch, newest.head)
        else Delivery.WAITING
    )
