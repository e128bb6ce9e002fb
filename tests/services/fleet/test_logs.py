"""The authority's log shows every door."""

import shutil
from datetime import timedelta

import pytest

from edged.api import Box, Event
from edged.clock import utc_now
from edged.gallery import Gallery
from edged.services.audit import AuditLog
from tests.services.fleet.network import Network

SEEN = {"node": "door0", "camera": "front", "visit": "v1", "frame": 0, "box": Box(0, 0, 1, 1)}
SEEN |= {"score": 9.0, "threshold": 5.0, "scores": {}}


@pytest.fixture
def fleet(tmp_path):
    network = Network(seed=3, gallery=Gallery(tmp_path / "office"))
    nodes = network.authority, network.follower(Gallery(tmp_path / "door0"))
    for node in nodes:
        reopen(node)
    yield network, *nodes
    for node in nodes:
        node.log.close()
        node.gallery.close()


def reopen(node, **how):
    node.kill()
    if node.log:
        node.log.close()
    node.log = AuditLog(node.gallery, node=node.name, **how)
    node.start()


def write(node, numbers):
    with node.log.database.write():
        for number in numbers:
            node.log.change("web:ada", "access set", str(number), door="side")


def arrived(office):
    return sorted(int(entry.detail) for entry in office.log.entries(10_000, door="side", node="door0"))


def test_every_entry_arrives_once_through_outages_kills_and_a_bad_network(fleet):
    network, office, door = fleet
    network.trouble = 0.1
    for start in range(0, 900, 150):
        door.link.up = False
        write(door, range(start, start + 150))
        network.run(2)
        door.link.connect()
        network.run(network.chance.uniform(0, 4))
        reopen(network.chance.choice([office, door]))
    network.trouble = 0
    network.run(30)
    assert arrived(office) == list(range(900))
    assert max(len(payload) for topic, payload, _ in network.history if "/nodes/" in topic) < 20_000


def test_a_grant_replaces_its_unconfirmed_entry_and_people_s_changes_are_not_doubled(fleet):
    network, office, door = fleet
    ada = office.gallery.add(name="Ada", external_id="7")
    grant = Event(
        event_type="granted", time=utc_now(), person=ada.identity, door="side", reason="allowed", **SEEN
    )
    for confirmed, kind in ((False, "unconfirmed"), (True, "granted")):
        network.run(5)
        door.log.decision(grant, confirmed=confirmed)
        network.run(2)
        found = {(e.kind, e.node, e.external_id) for e in office.log.entries(person_id=ada.id)}
        assert found == {(kind, "door0", "7"), ("admin", "office", "7")}
    assert office.log.doors() == [("side", "door0")]


def test_a_log_that_was_reset_or_restored_on_either_side_loses_nothing(fleet, tmp_path):
    network, office, door = fleet
    file, backup = door.log.database.path, tmp_path / "backup"
    write(door, range(3))
    reopen(door)
    shutil.copy(file, backup)
    write(door, range(3, 6))
    network.run(5)
    door.log.close()
    shutil.copy(backup, file)
    reopen(door, clock=lambda: utc_now() + timedelta(seconds=1))
    write(door, range(6, 12))
    network.run(5)
    assert arrived(office) == list(range(12))
    reopen(office, afresh=True)
    network.run(15)
    assert arrived(office) == [0, 1, 2, *range(6, 12)]


def test_neither_a_bad_entry_nor_a_damaged_log_holds_up_the_rest(fleet):
    network, office, door = fleet
    write(door, range(3))
    with door.log.database.write() as db:
        db.execute("UPDATE entries SET time = 'noon' WHERE detail = '1'")
    network.run(5)
    assert arrived(office) == [0, 2]
    for node in (office, door):
        node.log.database.damaged("a test says so")
        office.gallery.add(name=node.name)
        network.run(5)
        assert node.name in door.names() and not door.role.stale()
