"""Two whole data folders that the first release wrote: a fleet's authority, with a door, and its follower.

Never write those files again.
"""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import httpx
import pytest

from edged.calibration.store import SITE_FILE, Calibration
from edged.config import load_config
from edged.runtime import Node
from edged.services.fleet.membership import stored_head
from support.nodes import NodeFolder
from support.scenes import jpeg, view
from support.servers import Broker, HttpCamera, Subscriber, needs_mosquitto, until

TOKEN = "UUEwonBOg-g-TXQQ_4KY09FPA2NHD61N64ynlVqD3Ts"
DOOR = """
[web]
port = 0
[audit]
keep_days = 36500
[door.main]
camera = "front"
allow = ["staff"]
without_liveness = true
trust_clock = true
pin = true
"""


@pytest.fixture
def released(tmp_path, faces):
    def copy(name, tables=""):
        node = NodeFolder(tmp_path / name, faces)
        shutil.copytree(Path(__file__).with_name("format1") / name, node.data)
        node.config.write_text(f'node = "{name}"\n{tables}')
        return node

    return copy


@needs_mosquitto
def test_both_nodes_open_whole_and_go_on_as_one_fleet(released, tmp_path):
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        HttpCamera(lambda: jpeg(view())) as camera,
    ):
        office = released("office", f'{broker.table}[camera.front]\nurl = "{camera.url}/mjpeg"\n{DOOR}')
        porch = released("porch", broker.table)
        with Node(load_config(office.config)) as node, Node(load_config(porch.config)) as follower:
            ada = node.gallery.find("007")
            assert (ada.name, ada.groups, ada.consent, len(ada.photos)) == ("Ada", ("staff",), "form 12", 2)
            assert ada.check_pin("4711") and ada.expires == datetime(2130, 1, 1, 8, tzinfo=timezone.utc)
            assert not node.gallery.find("Иван").enabled
            assert node.doors.doors["main"].store.locked_out(
                ada, datetime(2027, 1, 4, 16, 15, tzinfo=timezone.utc)
            )

            until(lambda: len(heard.events()) == 4)
            waited = [(event["event_type"], event["person"]["name"]) for event in heard.events()]
            assert waited == [("recognized", "Ada"), ("left", "Ada")] * 2

            headers = {"Authorization": f"Bearer {TOKEN}"}
            with httpx.Client(base_url=f"{node.web.url}/api", headers=headers, trust_env=False) as api:
                log = [entry["what"] for entry in api.get("/audit").json()]
                assert log[-13:-8] == ["locked out", "wrong PIN", "wrong PIN", "allowed", "access set"]
                rule = api.get("/doors").json()[0]["access"][1]
                assert (rule["who"], rule["hours"]) == ("cleaners", ["mon-fri 06:00-08:00"])
            assert node.web.console.accounts.check_password("manager", "correct horse battery")
            assert node.web.console.accounts.users() == {"manager": "administrator"}
            until(lambda: node.web.console.audit.entries(node="porch"))

            assert stored_head(follower.gallery) == stored_head(node.gallery)
            node.gallery.remove(node.gallery.find("Иван").id)
            until(lambda: [person.name for person in follower.gallery.people()] == ["Ada"])
            assert (
                not {"gallery.db", "doors.db", "audit.db", "web.db", "fleet"} & node.faults.current().keys()
            )


def test_its_people_are_still_named_and_its_calibration_read(released):
    office = released("office")
    assert office.identified(office.photo("s6", 1)) == ["Иван"]
    assert len(Calibration.read(office.data / SITE_FILE).fits) == 1


def test_a_gallery_from_a_newer_release_is_refused_and_left_alone(released):
    office = released("office")
    with closing(sqlite3.connect(office.data / "gallery.db")) as db:
        db.execute("PRAGMA user_version = 99")
    ran = office("people", "list")
    assert ran.status == 2 and "from a newer edged" in ran.err
