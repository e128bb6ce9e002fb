"""The fleet inside the daemon. It runs on every node, so that `fleet init` and `join` need no restart."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edged.fleet.member import Member
    from edged.runtime import Node

_TICK_S = 0.2
_ALONE_TICK_S = 1.0
CATCH_UP_S = 3.0
"""How long start-up waits for a broker that is slow to answer."""


class Fleet:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._member: Member | None = None
        self._stored: object = None
        self._wake, self._closing = threading.Event(), threading.Event()
        with node.troubles.contained("fleet sync"):
            self._follow_membership()
            # Before any camera starts, so that whoever was removed meanwhile is never named again.
            # A recording waits for nobody, so for that everyone has to be here.
            recorded = not all(camera.live for camera in node.config.camera.values())
            if self._member and self._member.catch_up(CATCH_UP_S, wholly=recorded):
                node.watchlist.refresh(within_s=None if recorded else 0)
        self._thread = threading.Thread(target=self._run, name="fleet", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(0.5)

    def stale(self, clock_trusted: bool = True) -> bool:
        """Whether doors must deny because the people here may be out of date."""
        if (member := self._member) is None:
            return self._node.gallery.authority is not None
        return member.stale(clock_trusted)

    def status(self) -> dict[str, Any] | None:
        """None outside a fleet. On a follower it may wait a second for the authority."""
        return member.status() if (member := self._member) else None

    def _follow_membership(self) -> None:
        if (stored := self._node.gallery.setting("fleet")) == self._stored:
            return
        from edged.fleet.member import Member  # A node on its own never loads the ciphers.
        from edged.fleet.membership import Membership

        self._part()
        self._member = Member(self._node, Membership.model_validate(stored), self._wake) if stored else None
        self._stored = stored

    def _part(self) -> None:
        member, self._member, self._stored = self._member, None, None
        if member:
            member.close()

    def _run(self) -> None:
        while not self._closing.is_set():
            self._wake.clear()
            with self._node.troubles.contained("fleet sync"):
                self._follow_membership()
                if self._member:
                    self._member.step()
            self._wake.wait(_TICK_S if self._member else _ALONE_TICK_S)
        with self._node.troubles.contained("fleet sync"):
            self._part()


def start(node: Node) -> Fleet:
    return Fleet(node)
