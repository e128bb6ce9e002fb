"""A node without a console remembers its visits, and `edged visits` shows them."""

import csv
import io
import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import pytest

from edged.history import Filter, HistoryStore, VisitRecord
from edged.runtime import Node
from edged.services.door.screen import Reason
from edged.services.history.words import explain
from support.scenes import STRANGER, Scripted, ScriptedView, configured, enrol, said, sink_that, subscribe
from support.servers import until

# Without a sink, events would go to stdout and mix with the output of `edged visits`.
QUICK = {
    "sink": {"none": sink_that(lambda event: None)},
    "matcher": {"asift": {}},
    "visit": {"left_after_s": 0.2},
}
NAME = "=Zoë"


def come(view, events, who):
    before, view.who = len(events), who
    until(lambda: events[before:])
    view.who = None
    return until(lambda: next((e for e in events[before:] if e.event_type == "left"), None))


def listed(edged, *options):
    return json.loads(edged("visits", "--json", *options).out)


def test_visits_outlast_the_node_and_are_found_by_date_person_and_camera(edged):
    assert listed(edged) == [] and not edged.data.exists()
    view, events = ScriptedView(), []
    tables = QUICK | {"visit": {"left_after_s": 0.2, "unknown_after_s": 0.3}}
    config = configured(edged.folder, camera={"front": Scripted(script=view)}, **tables)
    zoe = enrol(config, NAME, "Ada")
    with Node(config) as node:
        subscribe(node, events.append)
        hers, strangers = come(view, events, "Ada"), come(view, events, STRANGER)
        until(lambda: [visit["open"] for visit in listed(edged)] == [False, False])

    last, first = listed(edged)
    assert (last["id"], last["person"], last["camera"]) == (strangers.visit, None, "front")
    assert (first["id"], first["person"]) == (hers.visit, hers.payload()["person"])
    assert first["started"] < first["ended"] <= last["started"] < last["ended"]
    assert first["why"] == "Camera front recognised them."
    assert listed(edged, "--person", NAME.lower(), "--camera", "front", "--since", "1h") == [first]
    assert listed(edged, "--until", "yesterday") == [] and listed(edged, "--limit", 1) == [last]
    row = list(csv.DictReader(io.StringIO(edged("visits", "--csv").out.lstrip("\ufeff"))))[1]
    local = datetime.fromisoformat(first["started"].replace("Z", "+00:00")).astimezone()
    assert (row["person"], row["person_id"], row["started"]) == (f"'{NAME}", zoe, f"{local:%F %T}")
    assert NAME in edged("visits").out
    for wrong in (["--camera", "back"], ["--person", "Bo"], ["--since", "soon"], ["--csv", "--json"]):
        assert edged("visits", *wrong).status == 2
    assert not (edged.data / "visitors").exists()

    edged("people", "remove", "--yes", NAME)
    assert [visit["id"] for visit in listed(edged)] == [last["id"]]
    assert zoe not in json.dumps(listed(edged))


@pytest.mark.long
def test_someone_who_is_removed_while_in_view_leaves_no_visit(edged):
    view, events = ScriptedView("Ada"), []
    config = configured(edged.folder, camera={"front": Scripted(script=view)}, **QUICK)
    enrol(config, "Ada")
    with Node(config) as node:
        subscribe(node, events.append)
        until(lambda: node.history.flush() or listed(edged, "--person", "Ada"))
        [hers] = listed(edged)
        edged("people", "remove", "--yes", "Ada")
    assert hers["open"] and hers["id"] not in [visit["id"] for visit in listed(edged)]


@pytest.mark.long
def test_a_doors_answer_after_the_visitor_has_gone_joins_the_visit(edged):
    view, events = ScriptedView(), []
    config = configured(edged.folder, camera={"front": Scripted(script=view)}, **QUICK)
    enrol(config, "Ada")
    with Node(config) as node:
        subscribe(node, events.append)
        left = come(view, events, "Ada")
        [before] = until(lambda: node.history.flush() or listed(edged))
        node.bus.event(replace(left, event_type="granted", door="main", reason="allowed"))
    [after] = listed(edged)
    assert after["why"] == "Camera front recognised them; door main let them in."
    assert (after["started"], after["ended"]) == (before["started"], before["ended"])


def test_a_recording_leaves_no_history(edged):
    class Recorded(Scripted):
        live = False

    def script():
        yield from (frame for frame, _ in zip(ScriptedView("Ada")(), range(6), strict=False))

    events, config = [], configured(edged.folder, camera={"front": Recorded(script=script)}, **QUICK)
    node = Node(config)
    subscribe(node, events.append)
    with node:
        assert node.wait(60)
    assert ("left", None) in said(events) and not list(edged.data.glob("*history*"))


@pytest.mark.parametrize("reason", Reason)
def test_every_answer_of_a_door_has_its_own_words(reason):
    answer = {"door": "main", "event_type": "granted" if reason is Reason.ALLOWED else "denied"}
    details = {"reason": None, "looks": 3, "doors": [answer | {"reason": reason.value}]}
    why = explain(VisitRecord("v", "front", 0, 1, named_id="a", details=details), None).why
    assert "Camera front" in why and "door main" in why and f"because {reason.value}." not in why


KILLED = """
import sys, time
from pathlib import Path
from edged.runtime import Node
from support.scenes import sink_that, Scripted, ScriptedView, configured, subscribe

view = ScriptedView("Ada")
def hear(event):
    view.who = "Ada" if event.event_type == "left" else None
    if event.event_type == "left":
        print(event.visit, time.time(), file=sys.stderr, flush=True)
camera = {"front": Scripted(script=view)}
visit = {"left_after_s": 0.1, "unknown_after_s": 0.1}
node = Node(configured(Path(sys.argv[1]), camera=camera, matcher={"asift": {}}, visit=visit))
subscribe(node, hear)
node.start()
time.sleep(600)
"""


@pytest.mark.long
def test_a_kill_loses_no_visit_that_ended_a_second_before(edged):
    for count in (5, 6, 7):
        command = [sys.executable, "-c", KILLED, edged.folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as node:
            ended = [node.stderr.readline().split() for _ in range(count)]
            killed_s = time.time()
            node.send_signal(signal.SIGKILL)
        due = {visit for visit, at_s in ended if float(at_s) < killed_s - 1}
        with closing(HistoryStore(edged.data)) as store:
            assert due and due <= {visit.id for visit in store.all(Filter()) if not visit.open}
