"""A thousand people: one new daemon, and a hundred simulated followers."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.fleet.site import NEURAL, Premises, premises
from benchmarks.markdown import table
from edged import samples
from edged.api import new_id
from edged.config import load_config
from edged.gallery import Gallery, Person, Photo
from edged.recognition import Recogniser
from edged.services.fleet import membership
from edged.services.fleet.channel import Channel
from edged.services.fleet.context import FleetContext
from edged.services.fleet.follower import Follower, Freshness
from edged.services.fleet.messages import tag_of
from edged.services.fleet.status import own_report
from edged.services.mqtt.connection import guest_connection
from support.servers import Daemon, Subscriber, until

PEOPLE, FOLLOWERS = 1000, 100
IDLE_S = 30
PATIENCE_S = 3600


def _crops(recogniser: Recogniser) -> list[Photo]:
    """The bundled faces, with enough noise to weigh what a crop of a phone's photo does."""
    noise, crops = np.random.default_rng(0), []
    for person in samples.people:
        bgr = cv2.add(samples.frame(person, 1), noise.integers(0, 12, (480, 640, 3), np.uint8))
        crops.append(Photo.cut(recogniser.find_faces(bgr)[0], "0" * 64, recogniser.detector_fingerprint))
    return crops


@contextmanager
def _thousand() -> Iterator[tuple[Premises, Gallery, Subscriber, Daemon]]:
    """With the authority's daemon running and at rest."""
    with premises() as site:
        config = load_config(site.office.config)
        crops = _crops(Recogniser(config, config.context()))
        gallery = site.enter(closing(Gallery(config.data_dir)))
        with gallery.transaction():
            for number in range(PEOPLE):
                gallery.add([replace(crops[number % len(crops)], key=new_id())], name=f"Person {number}")
        heard = site.enter(Subscriber(site.broker.port, "edged/+/health"))
        daemon = site.enter(Daemon(site.office.config))
        until(lambda: _recognisable(heard, "office") == PEOPLE, PATIENCE_S)
        yield site, gallery, heard, daemon


def _recognisable(heard: Subscriber, node: str) -> int:
    return json.loads(heard.latest(f"edged/{node}/health") or "{}").get("people", 0)


def _tags(gallery: Gallery) -> set[bytes]:
    return set(map(tag_of, gallery.people()))


def _cpu_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def new_node() -> str:
    with _thousand() as (site, original, heard, _):
        porch = site.follower("porch", NEURAL)
        gallery, daemon = site.enter(closing(Gallery(porch.data))), Daemon(porch.config)
        began_s = time.monotonic()
        site.enter(daemon)
        until(lambda: len(gallery.people()) >= PEOPLE // 2, PATIENCE_S)
        daemon.kill()
        held = len(gallery.people())
        daemon.start()
        until(lambda: len(gallery.people()) == PEOPLE, PATIENCE_S)
        stored_s = time.monotonic() - began_s
        until(lambda: _recognisable(heard, "porch") == PEOPLE, PATIENCE_S)
        ready_s = time.monotonic() - began_s
        keys = [key for person in original.people() for key in person.photos]
        assert _tags(gallery) == _tags(original) and all(gallery.photo(k) == original.photo(k) for k in keys)
        crop_kb = sum(len(original.photo(key).jpeg) for key in keys) / len(keys) / 1000
        rows = [
            ["Stored when it was killed", held],
            ["All stored, both starts included", f"{stored_s:.1f} s"],
            ["All recognisable", f"{ready_s:.1f} s"],
            ["Peak memory", f"{_peak_mb(daemon.process.pid):.0f} MB"],
        ]
    return table([f"A new `neural` node, {PEOPLE:,} people with a crop of {crop_kb:.0f} kB each", ""], rows)


def _peak_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


class Forgetful(Gallery):
    """In memory, and without the pictures, once they have been checked and decrypted."""

    def mirror(
        self, people: Sequence[Person] = (), photos: Sequence[Photo] = (), removed: Sequence[str] = ()
    ):
        super().mirror(people, [replace(photo, jpeg=b"") for photo in photos], removed)


def _simulated(
    site: Premises, original: Gallery, node: str, wake: threading.Event
) -> tuple[Follower, Gallery]:
    gallery = Forgetful(site.office.folder / "nowhere", create=False)
    membership.join(gallery, node, membership.invite(original, "office"))
    link = site.enter(guest_connection(load_config(site.office.config).mqtt, node))
    context = FleetContext(node, gallery, link, Channel(membership.require(gallery)), wake=wake)
    return Follower(context, lambda: own_report(gallery, {}), Freshness(gallery, 86_400)), gallery


def hundred() -> str:
    with _thousand() as (site, original, _, daemon):
        wake, meter = threading.Event(), site.enter(Subscriber(site.broker.port, "$SYS/broker/bytes/sent"))
        processes = [psutil.Process(pid) for pid in (site.broker.process.pid, daemon.process.pid, None)]
        followers, galleries = zip(
            *(_simulated(site, original, f"door{number}", wake) for number in range(FOLLOWERS)), strict=True
        )

        def run(done: Callable[[], bool]) -> None:
            while not done():
                wake.clear()
                for follower in followers:
                    follower.step()
                wake.wait(0.2)

        def rest(seconds: float) -> None:
            end_s = time.monotonic() + seconds
            run(lambda: time.monotonic() > end_s)

        def sent() -> int:
            return int(until(lambda: meter.latest("$SYS/broker/bytes/sent")))

        def measured(title: str, work: Callable[[], None]) -> list[str]:
            began_s, before, cpu = time.monotonic(), sent(), list(map(_cpu_s, processes))
            work()
            took_s = time.monotonic() - began_s
            used = [f"{_cpu_s(process) - was:.2f} s" for process, was in zip(processes, cpu, strict=True)]
            rest(2.5)  # The broker reports once a second.
            assert all(_tags(gallery) == _tags(original) for gallery in galleries)
            return [title, f"{took_s:.1f} s", f"{(sent() - before) / 1e6:,.2f} MB", *used]

        def all_hold(count: int) -> None:
            run(lambda: all(len(gallery.people()) == count for gallery in galleries))

        def enrol() -> None:
            original.add([replace(original.photo(original.people()[0].photos[0]), key=new_id())], name="New")
            all_hold(PEOPLE + 1)

        def remove() -> None:
            original.remove(original.people()[0].id)
            all_hold(PEOPLE)

        rows = [measured(f"All take in {PEOPLE:,} people at once", lambda: all_hold(PEOPLE))]
        rest(3)
        rows += [measured("One enrolment", enrol), measured("One removal", remove)]
        rows.append(measured("At rest", lambda: rest(IDLE_S)))
        nodes = json.loads(site.office("fleet", "status", "--json").out)["nodes"]
        current = sum(node["healthy"] and node["lag"] == 0 for node in nodes[1:])
        assert not any(follower.stale() for follower in followers)
        peak = _peak_mb(site.broker.process.pid)
    header = [
        f"{FOLLOWERS} followers",
        "Time",
        "Broker sent",
        "Broker CPU",
        "Authority CPU",
        "Followers' CPU, in all",
    ]
    after = f"The broker's memory peaked at {peak:.0f} MB. `fleet status` showed {current} followers current."
    return f"{table(header, rows)}\n\n{after}"
