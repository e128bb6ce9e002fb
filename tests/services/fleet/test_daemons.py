"""The commands and real daemons, on a real broker."""

import json
import shutil
import sqlite3
from contextlib import ExitStack, closing

import pytest

from edged.api import UserError
from edged.config import load_config
from edged.gallery import Gallery
from edged.runtime import Node
from support.nodes import NodeFolder
from support.scenes import subscribe
from support.servers import Broker, Daemon, Subscriber, needs_mosquitto, until, write_video
from tests.gallery.crops import crop

pytestmark = needs_mosquitto
STOCK = "allow_anonymous true\nmax_queued_messages 1000"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def broker(tmp_path, stack):
    return stack.enter_context(Broker(tmp_path, STOCK))


@pytest.fixture
def site(tmp_path, faces, broker):
    def make(name, tables="[matcher.asift]\n"):
        made = NodeFolder(tmp_path / name, faces)
        made.config.write_text(f'node = "{name}"\n{broker.table}{tables}')
        return made

    return make


@pytest.fixture
def office(site):
    office = site("office")
    assert office("fleet", "init").status == 0
    return office


def join(follower, office, *options):
    return follower("fleet", "join", "-", *options, typed=office("fleet", "invite").out)


def running(site):
    """The daemon's node, in this process."""
    return Node(load_config(site.config))


def status(site):
    return {node.pop("node"): node for node in json.loads(site("fleet", "status", "--json").out)["nodes"]}


def add(site, *names):
    with closing(Gallery(site.data)) as gallery:
        for name in names:
            gallery.add(name=name)


def test_three_daemons_with_different_matchers_learn_and_forget_together(site, office, stack, faces):
    porch, gate = site("porch", "[matcher.ps]\n"), site("gate", "")
    daemons = {node: stack.enter_context(Daemon(node.config)) for node in (office, porch, gate)}
    assert join(porch, office).status == join(gate, office).status == 0
    for name, person in [("Ada Lovelace", "s5"), ("Bo", "s22")]:
        assert office("enroll", name, office.save("photo.png", faces.frame(person, 1))).status == 0
    ada = office.save("ada.png", faces.frame("s5", 1))
    for node in (porch, gate):
        until(lambda node=node: len(node.names()) == 2)
        assert node.identified(ada, node.photo("s40", 1)) == ["Ada Lovelace", None]
    until(
        lambda: [(n["healthy"], n["lag"], n["people"]) for n in status(porch).values()] == [(True, 0, 2)] * 3
    )

    assert daemons[gate].stop() == 0
    office("people", "remove", "--yes", "Ada Lovelace")
    until(lambda: porch.names() == ["Bo"] and b"Lovelace" not in porch.stored_bytes())
    assert porch.stored_bytes().count(b"JFIF") == 1
    row = next(line.split() for line in office("fleet", "status").out.splitlines() if line.startswith("gate"))
    assert row[:5] == ["gate", "follower", "offline", "1", "2"]

    # She stands before its camera from the first frame after its return.
    assert b"Lovelace" in gate.stored_bytes()
    video = write_video(gate.folder / "ada.mp4", [faces.frame("s5", 1)] * 15)
    with gate.config.open("a") as config:
        config.write("[sink.stdout]\n")
    returned = stack.enter_context(Daemon(gate.config, "--source", video))
    assert returned.wait() == 0
    assert [event["event_type"] for event in returned.events()] == ["unknown", "left"]
    assert b"Lovelace" not in gate.stored_bytes()


def test_a_new_follower_waits_for_its_people_before_it_plays_a_recording(site, office, faces):
    office("enroll", "Ada", office.save("ada.png", faces.frame("s5", 1)))
    write_video(office.folder / "ada.mp4", [faces.frame("s5", 1)] * 5)
    porch = site("porch", f'[matcher.asift]\n[camera.front]\nurl = "{office.folder}/ada.mp4"\n')
    join(porch, office)
    with running(office):
        until(lambda: status(office)["office"]["online"])
        node, events = running(porch), []
        subscribe(node, events.append)
        with node:
            assert node.wait(60)
    assert [(event.event_type, event.person.name) for event in events] == [
        ("recognized", "Ada"),
        ("left", "Ada"),
    ]


def test_a_follower_refuses_every_local_edit_and_says_where_to_make_it(site, office):
    add(office, "Ada")
    office("people", "export", office.folder / "all")
    (office.folder / "roster.csv").write_text("name\nBo\n")
    porch = site("porch")
    join(porch, office)
    with running(office), running(porch) as node:
        ada = until(node.gallery.people)[0]
    revision, photo = porch.revision(), porch.photo("s5", 1, "all/Bo/1.png")
    for command in [
        ("enroll", "Bo", photo),
        ("enroll", "--folder", porch.folder / "all"),
        ("enroll", "Bo", "--camera", "front"),
        ("people", "set", "Ada", "--disable"),
        ("people", "rename", "Ada", "Eve"),
        ("people", "remove", "--yes", "Ada"),
        ("people", "import", office.folder / "all"),
        ("people", "import", office.folder / "roster.csv", "--disable-missing"),
        ("fleet", "invite"),
        ("fleet", "rekey", "--yes"),
        ("fleet", "restore", "--yes"),
    ]:
        ran = porch(*command)
        assert ran.status == 2 and "on its authority, office" in ran.err, command
    with closing(Gallery(porch.data)) as gallery:  # what the console calls
        for edit in (
            lambda: gallery.add(name="Bo"),
            lambda: gallery.update(ada.id, [crop(b"1")]),
            lambda: gallery.remove_photo(ada.id, "key"),
            lambda: gallery.remove(ada.id),
        ):
            with pytest.raises(UserError, match="on its authority, office"):
                edit()
    assert porch.revision() == revision


def test_joining_loses_nobody_unasked_and_takes_an_invitation_however_it_was_saved(site, office):
    porch, text = site("porch"), office("fleet", "invite").out
    file = porch.folder / "invitation"
    for content in (text[:-30], text.replace('"epoch":1', '"epoch":2'), "", "x" * 10**6):
        file.write_text(content)
        assert "not a whole invitation" in porch("fleet", "join", file).err
    add(porch, "Local")
    assert "--replace" in join(porch, office).err and porch.names() == ["Local"]
    wrapped = "\r\n".join(text[at : at + 72] for at in range(0, len(text), 72))
    for content in (text.encode("utf-16"), wrapped.encode("utf-8-sig")):
        file.write_bytes(content)
        assert porch("fleet", "join", file, "--replace").status == 0
    assert "fleet leave" in porch("fleet", "init").err and "fleet leave" in join(office, office).err
    assert office("fleet", "init").status == 0 and office("fleet", "invite").out == text
    twin = site("twin")
    twin.config.write_text(office.config.read_text())
    assert "its own `node`" in join(twin, office).err
    twin.config.write_text("")
    assert "[mqtt]" in join(twin, office).err and "in no fleet" in twin("fleet", "status").err


@pytest.mark.long
def test_a_follower_is_stale_until_confirmed_and_again_once_the_broker_is_gone(site, office, broker):
    porch = site("porch", "[matcher.asift]\n[fleet]\nmax_stale_s = 2\n")
    with running(office) as leader, running(porch) as node:
        fleet = node.fleet
        assert (fleet.stale(), fleet.status()) == (False, None)
        join(porch, office)
        assert fleet.stale() or fleet.status()
        add(office, "Ada")
        until(lambda: node.gallery.people() and not fleet.stale())
        until(lambda: [n["node"] for n in fleet.status()["nodes"] if n["online"]] == ["office", "porch"])
        broker.kill()  # It has saved nothing.
        until(fleet.stale)
        assert not leader.fleet.stale() and porch("fleet", "status").status == 1
        assert [(n["node"], n["online"]) for n in fleet.status()["nodes"]] == [
            ("office", False),
            ("porch", True),
        ]
        broker.start()
        until(lambda: not fleet.stale())
        with Subscriber(broker.port, "edged-fleet/+/data/people/+") as late:
            until(lambda: late.messages)
    assert porch.names() == ["Ada"]
    porch.config.write_text("[matcher.asift]\n[fleet]\nmax_stale_s = 1\n")
    with running(porch) as node:  # Dropping the [mqtt] table is no way around the limit.
        until(lambda: node.fleet.stale() and "[mqtt]" in node.faults.current().get("fleet", ""))


def test_a_restored_authority_recovers_from_the_broker_what_its_backup_lacks(site, office):
    porch = site("porch")
    join(porch, office)
    add(office, "Ada", "Bo", "Cy")
    shutil.copy(office.data / "gallery.db", office.folder / "backup.db")
    with running(office):
        until(lambda: status(office)["office"]["online"])
        with running(porch):
            office("people", "remove", "--yes", "Ada")
            office("people", "rename", "Bo", "Bob")
            add(office, "Di")
            until(lambda: porch.names() == ["Bob", "Cy", "Di"])
    shutil.rmtree(office.data)
    office.data.mkdir()
    shutil.copy(office.folder / "backup.db", office.data / "gallery.db")
    with running(office) as leader, running(porch):
        until(lambda: "fleet restore" in leader.faults.current().get("fleet", ""))
        asked = office("fleet", "restore", typed="n\n")
        assert asked.status == 2 and "Ada: no longer in the fleet" in asked.err and "Ada" in office.names()
        assert office("fleet", "restore", "--yes").status == 0
        assert office.names() == ["Bob", "Cy", "Di"]
        add(office, "Eve")
        until(lambda: porch.names() == ["Bob", "Cy", "Di", "Eve"])


def test_a_removal_that_is_not_passed_on_says_so_and_outlasts_a_restore(site, office):
    porch, spare = site("porch"), site("spare")
    join(porch, office)
    add(office, "Ada", "Bo", "Cy", "Di")
    waiting = office("people", "remove", "--yes", "Di")
    assert waiting.status == 0 and "`edged run` is not running" in waiting.err
    with running(porch):
        with running(office):
            until(lambda: porch.names() == ["Ada", "Bo", "Cy"])
            spare.data.mkdir()
            with closing(sqlite3.connect(office.data / "gallery.db")) as own:
                own.execute("VACUUM INTO ?", [str(spare.data / "gallery.db")])
            add(office, "Eve")
            assert "not been told" not in office("people", "rename", "Cy", "Cyd").err
        with closing(Gallery(spare.data)) as gallery:
            gallery.update(gallery.find("Bo").id, enabled=False)
        refused = spare("people", "remove", "--yes", "Ada")
        assert refused.status == 1 and "NOT been told" in refused.err
        restored = spare("fleet", "restore", "--yes")
        assert restored.status == 0 and "1 removed here" in restored.err
        assert {"Eve: added", "Bo: stays", "Cyd: changed"} == {
            " ".join(line.split()[:2]) for line in restored.out.splitlines()
        }
        with running(spare):
            until(lambda: porch.names() == spare.names() == ["Bo", "Cyd", "Eve"])


def test_a_new_key_reaches_only_those_who_join_again_and_leaving_tidies_up(site, office, broker):
    porch, stolen = site("porch"), site("stolen")
    join(porch, office), join(stolen, office)
    add(office, "Ada")
    with running(office), running(porch), running(stolen) as thief:
        until(lambda: porch.names() == stolen.names() == ["Ada"])
        assert office("fleet", "rekey", "--yes").status == 0
        until(lambda: "key was changed" in thief.faults.current().get("fleet", ""))
        add(office, "Bo")
        assert join(porch, office).status == 0
        until(lambda: porch.names() == ["Ada", "Bo"])
        assert stolen.names() == ["Ada"]
        assert stolen("fleet", "leave", "--yes").status == 0 and stolen.names() == []
        assert porch("fleet", "leave", "--yes", "--keep-people").status == 0
        assert porch("people", "remove", "--yes", "Bo").status == 0 and porch.names() == ["Ada"]
        assert office("fleet", "leave", "--yes").status == 0 and office.names() == ["Ada", "Bo"]
    with Subscriber(broker.port, "edged-fleet/#") as late:
        late.publish("edged-fleet/end", b"1")
        assert [message.topic for message in until(lambda: late.messages)] == ["edged-fleet/end"]


def test_a_new_node_takes_in_more_than_a_wildcard_would_bring_despite_a_kill(site, office, stack):
    with closing(Gallery(office.data)) as gallery, gallery.transaction():
        for number in range(1100):
            gallery.add(name=f"P{number}")
    porch = site("porch")
    join(porch, office)
    with running(office), closing(Gallery(porch.data)) as gallery:
        daemon = stack.enter_context(Daemon(porch.config))
        until(gallery.people)
        daemon.kill()
        with running(porch):
            until(lambda: len(gallery.people()) == 1100)
        assert [change.action for change in gallery.changes()].count("enrolled") == 1100
