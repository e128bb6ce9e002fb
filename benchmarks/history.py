"""The tables of docs/history.md: a million visits, and how often "Probably NAME" is right."""

import random
import statistics
import time
import timeit
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks import datasets
from benchmarks.accuracy import cases
from benchmarks.accuracy.profiles import CLASSIC, NEURAL
from benchmarks.markdown import DOCS, regenerate, table
from edged.api import new_id
from edged.evaluation.samples import by_person
from edged.evaluation.trials import OpenSet
from edged.gallery import Gallery
from edged.history import HistoryStore, VisitRecord
from edged.runtime import Node
from edged.services.history.suggestion import likely
from support.scenes import configured

VISITS, PEOPLE, DAYS = 1_000_000, 1000, 80


def made_up(people: list[str], start: int, count: int) -> Iterator[VisitRecord]:
    """A fifth are the first person's and half are unknown, most of those far away. One camera is rare."""
    chance, now_ms = random.Random(start), time.time_ns() // 10**6
    for number in range(start, start + count):
        at_ms, draw = now_ms - (VISITS - number) * DAYS * 86_400_000 // VISITS, chance.random()
        someone = people[0] if chance.random() < 0.4 else chance.choice(people)
        named, nearly = someone if draw < 0.5 else None, someone if 0.5 <= draw < 0.55 else None
        door = {"door": "main", "event_type": "granted", "reason": "allowed", "score": 9.1, "threshold": 7.1}
        details = {
            "reason": None if named else "below the threshold",
            "score": 9.12,
            "threshold": 6.12,
            "scores": {"sface": 9.12},
            "looks": 5,
            "weight": 0.8,
            "candidates": [(each, 1.23) for each in chance.sample(people, 3)],
            "doors": [door] if named else [],
        }
        camera = "shed" if number % 50_000 == 0 else f"camera{number % 8}"
        yield VisitRecord(new_id(), camera, at_ms, at_ms + 3000, False, draw > 0.6, named, nearly, details)


def speed() -> str:
    with TemporaryDirectory() as folder:
        config = configured(Path(folder), web={"port": 0})
        with closing(Gallery(config.data_dir)) as gallery, gallery.transaction():
            people = [gallery.add(name=f"Person {number}").id for number in range(PEOPLE)]
        with closing(HistoryStore(config.data_dir)) as store:
            for start in range(0, VISITS, 50_000):
                store.put(*made_up(people, start, 50_000))
        megabytes = (config.data_dir / "history.db").stat().st_size / 1e6
        with Node(config) as node:
            headers = {"Authorization": f"Bearer {node.web.console.accounts.issue('api', 'benchmark')}"}
            with httpx.Client(base_url=f"{node.web.url}/api", headers=headers, trust_env=False) as api:
                rows = list(timings(api, people))
            began_s = time.process_time()
            node.gallery.remove(people[1])
            rows.append(("Removing a person", f"{(time.process_time() - began_s) * 1000:.0f}"))
    return table([f"{VISITS:,} visits of {PEOPLE:,} people, in {megabytes:.0f} MB", "CPU time, ms"], rows)


def timings(api: httpx.Client, people: list[str]) -> Iterator[tuple[str, str]]:
    old = api.get("/visits?until=70d&limit=1").json()[0]["id"]
    pages = {
        "The newest 200": "/visits",
        "The same, without people far away": "/visits?distant=false",
        "A page from 70 days ago": f"/visits?before={old}",
        "One day": "/visits?since=41d&until=40d",
        "Unknown visitors": "/visits?unknown=true&distant=false",
        "One person's visits": f"/visits?person_id={people[1]}",
        "Those of someone with a fifth of all visits": f"/visits?person_id={people[0]}",
        "Theirs at a camera that sees almost nobody": f"/visits?person_id={people[0]}&camera=shed",
        "Unknown visitors at that camera": "/visits?unknown=true&camera=shed",
        "Their page, with last seen and counts": f"/people/{people[0]}",
        "A page of people": "/people?limit=48",
        "Review, with no pictures": "/review",
    }
    for label, path in pages.items():
        each_s = timeit.repeat(
            lambda path=path: api.get(path).raise_for_status(), timer=time.process_time, repeat=9, number=1
        )
        yield label, f"{statistics.median(each_s) * 1000:.0f}"


def suggestions() -> str:
    chosen_on = (cases.nuaa_another_day(1, 1), cases.nuaa_another_day(2, 1), cases.pointing(1))
    everyone, rows = by_person(datasets.caltech()), []
    later = cases.visits([photo for own in everyone.values() for photo in own[1:]], most_each=8)
    caltech = cases.Case("Caltech", None, {person: own[:1] for person, own in everyone.items()}, later)
    for profile in (CLASSIC, NEURAL):
        for case in (*chosen_on, caltech):
            features = profile.features(None)
            suggested = partial(likely, recogniser=features.recogniser)
            trials = list(OpenSet(features, case.enrolled).trials(case.trials))
            people, missed = len(case.enrolled), [t for t in trials if not (t.verdict and t.verdict.person)]
            said = [(t.verdict and suggested(t.verdict, people), t.probe.person) for t in missed]
            right, wrong = sum(a == b for a, b in said), sum(a not in (None, b) for a, b in said)
            strangers = sum(bool(t.as_stranger and suggested(t.as_stranger, people - 1)) for t in trials)
            rows.append(
                (f"`{profile.name}`: {case.title}", len(trials), len(missed), right, wrong, strangers)
            )
    header = [
        "One photo each",
        "Visits",
        "Not named",
        "Rightly suggested",
        "Wrongly",
        "Suggested as a stranger",
    ]
    return table(header, rows)


if __name__ == "__main__":
    regenerate(DOCS / "history.md", {"speed": speed, "suggestions": suggestions})
