"""How long the console's requests take, with a small and a large site."""

import http.client
import itertools
import json
import sqlite3
import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta

import cv2

from benchmarks import datasets
from benchmarks.doorway import Doorway, doorway
from benchmarks.markdown import table
from edged import samples
from edged.api import Frame, FrameResult, timestamp
from edged.clock import utc_now
from edged.engine import Engine
from edged.evaluation.samples import by_person
from edged.storage.passwords import hash_pin

SIZES = (100, 1000)
ENTRIES_EACH = 200
PIN = "481632"


def fill(door: Doorway, size: int) -> None:
    people = itertools.islice(by_person(datasets.lfw(odd=True)).items(), size)
    door.enrol({name: [photos[0].path] for name, photos in people})
    with door.node.gallery.transaction():
        for number, person in enumerate(door.node.gallery.people()):
            door.node.gallery.update(person.id, external_id=f"E-{number:05}")
    now, visitors = utc_now(), door.node.gallery.people() * ENTRIES_EACH
    rows = [(timestamp(now - timedelta(seconds=30 * n)), person.id) for n, person in enumerate(visitors)]
    with closing(sqlite3.connect(door.node.config.data_dir / "audit.db")) as db, db:
        columns = "time, person_id, kind, what, door, score"
        db.executemany(
            f"INSERT INTO entries ({columns}) VALUES (?, ?, 'granted', 'allowed', 'main', 9)", rows
        )


def cpu_ms(work: Callable[[], object], times: int) -> str:
    """The median."""
    each_s = timeit.repeat(work, timer=time.process_time, repeat=times, number=1)
    return f"{statistics.median(each_s) * 1000:.1f}"


def timings(door: Doorway) -> Iterator[tuple[str, str]]:
    web = door.node.web
    token = web.console.accounts.issue("api", "benchmark")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    connection = http.client.HTTPConnection(web.url.removeprefix("http://"))

    def ask(path: str, method: str = "GET", body: bytes | None = None) -> bytes:
        connection.request(method, f"/api{path}", body, headers)
        answer = connection.getresponse()
        assert answer.status < 300, (path, answer.read())
        return answer.read()

    someone, count = door.node.gallery.people()[0], itertools.count()
    pages = {
        "A page of people": "/people?limit=48",
        "A search": "/people?limit=48&q=p001",
        "Everyone": "/people",
        "One person": f"/people/{someone.id}",
        "A portrait": f"/people/{someone.id}/photos/{someone.photos[0]}",
        "Groups": "/groups",
        "Doors": "/doors",
        "A page of the log": "/audit",
        "Health": "/health",
        "The kiosk, with no new frame": "/kiosk",
    }
    for label, path in pages.items():
        ask(path)
        yield label, cpu_ms(lambda path=path: ask(path), 50)
    yield f"The whole log as CSV, {ENTRIES_EACH} entries a person", cpu_ms(lambda: ask("/audit.csv"), 3)

    def change() -> None:
        ask(f"/people/{someone.id}", "PATCH", json.dumps({"consent": f"yes, form {next(count)}"}).encode())

    yield "Changing a person", cpu_ms(change, 20)
    picture = cv2.imencode(".jpg", samples.frame("s5", 1))[1].tobytes()
    yield "Identifying a 640x480 picture", cpu_ms(lambda: ask("/identify", "POST", picture), 20)
    with Engine(door.node.config) as engine:
        yield "The same through the Python API", cpu_ms(lambda: engine.identify(picture), 20)
    connection.close()  # The server may have dropped it meanwhile.
    door.node.gallery.update(someone.id, pin_hash=hash_pin(PIN))
    typed = json.dumps({"number": someone.external_id, "pin": PIN}).encode()

    def enter() -> None:
        screen = json.loads(ask("/kiosk/keypad", "POST", typed))
        assert screen["state"] == "granted", screen

    yield "Entering by number and PIN", cpu_ms(enter, 5)
    photos = (cv2.imencode(".jpg", samples.frame("s5", n))[1].tobytes() for n in range(1, 6))
    upload = f"/people/{someone.id}/photos?force=true"
    yield "Enrolling a photo", cpu_ms(lambda: ask(upload, "POST", next(photos)), 5)
    for width, height in ((640, 480), (1920, 1080)):
        bgr = cv2.resize(cv2.imread(str(datasets.london("train")[0].path)), (width, height))

        def view(bgr=bgr) -> None:
            step = FrameResult("front", Frame(bgr, 0, next(count)), [], [])
            json.dumps(web.console.live.view("front", step, None, names=True))

        yield f"Encoding a {width}x{height} frame for the live view", cpu_ms(view, 50)


def requests() -> str:
    rows: dict[str, list[str]] = {}
    for size in SIZES:
        with doorway("neural", keypad=True, web={"port": 0}) as door:
            door.node.self_check.close()  # Its trials of the new people would be counted as the requests'.
            fill(door, size)
            for label, figure in timings(door):
                rows.setdefault(label, [label]).append(figure)
    return table(["Median CPU time, ms", *(f"{size:,} people" for size in SIZES)], rows.values())
