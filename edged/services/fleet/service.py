"""The fleet inside the daemon. It runs on every node, so that `fleet init` and `join` need no restart."""

import threading
import time
from typing import TYPE_CHECKING, Any

from edged.api import Service, UserError
from edged.services.context import NodeContext
from edged.services.fleet.authority import Authority
from edged.services.fleet.channel import Channel
from edged.services.fleet.context import FleetContext
from edged.services.fleet.follower import Follower, Freshness
from edged.services.fleet.logs import OpenLog
from edged.services.fleet.membership import Membership
from edged.services.fleet.messages import NodeReport, NodeStatus
from edged.services.fleet.options import FleetOptions
from edged.services.fleet.status import ask_authority, described, own_report, summary

if TYPE_CHECKING:
    from edged.services.mqtt.connection import Connection

_TICK_S = 0.2
_ALONE_TICK_S = 1.0
CATCH_UP_S = 3.0
"""How long start-up waits for a broker that is slow to answer."""
NO_BROKER = "this node is in a fleet, but its config has no [mqtt] table"


class Fleet(Service):
    def __init__(
        self, node: NodeContext, options: FleetOptions, link: "Connection | None", log: OpenLog
    ) -> None:
        self._node, self._options, self._link, self._log = node, options, link, log
        self._membership: Membership | None = None
        self._role: Authority | Follower | None = None
        self._freshness: Freshness | None = None
        self._wake, self._closing = threading.Event(), threading.Event()
        with node.faults.contained("fleet sync"):
            self._follow_membership()
            # Before any camera starts, so that whoever was removed meanwhile is never named again.
            # A recording waits for nobody, so for that everyone has to be here.
            recorded = not all(camera.live for camera in node.cameras.values())
            if self._catch_up(wholly=recorded):
                node.gallery_index.refresh(within_s=None if recorded else 0)
        self._thread = threading.Thread(target=self._run, name="fleet", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(0.5)

    def stale(self, clock_trusted: bool = True) -> bool:
        """Whether doors must deny because the people here may be out of date."""
        role, freshness = self._role, self._freshness
        if role:
            return role.stale(clock_trusted) if isinstance(role, Follower) else role.stale()
        return self._node.gallery.authority is not None and (not freshness or freshness.stale(clock_trusted))

    def status(self) -> dict[str, Any] | None:
        """None outside a fleet. On a follower it may wait a second for the authority."""
        role, membership = self._role, self._membership
        if membership is None:
            return None
        nodes = role.nodes() if isinstance(role, Authority) else role and ask_authority(self._context, 1)
        if not nodes:
            away = [NodeStatus(node=membership.authority, role="authority")] * (membership.role == "follower")
            nodes = [*away, described(self._node.name, membership.role, self._report(), None)]
        return summary(membership, self.stale(), nodes)

    def _report(self) -> NodeReport:
        return own_report(self._node.gallery, self._node.faults.current())

    def _follow_membership(self) -> None:
        node = self._node
        if (membership := Membership.of(node.gallery)) == self._membership:
            return
        self._leave()
        if membership:
            self._freshness = Freshness(node.gallery, self._options.max_stale_s)
            if self._link:
                context = FleetContext(
                    node.name, node.gallery, self._link, Channel(membership), wake=self._wake
                )
                self._context = context
                if membership.role == "authority":
                    self._role = Authority(context, self._report, self._log)
                else:
                    self._role = Follower(context, self._report, self._freshness, self._log)
        self._membership = membership

    def _leave(self) -> None:
        role, self._role, self._membership, self._freshness = self._role, None, None, None
        if not self._closing.is_set():
            self._node.faults.clear("fleet")
        if role:
            role.close()

    def _step(self) -> None:
        trouble = NO_BROKER if self._membership else None
        if self._role:
            try:
                self._role.step()
                trouble = self._role.trouble
            except UserError as error:
                trouble = str(error)
        self._node.faults.update("fleet", trouble)

    def _catch_up(self, wholly: bool) -> bool:
        """Apply removals and changes or, `wholly`, all there is. Returns whether there was anything."""
        role, gallery, link = self._role, self._node.gallery, self._link
        deadline_s, first = time.monotonic() + CATCH_UP_S, gallery.revision
        while isinstance(role, Follower) and link and time.monotonic() < deadline_s:
            self._wake.clear()
            before, replica = gallery.revision, role.replica
            self._step()
            if wholly and gallery.revision != before:
                deadline_s = time.monotonic() + CATCH_UP_S
            away = link.tried.is_set() and not link.ready.is_set()
            waiting = (replica.lacking or role.stale()) if wholly else replica.outdated
            if away or replica.unreadable or (replica.manifest and not waiting):
                break
            self._wake.wait(0.02)
        return gallery.revision != first

    def _run(self) -> None:
        while not self._closing.is_set():
            self._wake.clear()
            with self._node.faults.contained("fleet sync"):
                self._follow_membership()
                self._step()
            self._wake.wait(_TICK_S if self._membership else _ALONE_TICK_S)
        with self._node.faults.contained("fleet sync"):
            self._leave()
