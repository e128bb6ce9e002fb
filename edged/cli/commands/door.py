"""`edged door`."""

import typer

commands = typer.Typer(no_args_is_help=True, help="Look after the doors' relays.")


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


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="door")
