"""The fleet as one node sees it: its own report, and the authority's list of followers."""

import os
import threading
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

from edged.gallery import Gallery
from edged.services.fleet.channel import Unreadable
from edged.services.fleet.context import FleetContext, Inbox
from edged.services.fleet.follower import REPORT_EVERY_S
from edged.services.fleet.membership import Membership
from edged.services.fleet.messages import Head, Heartbeat, NodeReport, NodeStatus, Ping
from edged.text import printable

MAX_NODES = 10_000
_MISSED_REPORTS = 3


class _Heard(NamedTuple):
    report: NodeReport
    at_s: float


def described(node: str, role: str, report: NodeReport, head: Head | None, seen_s: float = 0) -> NodeStatus:
    online = seen_s < _MISSED_REPORTS * report.next_in_s
    lag = None
    if head and report.head and report.head.epoch == head.epoch and report.head.revision <= head.revision:
        lag = head.revision - report.head.revision + report.lacking
    return NodeStatus(
        node=node,
        role=role,
        online=online,
        healthy=online and not report.troubles,
        lag=lag,
        people=report.people,
        version=report.version,
        seen_s=round(seen_s, 1),
        troubles=report.troubles,
    )


class FollowerRegistry:
    """Names are stored, so that a node which stays away is still missed after a restart."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._tickets: dict[str, str] = {}
        self._heard: dict[str, _Heard] = {}

    def hear(self, node: str, ticket: str, report: NodeReport, now: float) -> tuple[bool, str]:
        """Whether the report is fresh, and the ticket for the node's next."""
        fresh = ticket == self._tickets.get(node)
        if fresh:
            self._heard[node] = _Heard(report, now)
        if fresh or (node not in self._tickets and len(self._tickets) < MAX_NODES):
            self._tickets[node] = os.urandom(8).hex()
        return fresh, self._tickets.get(node, "")

    def enter(self, nodes: set[str]) -> None:
        if not nodes.issubset(self._names()):
            with self._gallery.transaction():
                self._gallery.store_settings(fleet_nodes=sorted(nodes.union(self._names())))

    def _names(self) -> list[str]:
        return self._gallery.setting("fleet_nodes") or []

    def statuses(self, head: Head, now: float) -> list[NodeStatus]:
        return [
            described(node, "follower", heard.report, head, now - heard.at_s)
            if (heard := self._heard.get(node))
            else NodeStatus(node=node)
            for node in self._names()
        ]


@cache
def _version() -> str:
    return version("edged")


def own_report(gallery: Gallery, troubles: dict[str, str]) -> NodeReport:
    lines = [printable(f"{part}: {text}")[:300] for part, text in troubles.items()]
    return NodeReport(
        version=_version(),
        people=len(gallery.people()),
        troubles=lines[:10],
        head=None,
        next_in_s=REPORT_EVERY_S,
    )


def ask_authority(context: FleetContext, within_s: float) -> list[NodeStatus] | None:
    """Every node's status; None if the authority does not answer."""
    context, nonce = replace(context, wake=threading.Event()), os.urandom(12).hex()
    deadline_s = context.clock() + within_s
    with closing(Inbox(context, context.channel.heartbeat(context.node), size=16)) as inbox:
        sent = context.send(context.channel.ping(context.node), Ping(nonce=nonce).model_dump_json().encode())
        while sent and context.wake.wait(deadline_s - context.clock()):
            context.wake.clear()
            with suppress(Unreadable):
                for content in filter(None, map(context.channel.read, inbox.take())):
                    if (heartbeat := Heartbeat.model_validate_json(content)).nonce == nonce:
                        return heartbeat.nodes
            sent = context.clock() < deadline_s
    return None


def summary(membership: Membership, stale: bool, nodes: list[NodeStatus]) -> dict[str, Any]:
    return {
        "fleet": membership.fleet,
        "role": membership.role,
        "authority": membership.authority,
        "stale": stale,
        "nodes": [
            # Another node wrote these, and they may reach a terminal.
            node.model_dump() | {"troubles": [printable(text) for text in node.troubles]}
            for node in nodes
        ],
    }
