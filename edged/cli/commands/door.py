"""`edged door`."""

from typing import Annotated

import typer

commands = typer.Typer(no_args_is_help=True, help="Look after the doors.")


@commands.command()
def release(context: typer.Context) -> None:
    """Lock every relay. systemd runs this after the daemon ends, however it ended."""
    from edged.config.files import find_config
    from edged.door.release import release_relays

    path, failed = find_config(context.obj), False
    for door, problem in release_relays(path) if path else ():
        typer.echo(f"Door {door}: {problem or 'locked'}", err=problem is not None)
        failed |= problem is not None
    raise typer.Exit(int(failed))


@commands.command()
def learn(context: typer.Context, door: Annotated[str, typer.Argument(metavar="DOOR")]) -> None:
    """Have a door learn its empty scene afresh, as after moving its camera. Keep out of view meanwhile."""
    from contextlib import closing

    from edged.config import load_config
    from edged.door.audit import AuditLog
    from edged.door.scene import SceneFile
    from edged.errors import UserError
    from edged.gallery import Gallery
    from edged.gallery.store import command_actor
    from edged.registry import suggestion

    config = load_config(context.obj)
    if door not in config.door:
        raise UserError(f"No door is named {door!r}; {suggestion(door, config.door)}")
    if not config.door[door].scene:
        raise UserError(f"Door {door} has `scene = false`, so it learns no scene.")
    with closing(Gallery(config.data_dir)) as gallery, closing(AuditLog(gallery)) as audit:
        audit.change(command_actor(), "scene forgotten", door=door)
    SceneFile(config.data_dir, door).remove()
    typer.echo(f"Door {door} has forgotten its scene. It learns the next few seconds with nobody in view.")


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="door")
