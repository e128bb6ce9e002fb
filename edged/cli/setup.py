"""Getting started: `edged init`, `edged models` and `edged demo`."""

import os
import re
import shlex
import sys
from contextlib import suppress
from enum import Enum
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from edged.errors import Unavailable, UserError

SERVICE_DATA_DIR = "/var/lib/edged"


class Profile(str, Enum):
    classic = "classic"
    neural = "neural"


def _with_password(url: str, what: str) -> str:
    """Asks for one that USER@HOST leaves out: a command line ends up in the history and in sudo's log."""
    parts = re.fullmatch(r"(\w+://[^:/@]+)(@[^@]*)", url.strip())
    if not parts or not sys.stdin.isatty():
        return url
    password = typer.prompt(f"The {what}'s password", "", hide_input=True, show_default=False, err=True)
    return f"{parts[1]}:{quote(password, safe='')}{parts[2]}" if password else url


def _camera_url(given: str, has_broker: bool) -> str:
    """A recording's path is made absolute, since the config may lie elsewhere."""
    from edged.config import parse_config

    config = parse_config({"camera": {"front": {"url": given.strip()}}}, Path.cwd(), "--camera")
    source = config.camera["front"]
    if source.live and (source.continuous or has_broker):
        return given.strip()
    try:
        source.build(config.context())
    except UserError as error:
        raise UserError(f"--camera: {error}{'; add --mqtt URL' * source.live}") from None
    return given.strip() if source.live else source.url


def _identity_in(path: Path) -> dict[str, str]:
    """What a replaced config hands on, so that the node keeps its gallery and its topics."""
    from edged.config.files import read_tables

    with suppress(UserError):
        tables = read_tables(path)
        return {key: str(tables[key]) for key in ("node", "data_dir", "models_dir") if key in tables}
    return {}


def _write(path: Path, text: str, mode: int) -> Path | None:
    """Returns where the file that was there has gone."""
    from edged.storage.files import private_dir, replacing

    def store(target: Path, content: bytes) -> None:
        with replacing(target, mode) as file:
            file.write(content)

    backup = None
    try:
        private_dir(path.parent)
        if path.is_file():
            backup = next(old for n in count(1) if not (old := Path(f"{path}.old{n}")).exists())
            store(backup, path.read_bytes())
        store(path, text.encode())
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}") from None
    return backup


def init(
    context: typer.Context,
    profile: Annotated[
        Profile | None, typer.Option(help="Default: neural, with classic until its models can be had.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="URL", help="rtsp://..., http://..., a device or a recording.")
    ] = None,
    mqtt: Annotated[
        str | None, typer.Option(metavar="URL", help="mqtt://USER:PASSWORD@HOST:PORT, or mqtts:// for TLS.")
    ] = None,
    node: Annotated[
        str | None, typer.Option(metavar="NAME", help="The node's name in topics. Default: the host name.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a config, and keep a copy of it.")] = False,
) -> None:
    """Write a commented, working config: ./edged.toml, or the file that -c names.

    Give USER@HOST in a URL, without the password, to be asked for it.
    """
    import tomli

    from edged import models
    from edged.config import Config, parse_config
    from edged.config.files import SEARCHED
    from edged.config.profiles import CLASSIC, CLASSIC_LIMIT
    from edged.config.schema import host_name
    from edged.config.starter import broker_table, starter
    from edged.storage.files import hand_over

    local, system = SEARCHED
    path: Path = context.obj or local
    if os.path.lexists(path) and not force:
        raise UserError(f"{path} exists. Edit it, or add --force to replace it and keep a copy.")
    try:
        f"{camera}{mqtt}".encode()
    except UnicodeEncodeError:
        raise UserError("--camera and --mqtt take UTF-8 text") from None
    for_service = path.absolute().parent == system.parent
    top = {"node": host_name(), "data_dir": SERVICE_DATA_DIR if for_service else "data", **_identity_in(path)}
    top["node"] = top["node"] if node is None else node
    url = None if camera is None else _camera_url(_with_password(camera, "camera"), mqtt is not None)
    broker = None if mqtt is None else broker_table(_with_password(mqtt, "broker"))

    def checked(name: str) -> Config:
        return parse_config(tomli.loads(starter(top, name, url, broker)), path.parent, "not written")

    chosen = (profile or Profile.neural).value
    config = checked(chosen)
    lacking = models.obtain(config)
    hand_over(config.data_dir)
    if profile:
        why = "as asked"
    elif lacking:
        chosen, why = CLASSIC, f"since the neural profile's models could not be had: {lacking}"
    else:
        why = f"the more accurate one, since its models are in {config.context().models_dir}"
    text = starter(top, None if lacking and not profile else chosen, url, broker)
    # The service reads its config through the group of /etc/edged.
    backup = _write(path, text, 0o640 if for_service else 0o600)

    edged = (
        "sudo edged" if for_service else "edged" if path == local else f"edged -c {shlex.quote(str(path))}"
    )
    print(f"Wrote {path}" + (f"; the old one is now {backup}." if backup else "."))
    print(f"Profile: {chosen}, {why.rstrip('.')}.")
    if chosen == CLASSIC:
        later = "" if profile else " This config becomes neural once the models are fetched."
        print(f"Note that {CLASSIC_LIMIT}.{later}")
    if not for_service and path == local and system.exists():
        print(f"In this folder it takes the place of {system}, which the service goes on using.")
    steps = [
        f"{edged} doctor",
        f"{edged} enroll NAME " + ("--camera front" if url and config.camera["front"].live else "PHOTO..."),
        "sudo systemctl restart edged" if for_service else f"{edged} run" + ("" if url else " --source URL"),
    ]
    if profile and lacking:
        typer.echo(f"edged: the models are still missing: {lacking}", err=True)
    if lacking:
        steps.insert(0, f"{edged} models fetch    # offline: add --from DIR")
    print("Next:", *steps, sep="\n  ")
    raise typer.Exit(int(bool(profile and lacking)))


def fetch(
    context: typer.Context,
    stages: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STAGE]...", help="Only for these of `edged plugins`. Default: all."),
    ] = None,
    from_dir: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", exists=True, file_okay=False, help="Copy from here, offline."),
    ] = None,
) -> None:
    """Download the makers' model files, and check each against its pinned SHA-256."""
    from edged import models
    from edged.config import load_config
    from edged.registry import installed, suggestion
    from edged.storage.files import hand_over

    known = {stage.use: stage for stage in installed().stages if stage.models}
    for name in stages or ():
        if name not in known:
            raise UserError(f"no stage named {name!r} has models; {suggestion(name, known)}")
    config = load_config(context.obj)
    node = config.context()
    failed = False
    for file in models.files_of(known[name] for name in stages or known):
        try:
            outcome = "fetched" if models.fetch(file, node, from_dir) else "present"
            print(f"{outcome} {node.models_dir / file.name}", flush=True)
        except Unavailable as error:
            typer.echo(f"edged: {file.name} was not fetched: {error}", err=True)
            failed = True
    hand_over(config.data_dir)
    if failed:
        if from_dir is None:
            typer.echo("On an offline node, use `edged models fetch --from DIR`.", err=True)
        raise typer.Exit(1)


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
    app.command()(init)
    group = typer.Typer(no_args_is_help=True, help="The neural stages' model files.")
    group.command()(fetch)
    app.add_typer(group, name="models")
    app.command()(demo)
