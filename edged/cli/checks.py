"""Checking and mending a node: `edged doctor`, `reset`, `plugins`, `test-event` and `bench`."""

import inspect
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from edged.cli import terminal as options
from edged.errors import UserError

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


def plugins() -> None:
    """List the installed stages, and any plugin that failed to load."""
    from edged.registry import installed

    registry = installed()
    for stage in sorted(registry.stages, key=lambda stage: (stage.kind, stage.use)):
        summary = inspect.cleandoc(stage.__doc__ or "").partition("\n")[0]
        print(f"{stage.kind:9} {stage.use:11} {summary}")
    for name, why in registry.failures.items():
        typer.echo(f"The plugin {name} failed to load: {why}", err=True)


def send_test_event(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Who is recognised; else someone unknown.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option("--camera", metavar="CAMERA", help="Default: the config's first.")
    ] = None,
) -> None:
    """Send a made-up visit to the broker and every sink. It moves no door, and the daemon may be running."""
    from edged.api import Unavailable, without_secrets
    from edged.config import load_config
    from edged.registry import suggestion
    from edged.runtime.made_up import made_up_visit, send_everywhere
    from edged.services.mqtt.options import encoded
    from edged.text import tidy

    config = load_config(context.obj)
    camera = camera or next(iter(config.camera), "camera")
    if camera not in (config.camera or ["camera"]):
        raise UserError(f"no camera named {camera!r}; {suggestion(camera, config.camera)}")
    events = made_up_visit(config, camera, None if name is None else tidy(name, "name"))
    for event in events:
        print(encoded(event.payload()).decode(), flush=True)
    outcomes = []
    for destination, outcome in send_everywhere(config, events):
        outcomes.append(isinstance(outcome, str))
        if isinstance(outcome, str):
            typer.echo(f"{destination} {outcome}.", err=True)
        else:
            why = str(outcome) if isinstance(outcome, UserError | Unavailable) else repr(outcome)
            typer.echo(f"edged: {destination}: {without_secrets(why)}", err=True)
    if not outcomes:
        typer.echo("The config has no broker and no other sink, so they were only printed.", err=True)
    raise typer.Exit(int(not all(outcomes)))


def bench(
    context: typer.Context,
    recordings: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[VIDEO]...", exists=True, help="Recordings of your cameras. Default: made-up scenes."
        ),
    ] = None,
    width: Annotated[int, typer.Option(min=160, max=3840, help="Of the made-up scenes.")] = 1280,
    height: Annotated[int, typer.Option(min=120, max=2160)] = 720,
    fps: Annotated[int, typer.Option(min=1, max=60, help="Frames a second that each camera sends.")] = 10,
    people: Annotated[int, typer.Option(min=12, max=10_000, help="The size of the gallery.")] = 50,
) -> None:
    """Measure this machine under this config, and say how many cameras it can serve."""
    from tempfile import TemporaryDirectory

    from edged.config import load_config
    from edged.evaluation.capacity import HEADROOM, cost, look_cost, scenes, sleeping_cost, with_gallery
    from edged.evaluation.player import Player
    from edged.parallel import cores
    from edged.text import printable

    config = load_config(context.obj)
    player = with_gallery(Player(config), people)
    size = width - width % 2, height - height % 2
    print(f"{config.detector.use} with {', '.join(config.matcher)}; {people} people; {cores()} cores.")
    print(f"One look at a face: {look_cost(player)}.", flush=True)
    print(f"CPU for each frame{'' if recordings else f' of {size[0]}x{size[1]} H.264'}, at {fps} a second:")
    with TemporaryDirectory() as folder:
        given = [(printable(str(path)), path) for path in recordings or ()]
        for title, path in given or scenes(Path(folder), size, fps):
            found = cost(player, path)
            print(
                f"  {title}: {found.whole}, of which decoding {found.decoding}. "
                f"Cameras like this: {found.cameras(fps, cores())}.",
                flush=True,
            )
            if asleep := sleeping_cost(player, path):
                print(
                    f"    Over RTSP, sleeping while it is quiet: {asleep.whole}, of which decoding "
                    f"{asleep.decoding}. Such cameras: {asleep.cameras(fps, cores())}.",
                    flush=True,
                )
    print(f"The counts leave {1 - HEADROOM:.0%} of the cores free. Plan with the busiest scene.")


def reset(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="Such as gallery.db or history.db.")],
    yes: options.Yes = False,
) -> None:
    """Replace a damaged or missing database with an empty one, when there is no backup."""
    from contextlib import closing
    from pathlib import Path

    from edged.config import load_config
    from edged.errors import UserError
    from edged.gallery import Gallery
    from edged.gallery.store import command_actor
    from edged.history import HistoryStore
    from edged.services.audit import AuditLog
    from edged.services.door.store import DoorStore
    from edged.services.web.accounts import Accounts
    from edged.storage.database import CONTENTS, Damaged, examine
    from edged.storage.files import exclusive
    from edged.text import printable

    folder, name = load_config(context.obj).data_dir, Path(file).name
    if name not in CONTENTS or (file != name and Path(file).resolve() != (folder / name).resolve()):
        raise UserError(f"{printable(file)} is not one of {', '.join(CONTENTS)} in {folder}.")
    try:
        examine(folder / name)
    except Damaged:
        pass
    else:
        raise UserError(f"{folder / name} is not damaged, so it is left as it is.")
    with exclusive(folder):
        after = " Groups in a door's `allow` then enter at any time, until you set their hours again."
        question = f"Erase {folder / name}, which held {CONTENTS[name]}?{after * (name == 'doors.db')}"
        options.confirm(question, yes)
        with closing(Gallery(folder, required=False, afresh=name == "gallery.db")) as gallery:
            if name == "doors.db":
                DoorStore(folder, afresh=True).close()
            elif name == "history.db":
                HistoryStore(folder, afresh=True).close()
            elif name == "web.db":
                Accounts(folder, afresh=True).close()
            with closing(AuditLog(gallery, afresh=name == "audit.db")) as log:
                if not log.database.damage:
                    log.change(command_actor(), "reset", name)
    print(f"{folder / name} is now empty. It held {CONTENTS[name]}.{after * (name == 'doors.db')}")


def register(app: typer.Typer) -> None:
    app.command()(doctor)
    app.command()(plugins)
    app.command("test-event")(send_test_event)
    app.command()(bench)
    app.command()(reset)
