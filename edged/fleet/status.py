"""The fleet as one node sees it."""

import os
import threading
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any

from edged.fleet.channel import Unreadable
from edged.fleet.follower import REPORT_EVERY_S
from edged.fleet.membership import Membership
from edged.fleet.messages import Heartbeat, NodeStatus, Ping, Report
from edged.fleet.station import Inbox, Station
from edged.gallery import Gallery, printable


@cache
def _version() -> str:
    return version("edged")


def own_report(gallery: Gallery, troubles: dict[str, str]) -> Report:
    lines = [printable(f"{part}: {text}")[:300] for part, text in troubles.items()]
    return Report(
        version=_version(),
        people=len(gallery.people()),
        troubles=lines[:10],
        head=None,
        next_in_s=REPORT_EVERY_S,
    )


def ask_authority(station: Station, within_s: float) -> list[NodeStatus] | None:
    """Every node's status; None if the authority does not answer."""
    station, nonce = replace(station, wake=threading.Event()), os.urandom(12).hex()
    deadline_s = station.clock() + within_s
    with closing(Inbox(station, station.channel.heartbeat(station.node), size=16)) as inbox:
        sent = station.send(station.channel.ping(station.node), Ping(nonce=nonce).model_dump_json().encode())
        while sent and station.wake.wait(deadline_s - station.clock()):
            station.wake.clear()
            with suppress(Unreadable):
                for content in filter(None, map(station.channel.read, inbox.take())):
                    if (heartbeat := Heartbeat.model_validate_json(content)).nonce == nonce:
                        return heartbeat.nodes
            sent = station.clock() < deadline_s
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
