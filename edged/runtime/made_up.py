"""A made-up visit, sent wherever the node would send a real one."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime, timezone

import cv2
import numpy as np

from edged.api import Box, Context, Event, EventType, Identity, SinkOptions, Unavailable, UserError, new_id
from edged.api.photos import jpeg
from edged.config import Config
from edged.services.mqtt.connection import guest_connection
from edged.services.mqtt.options import Topics, encoded
from edged.services.sinks import wants_pictures

_BOTH = "took both events"


def made_up_visit(config: Config, camera: str, name: str | None) -> list[Event]:
    # Never a real person's id, so that nothing which trusts an id can mistake this for them.
    person = None if name is None else Identity("test", name)
    kinds: list[EventType] = ["recognized" if person else "unknown", "left"]
    visit = new_id()
    return [
        Event(
            event_type=kind,
            time=datetime.now(timezone.utc),
            node=config.node,
            camera=camera,
            visit=visit,
            frame=0,
            person=person,
            score=None,
            threshold=None,
            scores=dict.fromkeys(config.matcher),
            box=Box(0, 0, 0, 0),
            test=True,
        )
        for kind in kinds
    ]


def send_everywhere(config: Config, events: Sequence[Event]) -> Iterator[tuple[str, Exception | str]]:
    """Each destination's name, with its failure or what it took. One that fails stops no other."""
    with ExitStack() as stack:
        bus = None
        if config.mqtt:
            topics, camera = Topics(config.node), events[0].camera
            try:
                bus = stack.enter_context(guest_connection(config.mqtt, config.node))
                if config.mqtt.snapshots:
                    bus.publish(topics.camera(camera, "snapshot"), _test_card())
                for event in events:
                    bus.deliver(topics.camera(camera, "event"), encoded(event.payload()))
            except (Unavailable, UserError) as error:
                yield "mqtt", error
            else:
                yield f"mqtt ({topics.camera(camera, 'event')})", _BOTH
        for name, options in config.sink.items():
            if not options.default:  # The command prints the events anyway.
                yield f"sink {name}", _send(options, config.context(bus), events)


def _send(options: SinkOptions, context: Context, events: Sequence[Event]) -> Exception | str:
    try:
        with closing(options.build(context)) as sink:
            sink.send(replace(events[0], picture=_test_card() if wants_pictures(sink) else None))
            for event in events[1:]:
                sink.send(event)
    except Exception as error:  # noqa: BLE001 - a plugin may raise anything
        return error
    taken = [event.event_type for event in events if options.announces(event.event_type)]
    if not taken:
        return f"sent nothing, since its settings leave out `{events[0].event_type}`"
    return _BOTH if len(taken) == len(events) else f"took the `{taken[0]}` event"


def _test_card() -> bytes:
    card = np.full((240, 320, 3), 96, np.uint8)
    cv2.putText(card, "TEST", (80, 140), cv2.FONT_HERSHEY_SIMPLEX, 2, (255, 255, 255), 4)
    return jpeg(card, 320)
