"""`edged web`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edged.errors import UserError

if TYPE_CHECKING:
    from edged.config import Config
    from edged.services.web.accounts import Accounts

commands = typer.Typer(no_args_is_help=True, help="Who may use the console, the API and the kiosks.")
Role = Literal["administrator", "receptionist"]
NewRole = Annotated[
    Role | None,
    typer.Option("--role", help="Default: the role that this name has, or administrator for a new one."),
]


@contextmanager
def _accounts(context: typer.Context) -> Iterator[tuple[Config, Accounts, Callable[[str, str], None]]]:
    """The config, its accounts, and a function that writes to the audit log."""
    from edged.config import load_config
    from edged.gallery import Gallery
    from edged.services.web.accounts import Accounts

    config = load_config(context.obj)
    if config.web is None:
        raise UserError("The console is off. Add a [web] table to the config first.")
    with closing(Gallery(config.data_dir)) as gallery, closing(Accounts(config.data_dir)) as accounts:
        yield config, accounts, gallery.note


@commands.command()
def user(context: typer.Context, name: str, role: NewRole = None) -> None:
    """Add someone who can sign in, or set their password. It is asked for, or read from a pipe."""
    with _accounts(context) as (config, accounts, note):
        if sys.stdin.isatty():
            password = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
        else:
            password = sys.stdin.readline(2000).rstrip("\r\n")
        accounts.set_password(name, password, role)
        note("password set", f"{name} ({accounts.users()[name]})")
        typer.echo(f"{name} can sign in at {config.web and config.web.url()} ({config.data_dir})")


@commands.command()
def token(context: typer.Context, name: str, role: NewRole = None) -> None:
    """Print a new API token for a program. It replaces the last one of this name."""
    with _accounts(context) as (_, accounts, note):
        typer.echo(accounts.issue("api", name, role=role))
        note("token made", f"{name} ({role})" if role else name)


@commands.command("role")
def set_role(context: typer.Context, name: str, role: Role) -> None:
    """Change the role of a user or a token. A receptionist may watch, look up visits and open doors."""
    with _accounts(context) as (_, accounts, note):
        if not accounts.set_role(name, role):
            raise UserError(f"No user or token is named {name!r}; `edged web list` shows what there is.")
        note("role set", f"{name} ({role})")
        typer.echo(f"{name} has the role {role}")


@commands.command()
def kiosk(context: typer.Context, door: Annotated[str, typer.Argument(help="The door's name.")]) -> None:
    """Print the link that a door's screen opens. The door's last link stops working."""
    from edged.registry import suggestion

    with _accounts(context) as (config, accounts, note):
        if door not in config.door:
            raise UserError(f"No door is named {door!r}; {suggestion(door, config.door)}")
        typer.echo(f"{config.web and config.web.url()}{accounts.kiosk_path(door)}")
        note("kiosk link made", door)


@commands.command("list")
def list_accounts(context: typer.Context) -> None:
    """List users, tokens and kiosks."""
    with _accounts(context) as (_, accounts, _):
        users = [("user", name, role) for name, role in accounts.users().items()]
        for kind, name, role in (*users, *((t.kind, t.name, t.role) for t in accounts.tokens())):
            typer.echo(f"{kind:6} {name}" + " (receptionist)" * (role == "receptionist"))


@commands.command()
def revoke(context: typer.Context, name: str) -> None:
    """Remove a user, a token or a kiosk's link. It stops working at once."""
    with _accounts(context) as (_, accounts, note):
        if not accounts.revoke(name):
            raise UserError(f"Nothing is named {name!r}; `edged web list` shows what there is.")
        note("account removed", name)
        typer.echo(f"Removed {name}")


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="web")
