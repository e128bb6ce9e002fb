"""A node that copies the authority's people, reports how it is doing, and knows whether it is current."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from edged.fleet.channel import Unreadable
from edged.fleet.freshness import Freshness
from edged.fleet.intake import Intake
from edged.fleet.membership import stored_head
from edged.fleet.messages import Head, Heartbeat, Ping, Report
from edged.fleet.station import Inbox, Reconnection, Station

REPORT_EVERY_S = 10.0
_SOONEST_S = 1.0
_OPEN_PINGS = 8

DIVERGED = "the authority's gallery is older than this node's; run `edged fleet restore` there"
SILENT = "the authority does not answer; check that it runs, and the broker's ACL"
STALE = "its list of people is not known to be current, so its doors deny everyone"


class _Asked(NamedTuple):
    at_s: float
    head: Head | None


class Follower:
    def __init__(self, station: Station, report: Callable[[], Report], freshness: Freshness) -> None:
        self._station, self._report, self._freshness = station, report, freshness
        self.intake = Intake(station, stored_head(station.gallery))
        self._heartbeats = Inbox(station, station.channel.heartbeat(station.node), _OPEN_PINGS)
        self._reconnection = Reconnection(station)
        self._every_s = min(REPORT_EVERY_S, freshness.limit_s / 4)
        self._asked: dict[str, _Asked] = {}
        self._promise: tuple[float, Head] | None = None
        """What the authority held at some time after this one."""
        self._ticket, self._diverged = "", False
        self._told: object = None
        self._pinged_s, self._answered_s = -math.inf, station.clock()

    def close(self) -> None:
        self._ping(next_in_s=0)
        for part in (self._reconnection, self._heartbeats, self.intake):
            part.close()
        if self._station.still_a_member():
            self._freshness.save()

    def stale(self, clock_trusted: bool = True) -> bool:
        return self._freshness.stale(clock_trusted) or self.intake.failing

    @property
    def trouble(self) -> str | None:
        silent = self._station.clock() - self._answered_s > 3 * REPORT_EVERY_S
        diverged = self._diverged or self.intake.forked
        cause = self.intake.unreadable or (DIVERGED if diverged else SILENT if silent else None)
        return cause and "; ".join([cause, *[STALE] * self.stale()])

    def step(self) -> None:
        try:
            self.intake.step()
        finally:  # A node with a full disk still reports.
            self._hear()
            self._confirm()
            self._speak()

    def _hear(self) -> None:
        for message in self._heartbeats.take():
            with suppress(Unreadable):
                if content := self._station.channel.read(message):
                    self._heed(Heartbeat.model_validate_json(content))

    def _heed(self, heartbeat: Heartbeat) -> None:
        if (asked := self._asked.get(heartbeat.nonce)) is None:
            return
        self._asked = {nonce: other for nonce, other in self._asked.items() if other.at_s > asked.at_s}
        self._ticket, head = heartbeat.ticket, heartbeat.head
        if not heartbeat.counted or head is None:
            self._told = None
        if head is not None:
            self._answered_s = self._station.clock()
            self._diverged = bool(asked.head and head.order < asked.head.order)
            self.intake.expected = head
            self._promise = None if self._diverged else (asked.at_s, head)

    def _confirm(self) -> None:
        """People who have yet to arrive do not count against it: a door denies them anyway."""
        manifest = self.intake.manifest
        if self._promise and manifest and not self.intake.outdated and manifest.continues(self._promise[1]):
            self._freshness.confirm(self._promise[0])
            self._promise = None

    def _speak(self) -> None:
        if self._reconnection.happened():
            self._told, self._pinged_s = None, -math.inf
        intake = self.intake
        news = (intake.head, len(intake.lacking), intake.wanted, self.trouble)
        # Until it is current, a node asks more often: its doors are waiting.
        pause_s = _SOONEST_S if news != self._told else 2 * _SOONEST_S if self.stale() else self._every_s
        if self._station.clock() - self._pinged_s >= min(pause_s, self._every_s):
            self._told = news
            self._ping(self._every_s)

    def _ping(self, next_in_s: float) -> None:
        station, intake, nonce = self._station, self.intake, os.urandom(12).hex()
        progress = {"head": intake.manifest and intake.head, "lacking": len(intake.lacking)}
        report = self._report().model_copy(
            update=progress | {"wanted": intake.wanted, "next_in_s": next_in_s}
        )
        self._pinged_s = station.clock()
        self._asked = dict(
            [*self._asked.items(), (nonce, _Asked(self._pinged_s, intake.head))][-_OPEN_PINGS:]
        )
        ping = Ping(nonce=nonce, ticket=self._ticket, report=report)
        station.send(station.channel.ping(station.node), ping.model_dump_json().encode())
