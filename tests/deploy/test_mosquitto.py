from contextlib import ExitStack

import pytest

from edged.config.mqtt import MqttOptions
from edged.errors import Unavailable, UserError
from edged.mqtt.connection import guest_connection
from edged.mqtt.discovery import config_topic
from edged.mqtt.topics import Topics
from tests.servers import Subscriber, until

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


@pytest.mark.parametrize("login", [{}, {"username": PORCH, "password": "wrong"}])
def test_nobody_gets_in_without_a_password(shipped_broker, login):
    with pytest.raises(Unavailable, match="refused this node"), connect(shipped_broker, **login):
        pass
