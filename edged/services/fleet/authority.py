"""The node that owns the people: it supplies the broker and answers its followers."""

import re
from collections.abc import Callable

from pydantic import ValidationError

from edged.api import Message
from edged.services.fleet.context import FleetContext, Inbox
from edged.services.fleet.copies import Copies
from edged.services.fleet.logs import OpenLog, receive
from edged.services.fleet.messages import Heartbeat, NodeReport, NodeStatus, Ping
from edged.services.fleet.publisher import ManifestPublisher
from edged.services.fleet.status import MAX_NODES, FollowerRegistry, described

_MAX_PING_BYTES = 32_000


class Authority:
    def __init__(
        self, context: FleetContext, report: Callable[[], NodeReport], log: OpenLog | None = None
    ) -> None:
        self._context, self._report, self._log = context, report, log
        self._publisher = ManifestPublisher(context)
        self._copies = Copies(context)
        self._followers = FollowerRegistry(context.gallery)
        self._pings = Inbox(context, context.channel.ping("+"), MAX_NODES, max_bytes=_MAX_PING_BYTES)

    def close(self) -> None:
        self._pings.close()
        self._copies.close()
        self._publisher.close()

    def stale(self) -> bool:
        """Whether the fleet is known to have moved on, perhaps by removing someone who is still here."""
        return self._publisher.halted is not None

    @property
    def trouble(self) -> str | None:
        other = self._copies.other
        twice = other and f"a second copy of this authority is running, as {other}; stop one of them"
        return "; ".join(filter(None, (twice, self._publisher.trouble))) or None

    def step(self) -> None:
        self._publisher.step()
        self._copies.step(self._publisher.leading)
        if heard := {node for message in self._pings.take() if (node := self._answer(message))}:
            self._followers.enter(heard)

    def nodes(self) -> list[NodeStatus]:
        head = self._publisher.manifest.head
        report = self._report().model_copy(update={"head": head})
        own = described(self._context.node, "authority", report, head)
        return [own, *self._followers.statuses(head, self._context.clock())]

    def _answer(self, message: Message) -> str | None:
        """Returns the sender, if it made a fresh report."""
        context, node = self._context, message.topic.rpartition("/")[2]
        try:
            ping = Ping.model_validate_json(context.channel.read(message) or b"")
        except ValidationError:
            return None
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", node):
            return None
        fresh, ticket, head = False, "", self._publisher.vouched
        if ping.report:
            fresh, ticket = self._followers.hear(node, ping.ticket, ping.report, context.clock())
            if fresh:
                self._publisher.resend(ping.report.wanted)
        logged = receive(self._log, node, ping.log if fresh else []) if self._log and ping.report else None
        nodes = None if ping.report else self.nodes()
        heartbeat = Heartbeat(
            nonce=ping.nonce, head=head, ticket=ticket, counted=fresh, nodes=nodes, logged=logged
        )
        context.send(context.channel.heartbeat(node), heartbeat.model_dump_json().encode())
        return node if fresh else None
