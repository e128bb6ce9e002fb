"""Carries camera events from the outbox to the broker, one at a time so that their order holds."""

import logging
import threading
from collections.abc import Callable

from edged.api import Event, Unavailable, UserError
from edged.mqtt.connection import Connection
from edged.mqtt.outbox import Letter, Outbox
from edged.mqtt.topics import encoded
from edged.troubles import Troubles

log = logging.getLogger(__name__)

REMOVED = "(removed)"
_SUBSCRIBERS_RETURN_S = 2
_SYNC_EVERY_S = 0.2


class Courier:
    """The outbox holds a person's id but never their name, so a removal leaves nothing there to erase."""

    def __init__(
        self, outbox: Outbox, connection: Connection, name_of: Callable[[str], str | None], troubles: Troubles
    ) -> None:
        self._outbox, self._connection, self._name_of, self._troubles = outbox, connection, name_of, troubles
        self._closing = threading.Event()

    def start(self) -> None:
        self._outbox.open()
        threading.Thread(target=self._carry, name="courier", daemon=True).start()
        threading.Thread(target=self._keep_safe, name="outbox", daemon=True).start()

    def post(self, topic: str, event: Event) -> None:
        self._outbox.put(topic, event.payload() | {"person": event.person and {"id": event.person.id}})

    def close(self) -> None:
        self._closing.set()
        self._outbox.close()

    def _keep_safe(self) -> None:
        while not self._closing.wait(_SYNC_EVERY_S):
            self._outbox.sync()

    def _carry(self) -> None:
        connection, reported = self._connection, 0
        while not self._closing.is_set():
            letter = self._outbox.oldest(0.5)
            if letter is None:
                if self._outbox.dropped > reported:
                    log.warning("outbox: %d events were lost", self._outbox.dropped - reported)
                    reported = self._outbox.dropped
            elif connection.ready.is_set():
                if not self._send(letter):
                    self._closing.wait(0.5)
            elif connection.ready.wait(0.5) and connection.failure:
                # A broker that has just restarted would hand the backlog to nobody.
                self._closing.wait(_SUBSCRIBERS_RETURN_S)

    def _send(self, letter: Letter) -> bool:
        with self._troubles.contained("events"):
            try:
                if person := letter.payload.get("person"):
                    person = person | {"name": self._name_of(person["id"]) or REMOVED}
                self._connection.deliver(letter.topic, encoded(letter.payload | {"person": person}))
            except Unavailable:
                return False
            except UserError as error:
                self._troubles.report("events", str(error))
                return False
            self._outbox.remove(letter.number)
            self._troubles.clear("events")
            return True
        return False
