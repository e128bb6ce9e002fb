"""A node, a real broker and a stand-in for Frigate."""

import time
from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edged import samples
from edged.api import Unavailable, UserError
from edged.runtime import Node
from edged_plugins.sources._frigate import Frigate as FrigateSource
from edged_plugins.sources._frigate import FrigateApi
from edged_plugins.sources.frigate import FrigateOptions
from support.frigate import Frigate
from support.scenes import PEOPLE, STRANGER, configured, enrol, said
from support.servers import Broker, Subscriber, certificate, until

LOGIN = "edged", "p@ss:w/rd"
LEFT, RIGHT = [60, 60, 280, 470], [360, 60, 580, 470]
NAME = "Зоя O'Neil"
_noise = np.random.default_rng(0)


class Porch:
    def __init__(self):
        self.show()

    def show(self, left=None, right=None):
        bgr = samples.blank()
        for who, x in ((left, 170), (right, 470)):
            bgr = samples.frame(PEOPLE.get(who, who), 1, (x, 160), 1.5, bgr) if who else bgr
        self._bgr = bgr

    def __call__(self):
        return cv2.add(self._bgr, _noise.integers(0, 4, self._bgr.shape, np.uint8))


@contextmanager
def running(folder):
    with (
        Broker(folder) as broker,
        Subscriber(broker.port, "edged/#") as heard,
        Frigate(heard.publish, Porch(), LOGIN) as frigate,
    ):
        camera = {"url": frigate.url, "username": LOGIN[0], "password": LOGIN[1], "fps": 10}
        mqtt = {"host": "127.0.0.1", "port": broker.port}
        config = configured(folder, camera={"front": camera}, mqtt=mqtt, matcher={"asift": {}})
        enrol(config, NAME, "Ada", photo=2)
        enrol(config, "Ben")
        with Node(config) as node:
            until(lambda: heard.latest("edged/porch/status") and frigate.tokens)
            yield node, frigate, heard


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running(tmp_path_factory.mktemp("frigate")) as site:
        yield site


def events_of(heard, event_id):
    return [event for event in heard.events() if event["source_id"] == event_id]


def frames_pass(frigate, count):
    wanted = frigate.fetched + count
    until(lambda: frigate.fetched >= wanted)


def finish(frigate, heard, *ids):
    for event_id in ids:
        frigate.end(event_id)
    until(lambda: all("left" in dict(said(events_of(heard, event_id))) for event_id in ids))


def test_an_event_is_one_visit_through_a_hidden_face_a_bad_answer_and_an_expired_login(site):
    node, frigate, heard = site
    frigate.picture.show("Ada")
    ada = frigate.begin(LEFT)
    until(lambda: (ada, NAME) in frigate.sub_labels)
    frigate.picture.show()
    frigate.failures.append(503)
    frigate.tokens.clear()
    frames_pass(frigate, 16)
    assert heard.latest("edged/porch/front/occupancy") == b"ON"
    frigate.picture.show("Ada")
    frames_pass(frigate, 4)
    finish(frigate, heard, ada)
    assert said(events_of(heard, ada)) == [("recognized", NAME), ("left", NAME)]
    assert len({event["visit"] for event in events_of(heard, ada)}) == 1
    assert frigate.sub_labels.count((ada, NAME)) == 1
    assert node.health().ok


def test_two_people_each_get_their_own_name_and_a_stranger_none(site):
    _, frigate, heard = site
    frigate.sub_labels.clear()
    frigate.picture.show("Ben", "Ada")
    ada, ben = frigate.begin(RIGHT), frigate.begin(LEFT)
    until(lambda: len(frigate.sub_labels) == 2)
    finish(frigate, heard, ada, ben)
    frigate.picture.show(STRANGER, "Ben")  # Frigate sees no person on the right: a portrait, say.
    stranger = frigate.begin(LEFT)
    frames_pass(frigate, 8)
    finish(frigate, heard, stranger)
    assert sorted(frigate.sub_labels) == sorted([(ada, NAME), (ben, "Ben")])
    assert said(events_of(heard, stranger)) == [("unknown", None), ("left", None)]


def test_nothing_is_asked_while_nobody_is_there(site):
    node, frigate, heard = site
    before = len(frigate.requests)
    frigate.begin(LEFT, label="dog")
    frigate.begin(LEFT, camera="garden")
    for payload in (b"", b"[]", b'{"type": "new", "after": {"id": 1}}'):
        heard.publish("frigate/events", payload)
    time.sleep(0.5)
    assert len(frigate.requests) == before
    assert node.health().ok


def test_frigate_stopping_ends_its_visits_and_shows_in_health(site):
    node, frigate, heard = site
    frigate.picture.show("Ben")
    ben = frigate.begin(LEFT)
    until(lambda: events_of(heard, ben))
    heard.publish("frigate/available", b"offline")
    until(lambda: len(events_of(heard, ben)) == 2 and not node.health().ok)
    heard.publish("frigate/available", b"online")
    until(lambda: node.health().ok and node.health().cameras["front"].online)


def api(frigate, **more):
    return FrigateApi(FrigateOptions(**{"url": frigate.url, **more}))


def test_each_mistake_in_the_set_up_is_named():
    login = {"username": LOGIN[0], "password": LOGIN[1]}
    with Frigate(lambda *_: None, Porch(), LOGIN) as frigate:
        with pytest.raises(Unavailable, match="wants a login"):
            api(frigate).check("frigate")
        wrong = api(frigate, username="edged", password="wrong")
        for _ in range(3):
            with pytest.raises(Unavailable, match="refused the user or password"):
                wrong.check("frigate")
        assert frigate.requests.count("POST /api/login") == 1
        with pytest.raises(Unavailable, match="no camera Porch; it has porch"):
            api(frigate, url=frigate.url.replace("porch", "Porch"), **login).check("frigate")
        with pytest.raises(Unavailable, match='topic_prefix = "frigate"'):
            api(frigate, **login).check("nvr")
        frigate.role = "viewer"
        with pytest.raises(UserError, match="only from an admin"):
            api(frigate, **login).label(frigate.begin(LEFT), "Ada")
    with pytest.raises(ValueError, match="camera's name"):
        FrigateOptions(url="frigate://frigate.local:5000")


def test_a_corrected_password_is_tried_at_once_and_a_port_without_tls_is_named(tmp_path):
    (file := tmp_path / "password").write_text("wrong")
    with Frigate(lambda *_: None, Porch(), LOGIN) as frigate:
        client = api(frigate, username=LOGIN[0], password_file=file)
        with pytest.raises(Unavailable, match="refused"):
            client.check("frigate")
        file.write_text(LOGIN[1])
        assert client.picture().shape == (480, 640, 3)
        with pytest.raises(Unavailable, match="has no TLS"):
            api(frigate, url=frigate.url.replace("frigate:", "frigates:")).picture()


def test_a_broker_that_carries_nothing_from_frigate_is_a_fault_until_it_does():
    listeners = {}
    with Frigate(lambda *_: None, Porch()) as frigate:
        client = api(frigate)
        source = FrigateSource(client, SimpleNamespace(subscribe=listeners.__setitem__), "frigate", 5, True)
        assert list(source.frames()) == []
        client.timeout_s = 0.01
        with pytest.raises(Unavailable, match="ACL lets this node read frigate/events"):
            list(source.frames())
        listeners["frigate/available"](SimpleNamespace(payload=b"online"))
        assert list(source.frames()) == []


def test_tls_is_verified(tmp_path):
    files = certificate(tmp_path, "frigate")
    with Frigate(lambda *_: None, Porch(), LOGIN, tls=files) as frigate:
        url = frigate.url.replace("://", "://{}:{}@".format(*LOGIN))
        with pytest.raises(Unavailable, match="ca_file"):
            api(frigate, url=url).picture()
        assert api(frigate, url=url, ca_file=files[0]).picture().shape == (480, 640, 3)
