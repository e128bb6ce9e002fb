import json
from contextlib import ExitStack

import pytest

from edged.config import load_config
from edged.errors import Unavailable, UserError
from edged.runtime import Node
from edged.services.mqtt.connection import guest_connection
from edged.services.mqtt.discovery import config_topic
from edged.services.mqtt.options import MqttOptions, Topics
from support.nodes import NodeFolder
from support.scenes import configured
from support.servers import Broker, Subscriber, needs_mosquitto, until

ACCOUNTS = OFFICE, PORCH, HOME = "office", "porch", "homeassistant"
# Topic: (who may write, who may read). The last one marks the end of what each account hears.
RIGHTS = {
    Topics(PORCH).status: ({PORCH}, {PORCH, HOME}),
    Topics(PORCH).camera("front", "event"): ({PORCH}, {PORCH, HOME}),
    Topics(OFFICE).door("main"): ({OFFICE}, {OFFICE, HOME}),
    config_topic("homeassistant", PORCH): ({PORCH, HOME}, {HOME}),
    "homeassistant/lock/front/config": ({HOME}, {HOME}),
    "edged-fleet/f1/data/manifest": ({OFFICE}, {OFFICE, PORCH}),
    "edged-fleet/f1/nodes/porch": ({PORCH}, {OFFICE}),
    "edged-fleet/f1/nodes/office": ({OFFICE}, {OFFICE}),
    "zigbee2mqtt/lock/set": (set(), set()),
    "homeassistant/status": ({HOME}, set(ACCOUNTS)),
}


def connect(broker, **login):
    return guest_connection(MqttOptions(host="127.0.0.1", port=broker.port, **login), "test")


def test_each_account_writes_and_hears_only_what_is_its_own(shipped_broker):
    writers = {topic: set() for topic in RIGHTS}
    with ExitStack() as stack:
        ears = {
            a: stack.enter_context(Subscriber(shipped_broker.port, login=(a, "secret"))) for a in ACCOUNTS
        }
        for account in ACCOUNTS:
            with connect(shipped_broker, username=account, password="secret") as connection:
                for topic in RIGHTS:
                    try:
                        connection.deliver(topic, b"x")
                    except UserError:
                        continue
                    writers[topic].add(account)
        until(lambda: all(ear.payloads("homeassistant/status") for ear in ears.values()))
    readers = {topic: {account for account, ear in ears.items() if ear.payloads(topic)} for topic in RIGHTS}
    assert {topic: (writers[topic], readers[topic]) for topic in RIGHTS} == RIGHTS


def test_a_fleet_works_within_the_acl(shipped_broker, tmp_path, faces):
    office, porch = sites = [NodeFolder(tmp_path / name, faces) for name in (OFFICE, PORCH)]
    for name, site in zip((OFFICE, PORCH), sites, strict=True):
        login = f'username = "{name}"\npassword = "secret"\n'
        site.config.write_text(f'node = "{name}"\n[matcher.asift]\n{shipped_broker.table}{login}')
    assert office("fleet", "init").status == 0
    assert office("enroll", "Ada", office.photo("s5", 1)).status == 0
    assert porch("fleet", "join", "-", typed=office("fleet", "invite").out).status == 0

    def people_by_node():
        nodes = json.loads(porch("fleet", "status", "--json").out)["nodes"]
        return {node["node"]: node["people"] for node in nodes}

    with Node(load_config(office.config)), Node(load_config(porch.config)):
        until(lambda: people_by_node() == {OFFICE: 1, PORCH: 1})


@pytest.mark.parametrize("login", [{}, {"username": PORCH, "password": "wrong"}])
def test_nobody_gets_in_without_a_password(shipped_broker, login):
    with pytest.raises(Unavailable, match="refused this node"), connect(shipped_broker, **login):
        pass


def test_health_tells_of_a_refused_discovery(shipped_broker, tmp_path):
    login = {"host": "127.0.0.1", "port": shipped_broker.port, "username": PORCH, "password": "secret"}
    with Node(configured(tmp_path, node=PORCH, mqtt=login | {"discovery_prefix": "other"})) as node:
        trouble = until(lambda: node.health().troubles.get("publishing"))
    assert "refuses messages on other/device/edged_porch/config" in trouble


@pytest.mark.long
@needs_mosquitto
def test_a_record_over_the_packet_limit_is_reported_and_the_others_arrive(tmp_path, faces):
    office, porch = sites = [NodeFolder(tmp_path / name, faces) for name in (OFFICE, PORCH)]

    def people_at_the_porch():
        nodes = json.loads(porch("fleet", "status", "--json").out)["nodes"]
        return next((node["people"] for node in nodes if node["node"] == PORCH), 0)

    with Broker(tmp_path, "allow_anonymous true\nmax_packet_size 30000") as broker:
        for name, site in zip((OFFICE, PORCH), sites, strict=True):
            site.config.write_text(f'node = "{name}"\n[matcher.asift]\n{broker.table}')
        assert office("fleet", "init").status == 0
        assert office("enroll", "Bo", office.photo("s16", 1)).status == 0
        assert office("enroll", "Ada", *(office.photo("s5", n) for n in range(1, 9))).status == 0
        assert porch("fleet", "join", "-", typed=office("fleet", "invite").out).status == 0
        with Node(load_config(office.config)) as authority, Node(load_config(porch.config)):
            assert "`max_packet_size` of 30,000" in until(lambda: authority.health().troubles.get("fleet"))
            assert until(people_at_the_porch) == 1
            assert "broker" not in authority.health().troubles
