"""`edged run`."""

import gc
import logging
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from edged.config import Config


def _hide_from_process_list(source: str) -> None:
    """Start again with the URL in the environment, which other users cannot read."""
    arguments = sys.orig_argv
    for given in (["--source", source], [f"--source={source}"]):
        for at in range(len(arguments)):
            if arguments[at : at + len(given)] == given:
                rest = arguments[1:at] + arguments[at + len(given) :]
                os.execve(sys.executable, [sys.executable, *rest], os.environ | {"EDGED_SOURCE": source})


def _config(path: Path | None, source: str | None) -> "Config":
    """A `source` stands in for the first camera, under its name and at its doors."""
    from edged.config import load_config
    from edged.config.files import read_tables

    if source is None:
        return load_config(path)
    tables = read_tables(path) if path else {}
    cameras, doors = tables.get("camera"), tables.get("door")
    name = next(iter(cameras), "camera") if isinstance(cameras, dict) else "camera"
    is_file = os.path.lexists(source) or (":" not in source and not source.isdecimal())
    overrides: dict[str, Any] = {
        "camera": {name: {"url": str(Path(source).absolute()) if is_file else source}}
    }
    if isinstance(doors, dict):
        overrides["door"] = {
            door: table
            for door, table in doors.items()
            if not isinstance(table, dict) or table.get("camera", name) == name
        }
    return load_config(path, overrides)


def run(
    context: typer.Context,
    source: Annotated[
        str | None,
        typer.Option(metavar="URL", envvar="EDGED_SOURCE", help="Use this in place of the config's cameras."),
    ] = None,
) -> None:
    """Watch the cameras and publish who is there. SIGHUP reloads the config."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the daemon has been imported
    if source and "://" in source:
        _hide_from_process_list(source)

    gc.disable()  # What is imported stays for good, so searching it for garbage only delays the start.
    from edged.config.files import find_config
    from edged.registry import installed
    from edged.runtime import Node
    from edged.runtime.daemon import Daemon
    from edged.storage.files import hand_over

    installed()
    gc.freeze()
    gc.enable()
    path, trial = find_config(context.obj), source is not None
    daemon = Daemon(
        lambda: Node(_config(path, source), trial=trial), lambda old: Node(old.config, trial=trial)
    )
    status = daemon.run()
    hand_over(daemon.node.config.data_dir)
    logging.shutdown()
    # A normal exit would wait for, or crash in, a thread that is stuck in a plugin or on a full pipe.
    os._exit(status)


def register(app: typer.Typer) -> None:
    app.command()(run)
