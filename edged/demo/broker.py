"""An MQTT broker inside this process, and a subscriber to it."""

import asyncio
import logging
import queue
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edged.api import Unavailable

HOST = "127.0.0.1"
WAIT_S = 30


async def _start(port: int) -> Broker:
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    await broker.start()
    return broker


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Gives its port: a free one, which only this machine can reach."""
    logging.getLogger("amqtt").setLevel(logging.ERROR)
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    try:
        broker = asyncio.run_coroutine_threadsafe(_start(port), loop).result(WAIT_S)
        try:
            yield port
        finally:
            asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(WAIT_S)
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def subscription(port: int, topic: str) -> Iterator["queue.Queue[MQTTMessage]"]:
    messages: queue.Queue[MQTTMessage] = queue.Queue()
    subscribed = threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _client, _data, message: messages.put(message)
    client.connect(HOST, port)
    client.subscribe(topic, qos=1)
    client.loop_start()
    try:
        if not subscribed.wait(WAIT_S):
            raise Unavailable("The embedded broker did not answer.")
        yield messages
    finally:
        client.disconnect()
        client.loop_stop()
