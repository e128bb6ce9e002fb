"""A node that copies the authority's people, reports how it is doing, and knows whether it is current."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edged.api import UserError, new_id
from edged.gallery import Gallery
from edged.services.audit import Mark
from edged.services.fleet.channel import Unreadable
from edged.services.fleet.context import FleetContext, Inbox, Reconnection
from edged.services.fleet.logs import LogSender, OpenLog
from edged.services.fleet.membership import stored_head
from edged.services.fleet.messages import Head, Heartbeat, NodeReport, Ping
from edged.services.fleet.replica import ReplicaSync

REPORT_EVERY_S = 10.0
_SOONEST_S = 1.0
_OPEN_PINGS = 8

DIVERGED = "the authority's gallery is older than this node's; run `edged fleet restore` there"
SILENT = "the authority does not answer; check that it runs, and the broker's ACL"
STALE = "its list of people is not known to be current, so its doors deny everyone"


def boot_id() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return new_id()


class Freshness:
    def __init__(
        self,
        gallery: Gallery,
        limit_s: float,
        clock: Callable[[], float] = time.monotonic,
        wall: Callable[[], float] = time.time,
        boot: str | None = None,
    ) -> None:
        self.limit_s, self._gallery, self._clock, self._wall = limit_s, gallery, clock, wall
        self._boot = boot or boot_id()
        self._confirmed = self._saved = gallery.setting("fleet_confirmed")
        self._began_s = clock()

    def age_s(self, clock_trusted: bool = True) -> float:
        """Infinite if it is not known: a Pi without network time cannot tell how long it was off."""
        if (confirmed := self._confirmed) is None:
            return math.inf
        if confirmed["boot"] == self._boot:
            return float(self._clock() - confirmed["monotonic_s"])
        by_wall_s = float(self._wall() - confirmed["wall_s"])
        return max(by_wall_s, self._clock() - self._began_s) if clock_trusted and by_wall_s >= 0 else math.inf

    def stale(self, clock_trusted: bool = True) -> bool:
        return self.age_s(clock_trusted) > self.limit_s

    def confirm(self, at_s: float) -> None:
        """The gallery was current at this monotonic time."""
        wall_s = self._wall() - (self._clock() - at_s)
        self._confirmed = {"boot": self._boot, "monotonic_s": at_s, "wall_s": wall_s}
        # Seldom, to spare the SD card. After a kill the gallery then seems a little older than it is.
        if self._saved is None or abs(wall_s - self._saved["wall_s"]) > max(self.limit_s / 24, 10):
            self.save()

    def save(self) -> None:
        if self._confirmed != self._saved:
            with suppress(UserError):
                self._gallery.store_settings(fleet_confirmed=self._confirmed)
            self._saved = self._confirmed


class _Asked(NamedTuple):
    at_s: float
    head: Head | None


class Follower:
    def __init__(
        self,
        context: FleetContext,
        report: Callable[[], NodeReport],
        freshness: Freshness,
        log: OpenLog | None = None,
    ) -> None:
        self._context, self._report, self._freshness = context, report, freshness
        self._log = LogSender(log) if log else None
        self.replica = ReplicaSync(context, stored_head(context.gallery))
        self._heartbeats = Inbox(context, context.channel.heartbeat(context.node), _OPEN_PINGS)
        self._reconnection = Reconnection(context)
        self._every_s = min(REPORT_EVERY_S, freshness.limit_s / 4)
        self._asked: dict[str, _Asked] = {}
        self._vouched: tuple[float, Head] | None = None
        """What the authority held at some time after this one."""
        self._ticket, self._diverged = "", False
        self._told: object = None
        self._pinged_s, self._answered_s = -math.inf, context.clock()

    def close(self) -> None:
        self._ping(next_in_s=0)
        for part in (self._reconnection, self._heartbeats, self.replica):
            part.close()
        if self._context.still_a_member():
            self._freshness.save()

    def stale(self, clock_trusted: bool = True) -> bool:
        return self._freshness.stale(clock_trusted) or self.replica.failing

    @property
    def trouble(self) -> str | None:
        silent = self._context.clock() - self._answered_s > 3 * REPORT_EVERY_S
        diverged = self._diverged or self.replica.forked
        cause = self.replica.unreadable or (DIVERGED if diverged else SILENT if silent else None)
        return cause and "; ".join([cause, *[STALE] * self.stale()])

    def step(self) -> None:
        try:
            self.replica.step()
        finally:  # A node with a full disk still reports.
            self._hear()
            self._confirm()
            self._speak()

    def _hear(self) -> None:
        for message in self._heartbeats.take():
            with suppress(Unreadable):
                if content := self._context.channel.read(message):
                    self._heed(Heartbeat.model_validate_json(content))

    def _heed(self, heartbeat: Heartbeat) -> None:
        if (asked := self._asked.get(heartbeat.nonce)) is None:
            return
        self._asked = {nonce: other for nonce, other in self._asked.items() if other.at_s > asked.at_s}
        self._ticket, head = heartbeat.ticket, heartbeat.head
        if self._log:
            self._log.hear(heartbeat.logged and Mark(*heartbeat.logged))
        if not heartbeat.counted or head is None:
            self._told = None
        if head is not None:
            self._answered_s = self._context.clock()
            self._diverged = bool(asked.head and head.order < asked.head.order)
            self.replica.expected = head
            self._vouched = None if self._diverged else (asked.at_s, head)

    def _confirm(self) -> None:
        """People who have yet to arrive do not count against it: a door denies them anyway."""
        manifest = self.replica.manifest
        if self._vouched and manifest and not self.replica.outdated and manifest.continues(self._vouched[1]):
            self._freshness.confirm(self._vouched[0])
            self._vouched = None

    def _speak(self) -> None:
        if self._reconnection.happened():
            self._told, self._pinged_s = None, -math.inf
        replica = self.replica
        news = (replica.head, len(replica.lacking), replica.wanted, self.trouble)
        # Until it is current, a node asks more often: its doors are waiting.
        pause_s = _SOONEST_S if news != self._told else 2 * _SOONEST_S if self.stale() else self._every_s
        since_s = self._context.clock() - self._pinged_s
        if since_s >= min(pause_s, self._every_s) or (
            since_s >= _SOONEST_S and self._log and self._log.has_news
        ):
            self._told = news
            self._ping(self._every_s)

    def _ping(self, next_in_s: float) -> None:
        context, replica, nonce = self._context, self.replica, os.urandom(12).hex()
        progress = {"head": replica.manifest and replica.head, "lacking": len(replica.lacking)}
        report = self._report().model_copy(
            update=progress | {"wanted": replica.wanted, "next_in_s": next_in_s}
        )
        self._pinged_s = context.clock()
        self._asked = dict(
            [*self._asked.items(), (nonce, _Asked(self._pinged_s, replica.head))][-_OPEN_PINGS:]
        )
        ping = Ping(
            nonce=nonce, ticket=self._ticket, report=report, log=self._log.batch() if self._log else []
        )
        context.send(context.channel.ping(context.node), ping.model_dump_json().encode())
