"""`edged door` and `edged audit`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edged.cli import terminal as options

if TYPE_CHECKING:
    from edged.config import Config

commands = typer.Typer(no_args_is_help=True, help="Look after the doors.")


@commands.command()
def release(context: typer.Context) -> None:
    """Lock every relay. systemd runs this after the daemon ends, however it ended."""
    from edged.config.files import find_config
    from edged.config.relays import release_relays

    path, failed = find_config(context.obj), False
    for door, problem in release_relays(path) if path else ():
        typer.echo(f"Door {door}: {problem or 'locked'}", err=problem is not None)
        failed |= problem is not None
    raise typer.Exit(int(failed))


def _config_with(context: typer.Context, door: str) -> "Config":
    from edged.config import load_config
    from edged.errors import UserError
    from edged.registry import suggestion

    config = load_config(context.obj)
    if door not in config.door:
        raise UserError(f"No door is named {door!r}; {suggestion(door, config.door)}")
    return config


@commands.command("open")
def open_door(context: typer.Context, door: Annotated[str, typer.Argument(metavar="DOOR")]) -> None:
    """Have the running daemon open a door once. The audit log says who asked."""
    from edged.gallery.store import command_actor
    from edged.services.door.requests import ask_to_open

    ask_to_open(_config_with(context, door).data_dir, door, command_actor())
    typer.echo(f"Door {door} was opened.")


@commands.command()
def learn(context: typer.Context, door: Annotated[str, typer.Argument(metavar="DOOR")]) -> None:
    """Have a door learn its empty scene afresh, as after moving its camera. Keep out of view meanwhile."""
    from contextlib import closing

    from edged.errors import UserError
    from edged.gallery import Gallery
    from edged.gallery.store import command_actor
    from edged.services.audit import AuditLog
    from edged.services.door.scene import SceneFile

    config = _config_with(context, door)
    if not config.door[door].scene:
        raise UserError(f"Door {door} has `scene = false`, so it learns no scene.")
    with closing(Gallery(config.data_dir)) as gallery, closing(AuditLog(gallery)) as audit:
        audit.change(command_actor(), "scene forgotten", door=door)
    SceneFile(config.data_dir, door).remove()
    typer.echo(f"Door {door} has forgotten its scene. It learns the next few seconds with nobody in view.")


def audit(
    context: typer.Context,
    csv: Annotated[bool, typer.Option("--csv", help="Print every entry as CSV, for a spreadsheet.")] = False,
    days: Annotated[float | None, typer.Option(min=0, max=36500, help="Only this many days back.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="From a day or a time, or today, yesterday, 3h or 7d.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Up to a time, or to a day's end.")
    ] = None,
    door: Annotated[str | None, typer.Option("--door", metavar="DOOR", help="Only this door.")] = None,
    node: Annotated[
        str | None, typer.Option("--node", metavar="NODE", help="Only this node of a fleet.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many entries, without --csv.")] = 50,
    name: options.OnePerson = None,
    external_id: options.ExternalId = None,
) -> None:
    """Show grants, denials and administrators' changes, newest first, in local time."""
    from contextlib import closing

    from edged.config import load_config
    from edged.enrolment.expiry import parse_span
    from edged.errors import UserError
    from edged.gallery import Gallery
    from edged.registry import suggestion
    from edged.services.audit import AuditLog
    from edged.spreadsheet import local_time
    from edged.text import printable

    config = load_config(context.obj)
    if not config.data_dir.exists():
        raise UserError(f"There is no audit log: {config.data_dir} does not exist.")
    filters: dict[str, Any] = {"door": door, "node": node, **parse_span(since, until, days)}
    with closing(Gallery(config.data_dir)) as gallery, closing(AuditLog(gallery, node=config.node)) as log:
        # A misspelt name would read as "nobody came".
        if door is not None and door not in (doors := {*config.door, *(each for each, _ in log.doors())}):
            raise UserError(printable(f"No door is named {door!r}; {suggestion(door, doors)}"))
        if node is not None and node not in (nodes := log.nodes()):
            raise UserError(printable(f"No node named {node!r} is in the log; {suggestion(node, nodes)}"))
        if person := options.one_person(gallery, name, external_id):
            filters["person_id"] = person.id
        if csv:
            sys.stdout.buffer.writelines(piece.encode() for piece in log.csv(**filters))
            return
        for e in log.entries(limit, **filters):
            about = (
                f"{e.person} ({e.external_id})" if e.external_id else e.person,
                e.door and f"door {e.door}",
                f"on {e.node}" * (e.node != config.node),
                e.detail,
                e.actor and f"by {e.actor}",
            )
            print(
                printable(f"{local_time(e.time)}  {e.kind:7}  {e.what:15}  {'; '.join(filter(None, about))}")
            )


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="door")
    app.command()(audit)
