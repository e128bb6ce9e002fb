"""`edged test-event`."""

from typing import Annotated

import typer

from edged.errors import UserError


def send_test_event(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Who is recognised; else someone unknown.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option("--camera", metavar="CAMERA", help="Default: the config's first.")
    ] = None,
) -> None:
    """Publish a made-up visit, to try an automation. It moves no door, and the daemon may be running."""
    from datetime import datetime, timezone

    from edged.api import Box, Event, EventType, Identity, new_id
    from edged.config import load_config
    from edged.gallery.text import tidy
    from edged.mqtt.connection import guest_connection
    from edged.mqtt.topics import Topics, encoded
    from edged.registry import suggestion

    config = load_config(context.obj)
    if config.mqtt is None:
        raise UserError("the config has no [mqtt] table, so there is no broker to send it to")
    camera = camera or next(iter(config.camera), "camera")
    if camera not in (config.camera or ["camera"]):
        raise UserError(f"no camera named {camera!r}; {suggestion(camera, config.camera)}")
    # Never a real person's id, so that nothing which trusts an id can mistake this for them.
    person = None if name is None else Identity("test", tidy(name, "name"))
    kinds: list[EventType] = ["recognized" if person else "unknown", "left"]
    topic, visit = Topics(config.node).camera(camera, "event"), new_id()
    with guest_connection(config.mqtt, config.node) as connection:
        for kind in kinds:
            event = Event(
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
            payload = encoded(event.payload())
            connection.deliver(topic, payload)
            print(payload.decode(), flush=True)
    typer.echo(f"The broker took both events on {topic}.", err=True)


def register(app: typer.Typer) -> None:
    app.command("test-event")(send_test_event)
