import signal
import subprocess
from contextlib import closing

import pytest

from edged.api import Unavailable, UserError
from edged.health import Faults
from edged.services.mqtt.connection import Connection, guest_connection
from edged.services.mqtt.options import MqttOptions
from edged.services.mqtt.session import MAX_MESSAGE_BYTES
from support.scenes import configured
from support.servers import Broker, Subscriber, certificate, needs_mosquitto, needs_openssl, until


def connect(broker, **options):
    with guest_connection(
        MqttOptions(**{"host": "127.0.0.1", "port": broker.port, **options}), "porch"
    ) as bus:
        bus.deliver("edged/porch/front/event", b"{}")


def test_after_a_restart_subscriptions_return_and_nothing_old_is_sent(broker):
    received, announced = [], []
    with closing(Connection(MqttOptions(**broker.options), "porch", Faults())) as bus:
        bus.subscribe("door/#", lambda message: received.append(message.payload))
        bus.on_connect(lambda: announced.append(True))
        bus.start()
        until(bus.ready.is_set)
        broker.signal(signal.SIGSTOP)
        assert bus.publish("door/main", b"taken by paho, but never by the broker", qos=1)
        broker.kill()
        until(lambda: not bus.ready.is_set())
        assert not bus.publish("door/main", b"unlock", qos=1)
        broker.start()
        until(lambda: len(announced) == 2)
        bus.publish("door/main", b"new", qos=1)
        assert until(lambda: received) == [b"new"]


def test_an_oversized_message_is_not_passed_on_and_the_link_survives(broker):
    sizes = []
    with guest_connection(MqttOptions(**broker.options), "porch") as bus:
        bus.subscribe("pictures", lambda message: sizes.append(len(message.payload)))
        for size in (MAX_MESSAGE_BYTES + 1, 5):
            bus.deliver("pictures", bytes(size))
        assert until(lambda: sizes) == [5]


def test_a_broker_that_speaks_only_mqtt_3_is_used(tmp_path):
    with Broker(tmp_path, embedded=True) as broker, Subscriber(broker.port) as subscriber:
        connect(broker)
        assert until(subscriber.events) == [{}]


@needs_mosquitto
def test_logins_and_what_the_broker_forbids(tmp_path):
    users, acl, secret = tmp_path / "users", tmp_path / "acl", tmp_path / "secret"
    users.write_text("porch:p@ss é#\nother:other\n")
    subprocess.run(["mosquitto_passwd", "-U", users], check=True)
    acl.write_text("pattern readwrite edged/%u/#\n")
    secret.write_text("p@ss é#\n")
    with Broker(tmp_path, f"password_file {users}\nacl_file {acl}") as broker:
        connect(broker, username="porch", password_file=secret)
        with pytest.raises(Unavailable, match="refused this node") as caught:
            connect(broker, username="porch", password="hunter2")
        assert "hunter2" not in str(caught.value)
        with pytest.raises(UserError, match="check its ACL"):
            connect(broker, username="other", password="other")


@needs_mosquitto
@needs_openssl
def test_tls_verifies_the_broker_and_presents_the_nodes_certificate(tmp_path):
    authority = certificate(tmp_path, "authority")
    cert, key = certificate(tmp_path, "porch", authority)

    def broker_for(host):
        files = certificate(tmp_path, "broker", authority, host)
        tls = f"cafile {authority[0]}\ncertfile {files[0]}\nkeyfile {files[1]}\n"
        return Broker(tmp_path, tls + "require_certificate true\nuse_identity_as_username true")

    with broker_for("127.0.0.1") as broker:
        connect(broker, ca_file=authority[0], cert_file=cert, key_file=key)
        with pytest.raises(Unavailable, match="not trusted"):
            connect(broker, cert_file=cert, key_file=key)
        with pytest.raises(Unavailable, match="certificate"):
            connect(broker, ca_file=authority[0])
        with pytest.raises(Unavailable, match="`tls`"):
            connect(broker)
        with pytest.raises(UserError, match="cannot use the certificates"):
            connect(broker, ca_file=key)
    with broker_for("127.0.0.2") as broker, pytest.raises(Unavailable, match="mismatch"):
        connect(broker, ca_file=authority[0], cert_file=cert, key_file=key)


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ({"host": "broker:1883"}, "give the number as `port`"),
        ({"host": "mqtt://porch:hunter2@broker"}, "only the name"),
        ({"password": "hunter2"}, "needs a `username`"),
        ({"tls": False, "ca_file": "ca.crt"}, "of no use"),
    ],
)
def test_slips_in_the_table_are_explained(tmp_path, table, advice):
    with pytest.raises(UserError, match=advice) as caught:
        configured(tmp_path, mqtt=table)
    assert "hunter2" not in str(caught.value)


@needs_mosquitto
def test_a_message_over_the_brokers_limit_is_reported_and_the_link_survives(tmp_path):
    faults = Faults()
    with (
        Broker(tmp_path, "allow_anonymous true\nmax_packet_size 2000000") as broker,  # 2.1's default
        closing(Connection(MqttOptions(host="127.0.0.1", port=broker.port), "porch", faults)) as bus,
    ):
        bus.start()
        until(bus.ready.is_set)
        assert not bus.publish("big", bytes(2_000_000), qos=1)
        assert "of 2,000,000" in faults.current()["publishing"]
        with pytest.raises(UserError, match="max_packet_size"):
            bus.deliver("big", bytes(2_000_000))
        assert bus.publish("big", bytes(2_000_000 - 13), qos=1)
        until(lambda: not faults.current())
        assert bus.failure is None
