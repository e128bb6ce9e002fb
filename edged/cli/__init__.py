"""The `edged` command. Heavy libraries are imported only inside commands, to keep --help quick."""

import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from edged.cli import (
    checks,
    door,
    enroll,
    evaluate,
    fitting,
    fleet,
    identify,
    people,
    run,
    setup,
    sort,
    visits,
    web,
)
from edged.errors import Unavailable, Unsupported, UserError


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"edged {version('edged')}")
        raise typer.Exit


def _global_options(
    context: typer.Context,
    config: Annotated[
        Path | None,
        typer.Option("--config", "-c", metavar="FILE", help="Default: ./edged.toml, /etc/edged/edged.toml."),
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log details.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Face recognition for camera nodes and door kiosks."""
    context.obj = config
    logging.basicConfig(format="%(levelname)s %(message)s")
    for package in ("edged", "edged_plugins"):
        logging.getLogger(package).setLevel(logging.DEBUG if verbose else logging.INFO)


def build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback()(_global_options)
    for module in (
        setup,
        run,
        enroll,
        sort,
        people,
        identify,
        visits,
        door,
        web,
        fleet,
        evaluate,
        fitting,
        checks,
    ):
        module.register(app)
    return app


def main() -> None:
    os.umask(0o077)  # Whatever we write may hold faces or names.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # Names outlast locales.
    try:
        build_app()(prog_name="edged")
    except (UserError, Unavailable) as error:
        print(f"edged: {error}", file=sys.stderr)
        sys.exit(os.EX_CONFIG if isinstance(error, Unsupported) else 2 if isinstance(error, UserError) else 1)
