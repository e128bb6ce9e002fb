"""The node that owns the people: it supplies the broker and answers its followers."""

import re
from collections.abc import Callable

from pydantic import ValidationError

from edged.api import Message
from edged.fleet.copies import Copies
from edged.fleet.messages import Heartbeat, NodeStatus, Ping, Report
from edged.fleet.roll import MAX_NODES, Roll, described
from edged.fleet.station import Inbox, Station
from edged.fleet.supply import Supply

_MAX_PING_BYTES = 32_000


class Authority:
    def __init__(self, station: Station, report: Callable[[], Report]) -> None:
        self._station, self._report = station, report
        self._supply = Supply(station)
        self._copies = Copies(station)
        self._roll = Roll(station.gallery)
        self._pings = Inbox(station, station.channel.ping("+"), MAX_NODES, max_bytes=_MAX_PING_BYTES)

    def close(self) -> None:
        self._pings.close()
        self._copies.close()
        self._supply.close()

    def stale(self) -> bool:
        """Whether the fleet is known to have moved on, perhaps by removing someone who is still here."""
        return self._supply.halted is not None

    @property
    def trouble(self) -> str | None:
        other = self._copies.other
        twice = other and f"a second copy of this authority is running, as {other}; stop one of them"
        return "; ".join(filter(None, (twice, self._supply.trouble))) or None

    def step(self) -> None:
        self._supply.step()
        self._copies.step(self._supply.leading)
        if heard := {node for message in self._pings.take() if (node := self._answer(message))}:
            self._roll.enter(heard)

    def nodes(self) -> list[NodeStatus]:
        head = self._supply.manifest.head
        report = self._report().model_copy(update={"head": head})
        own = described(self._station.node, "authority", report, head)
        return [own, *self._roll.statuses(head, self._station.clock())]

    def _answer(self, message: Message) -> str | None:
        """Returns the sender, if it made a fresh report."""
        station, node = self._station, message.topic.rpartition("/")[2]
        try:
            ping = Ping.model_validate_json(station.channel.read(message) or b"")
        except ValidationError:
            return None
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", node):
            return None
        fresh, ticket, head = False, "", self._supply.vouched
        if ping.report:
            fresh, ticket = self._roll.hear(node, ping.ticket, ping.report, station.clock())
            if fresh:
                self._supply.resend(ping.report.wanted)
        nodes = None if ping.report else self.nodes()
        heartbeat = Heartbeat(nonce=ping.nonce, head=head, ticket=ticket, counted=fresh, nodes=nodes)
        station.send(station.channel.heartbeat(node), heartbeat.model_dump_json().encode())
        return node if fresh else None
