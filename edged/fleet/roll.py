"""The authority's list of followers, and what each last reported."""

import os
from typing import NamedTuple

from edged.fleet.messages import Head, NodeStatus, Report
from edged.gallery import Gallery

MAX_NODES = 10_000
_MISSED_REPORTS = 3


class _Heard(NamedTuple):
    report: Report
    at_s: float


def described(node: str, role: str, report: Report, head: Head | None, seen_s: float = 0) -> NodeStatus:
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


class Roll:
    """Names are stored, so that a node which stays away is still missed after a restart."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._tickets: dict[str, str] = {}
        self._heard: dict[str, _Heard] = {}

    def hear(self, node: str, ticket: str, report: Report, now: float) -> tuple[bool, str]:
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
