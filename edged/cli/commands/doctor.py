"""`edged doctor`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

_COLOURS = {"ok": "green", "advice": "yellow", "FAILED": "red"}


def doctor(
    context: typer.Context,
    seconds: Annotated[float, typer.Option(min=0, max=600, help="How long to watch the cameras.")] = 2,
    frames: Annotated[
        Path,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Where the marked frames go."),
    ] = Path(),
) -> None:
    """Check the config, models, cameras, broker, clock, disk and permissions, and say how to fix them."""
    from edged.config.files import find_config
    from edged.doctor import examine

    tally: Counter[str] = Counter()
    for level, part, text, fix in examine(find_config(context.obj), frames, seconds):
        tally[level] += 1
        typer.echo(f"{typer.style(f'{level:6}', _COLOURS[level])}  {part}: {text}")
        if fix:
            typer.echo(f"        Fix: {fix}.")
    typer.echo(f"{tally['FAILED']} failed, {tally['advice']} with advice, {tally['ok']} ok.")
    raise typer.Exit(int(tally["FAILED"] > 0))


def register(app: typer.Typer) -> None:
    app.command()(doctor)
