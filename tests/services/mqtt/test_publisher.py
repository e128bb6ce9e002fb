"""What a real subscriber gets from a node."""

import json
import re
from contextlib import closing
from datetime import datetime, timezone

import pytest

from edged.api import Box, Event, Identity, load_photo
from edged.gallery import Gallery
from edged.runtime import Node
from support.scenes import (
    STRANGER,
    Scripted,
    ScriptedView,
    configured,
    enrol,
    huge_jpeg,
    jpeg,
    said,
    view,
    visit,
)
from support.servers import Subscriber, needs_mosquitto, until, write_video

NAME = "Зоя O'Neil/+#.é"
DISCOVERY = "homeassistant/device/edged_porch/config"


def play(tmp_path, subscriber, **mqtt):
    video = write_video(tmp_path / "a.mp4", visit("Ada") + visit(STRANGER))
    config = configured(tmp_path, camera={"front": {"url": str(video)}}, mqtt=mqtt)
    person_id = enrol(config, NAME, "Ada")
    with Node(config) as node:
        assert node.wait()
    until(lambda: subscriber.latest("edged/porch/status") == b"offline" and len(subscriber.events()) >= 4)
    return person_id


def made_up(event_type, person=None, **more):
    now, box = datetime.now(timezone.utc), Box(0, 0, 9, 9)
    place = {"time": now, "node": "porch", "camera": "front", "visit": "v", "frame": 0, "box": box}
    return Event(event_type=event_type, person=person, score=None, threshold=None, scores={}, **place, **more)


def test_topics_and_payloads_keep_the_contract_and_no_picture_leaves(tmp_path, broker, subscriber):
    person_id = play(tmp_path, subscriber, **broker.options)
    events = subscriber.events("edged/porch/front/event")
    assert said(events) == [("recognized", NAME), ("left", NAME), ("unknown", None), ("left", None)]
    keys = "schema id event_type time node camera visit frame person score threshold scores box"
    for event in events:
        assert " ".join(event) == keys
        assert (event["schema"], event["node"], event["camera"]) == (1, "porch", "front")
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", event["time"])
        assert list(event["scores"]) == ["asift", "ps", "bayes"]
        assert [type(value) for value in (event["frame"], *event["box"])] == [int] * 5
    assert events[0]["person"] == {"id": person_id, "name": NAME}
    assert events[0]["score"] >= events[0]["threshold"]
    assert (len({event["id"] for event in events}), len({event["visit"] for event in events})) == (4, 2)
    assert {message.qos for message in subscriber.messages} == {1}
    for topic in ("edged/porch/status", "edged/porch/front/status"):
        assert subscriber.payloads(topic) == [b"online", b"offline"]
    kept = {
        DISCOVERY,
        *(f"edged/porch/{leaf}" for leaf in ["status", "health", "front/status", "front/occupancy"]),
    }
    assert {message.topic for message in subscriber.messages} == kept | {"edged/porch/front/event"}
    with Subscriber(broker.port) as late:
        late.publish("end", b"end")
        until(lambda: late.latest("end") and len(late.messages) > len(kept))
        assert {message.topic for message in late.messages if message.retained} == kept


def test_scores_and_snapshots_are_sent_on_request_and_never_retained(tmp_path, broker, subscriber):
    play(tmp_path, subscriber, **broker.options, scores=True, snapshots=True)
    looks = subscriber.events("edged/porch/front/scores")
    assert {look["visit"] for look in looks} == {event["visit"] for event in subscriber.events()}
    assert all({"score", "scores"} <= set(look) and "candidates" not in look for look in looks)
    pictures = subscriber.payloads("edged/porch/front/snapshot")
    assert len(pictures) == 2, "Even a visitor who is called unknown only on leaving has a picture."
    for picture, who in zip(pictures, ("Ada", STRANGER), strict=True):
        assert int(load_photo(picture).max()) == pytest.approx(int(view(who).max()), abs=20)
    assert "front_snapshot" in json.loads(subscriber.latest(DISCOVERY))["cmps"]
    with Subscriber(broker.port, "edged/porch/front/+") as late:
        late.publish("edged/porch/front/end", b"end")
        until(lambda: late.latest("+/+/+/end"))
        assert not late.payloads("+/+/+/snapshot") + late.payloads("+/+/+/scores")


def test_home_assistant_is_told_again_when_it_returns_and_forgets_a_removed_camera(
    tmp_path, broker, subscriber
):
    subscriber.publish("edged/porch/old/status", b"offline", retain=True)
    config = configured(
        tmp_path, camera={"front": Scripted(script=ScriptedView(STRANGER))}, mqtt=broker.options
    )
    with Node(config):
        until(lambda: subscriber.latest("edged/porch/front/occupancy") == b"ON")
        until(lambda: len(subscriber.payloads(DISCOVERY)) == 3)
        assert subscriber.latest("edged/porch/old/status") == b""
        # The old status may be heard before or after the first announcement.
        (removal,) = (
            told["cmps"] for told in subscriber.events(DISCOVERY)[:2] if "old_visit" in told["cmps"]
        )
        assert removal["old_visit"] == {"p": "event"}
        subscriber.publish("homeassistant/status", b"online")
        until(lambda: len(subscriber.payloads(DISCOVERY)) == 4)
        assert not any(key.startswith("old") for key in subscriber.events(DISCOVERY)[-1]["cmps"])


@needs_mosquitto
def test_an_outage_keeps_camera_events_but_no_name_and_no_door_event(tmp_path, broker, subscriber):
    config = configured(tmp_path, mqtt=broker.options | {"outbox_events": 2})
    ada = Identity(enrol(config, "Ada Lovelace", "Ada"), "Ada Lovelace")
    broker.stop()
    with Node(config) as node:
        for kind in ("unknown", "recognized", "left"):
            node.bus.event(made_up(kind, ada))
        node.bus.event(made_up("granted", ada, door="main"))
        assert (node.health().outbox, node.health().dropped) == (2, 1)
        assert not any(b"Lovelace" in file.read_bytes() for file in config.data_dir.glob("outbox/*/*"))
        with closing(Gallery(config.data_dir)) as gallery:
            gallery.remove(ada.id)
        broker.start()
        until(lambda: len(subscriber.events()) == 2)
        assert said(subscriber.events()) == [("recognized", "(removed)"), ("left", "(removed)")]
        assert until(lambda: subscriber.events("edged/porch/health"))[-1]["dropped"] == 1
        node.bus.event(made_up("denied", door="main"))
        until(lambda: subscriber.payloads("edged/porch/door/main/event"))
    (door,) = [message for message in subscriber.messages if "/door/" in message.topic]
    assert (door.qos, json.loads(door.payload)["event_type"]) == (0, "denied")


def test_pictures_on_a_topic_are_visits_and_bad_ones_cost_nothing(tmp_path, broker, subscriber, caplog):
    config = configured(
        tmp_path, camera={"bell": {"url": "mqtt:bell/+/image", "burst_s": 0.5}}, mqtt=broker.options
    )
    for name in ("Ada", "Ben"):
        enrol(config, name)
    subscriber.publish("bell/1/image", jpeg(view("Ben")), retain=True)
    with Node(config) as node:
        until(lambda: subscriber.latest("edged/porch/bell/status") == b"online")
        for payload in (b"ding", huge_jpeg(), bytes(11 * 2**20), jpeg(view("Ada")), jpeg(view(STRANGER))):
            subscriber.publish("bell/1/image", payload)
        until(lambda: len(subscriber.events()) >= 4)
        assert node.health().cameras["bell"].reconnects == 0
    assert said(subscriber.events()) == [
        ("recognized", "Ada"),
        ("left", "Ada"),
        ("unknown", None),
        ("left", None),
    ]
    for reason in ("not a picture", "limit of 20 megapixels", "limit of 10 MB"):
        assert reason in caplog.text
