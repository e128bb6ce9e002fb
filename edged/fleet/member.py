"""Plays a running node's role in its fleet."""

import threading
import time
from typing import Any

from edged.api import UserError
from edged.fleet.authority import Authority
from edged.fleet.channel import Channel
from edged.fleet.follower import Follower
from edged.fleet.freshness import Freshness
from edged.fleet.membership import Membership
from edged.fleet.messages import NodeStatus, Report
from edged.fleet.roll import described
from edged.fleet.station import Station
from edged.fleet.status import ask_authority, own_report, summary
from edged.mqtt.connection import Connection
from edged.runtime import Node

NO_BROKER = "this node is in a fleet, but its config has no [mqtt] table"


class Member:
    def __init__(self, node: Node, membership: Membership, wake: threading.Event) -> None:
        self._node, self._membership = node, membership
        self._freshness = Freshness(node.gallery, node.config.fleet.max_stale_s)
        self._role: Authority | Follower | None = None
        if isinstance(link := node.context.bus, Connection):
            self._link = link
            self._station = Station(node.config.node, node.gallery, link, Channel(membership), wake=wake)
            if membership.role == "authority":
                self._role = Authority(self._station, self._report)
            else:
                self._role = Follower(self._station, self._report, self._freshness)

    def close(self) -> None:
        self._node.troubles.clear("fleet")
        if self._role:
            self._role.close()

    def step(self) -> None:
        trouble: str | None = NO_BROKER
        if self._role:
            try:
                self._role.step()
                trouble = self._role.trouble
            except UserError as error:
                trouble = str(error)
        if trouble:
            self._node.troubles.report("fleet", trouble)
        else:
            self._node.troubles.clear("fleet")

    def catch_up(self, patience_s: float, wholly: bool) -> bool:
        """Apply removals and changes or, `wholly`, all there is. Returns whether there was anything."""
        role, gallery = self._role, self._node.gallery
        deadline_s, first = time.monotonic() + patience_s, gallery.revision
        while isinstance(role, Follower) and time.monotonic() < deadline_s:
            self._station.wake.clear()
            before, intake = gallery.revision, role.intake
            self.step()
            if wholly and gallery.revision != before:
                deadline_s = time.monotonic() + patience_s
            away = self._link.tried.is_set() and not self._link.ready.is_set()
            waiting = (intake.lacking or role.stale()) if wholly else intake.outdated
            if away or intake.unreadable or (intake.manifest and not waiting):
                break
            self._station.wake.wait(0.02)
        return gallery.revision != first

    def stale(self, clock_trusted: bool = True) -> bool:
        if isinstance(self._role, Follower):
            return self._role.stale(clock_trusted)
        if self._role:
            return self._role.stale()
        return self._membership.role == "follower" and self._freshness.stale(clock_trusted)

    def status(self) -> dict[str, Any]:
        role, membership = self._role, self._membership
        nodes = role.nodes() if isinstance(role, Authority) else role and ask_authority(self._station, 1)
        if not nodes:
            away = [NodeStatus(node=membership.authority, role="authority")] * (membership.role == "follower")
            nodes = [*away, described(self._node.config.node, membership.role, self._report(), None)]
        return summary(membership, self.stale(), nodes)

    def _report(self) -> Report:
        return own_report(self._node.gallery, self._node.troubles.current())
