"""`edged demo`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from edged.errors import UserError


def demo(
    folder: Annotated[
        Path,
        typer.Option("--dir", metavar="DIR", help="Where to leave the gallery, the photos and the picture."),
    ] = Path("edged-demo"),
) -> None:
    """Watch the daemon name five people and refuse five strangers. Needs no camera, broker or download."""
    if not find_spec("amqtt"):
        raise UserError(
            "The demo needs its embedded broker: `pip install amqtt`, or install edged's `demo` extra."
        )
    from edged.demo.show import run_demo

    try:
        run_demo(folder)
    except OSError as error:
        raise UserError(f"{error.filename or folder}: {error.strerror}") from None


def register(app: typer.Typer) -> None:
    app.command()(demo)
