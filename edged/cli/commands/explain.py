"""`edged explain`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from edged.cli.details import ExternalId
from edged.errors import UserError


def explain(
    context: typer.Context,
    photo: Annotated[Path, typer.Argument(metavar="PHOTO")],
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Whom to compare with. Default: the best match.")
    ] = None,
    external_id: ExternalId = None,
    face: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The Nth face from the left. Default: the largest.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The picture to write: .png or .jpg.")
    ] = Path("explain.png"),
) -> None:
    """Draw why a photo matches someone, or why it does not."""
    import cv2

    from edged.api import Face, load_photo
    from edged.cli.output import write_file
    from edged.config import load_config
    from edged.evaluation.explanation import account_for, draw
    from edged.gallery import Gallery, Watchlist, printable
    from edged.recognition import Recogniser

    if output.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise UserError(f"--output must end in .png or .jpg, not {printable(output)}.")
    if output.exists() and photo.exists() and output.samefile(photo):
        raise UserError(f"That would overwrite {printable(photo)}. Choose another file with --output.")
    config = load_config(context.obj)
    gallery = Gallery(config.data_dir, create=False)
    person = None if name is None else gallery.find(name, external_id)
    if person and not person.photos:
        raise UserError(f"{person.label} has no photo to compare with.")
    recogniser = Recogniser(config, config.context())
    for warning in recogniser.warnings + (
        [] if gallery.people() else [f"Nobody is enrolled in {gallery.path}."]
    ):
        logging.getLogger(__name__).warning(warning)
    try:
        faces = recogniser.find_faces(load_photo(photo))
        if len(faces) < (face or 1):
            raise UserError(f"no face number {face}; found {len(faces)}" if faces else "no face found")
    except UserError as error:
        typer.echo(printable(f"{photo}: {error}"), err=True)
        raise typer.Exit(1) from None
    chosen = sorted(faces, key=lambda found: found.box.x)[face - 1] if face else faces[0]
    watchlist = Watchlist(gallery, recogniser)
    watchlist.refresh()

    def face_of(key: str) -> Face | None:
        stored = gallery.photo(key)
        return stored.face(recogniser) if stored else None

    account = account_for(
        recogniser, watchlist.index, watchlist.load, face_of, chosen, person.id if person else None
    )
    print(printable(account.headline))
    for bar in account.bars:
        print(f"  {bar.name:12} {bar.reading}")
    if account.bars and account.threshold is not None:
        print(f"  {'threshold':12} {account.threshold:.1f}")
    for stage, panel in account.panels:
        print(printable(f"{stage}: {panel.caption}"))
    write_file(output, cv2.imencode(output.suffix, draw(account))[1].tobytes())


def register(app: typer.Typer) -> None:
    app.command()(explain)
