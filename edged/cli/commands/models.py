"""`edged models`."""

from pathlib import Path
from typing import Annotated

import typer

from edged.errors import Unavailable, UserError


def fetch(
    context: typer.Context,
    stages: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STAGE]...", help="Only for these, such as yunet and sface. Default: all."),
    ] = None,
    from_dir: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", exists=True, file_okay=False, help="Copy from here, offline."),
    ] = None,
) -> None:
    """Download the makers' model files, and check each against its pinned SHA-256."""
    from edged import models
    from edged.config import load_config
    from edged.gallery.ownership import hand_over
    from edged.registry import installed, suggestion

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


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="The neural stages' model files.")
    group.command()(fetch)
    app.add_typer(group, name="models")
