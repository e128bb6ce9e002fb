"""`edged sort`."""

import logging
import os
import shlex
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from edged.errors import UserError


def sort(
    context: typer.Context,
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_FOLDER...", readable=False)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the groups.")],
) -> None:
    """Group the faces in some photos by person: rename the folders, then `enroll --folder`."""
    from edged.cli.terminal import progress
    from edged.config import load_config
    from edged.enrolment.album import Album, crops_of
    from edged.enrolment.images import entries, photos_in
    from edged.parallel import parallel_map
    from edged.recognition import Recogniser
    from edged.recognition.clustering import MAX_FACES
    from edged.text import printable

    if missing := [given for given in photos if not os.path.lexists(given)]:
        raise UserError(printable(f"{missing[0]}: no such file or folder"))
    if out.exists() and entries(out):
        raise UserError(
            printable(f"{out} is not empty. Give --out a new folder, so that no groups get mixed.")
        )
    files = list({path.resolve(): path for given in photos for path in photos_in(given)}.values())
    if not 0 < len(files) <= MAX_FACES:
        raise UserError(f"found {len(files):,} files, and can sort from 1 to {MAX_FACES:,} at once")
    config = load_config(context.obj)
    recogniser = Recogniser(config, config.context())
    for warning in recogniser.warnings:
        logging.getLogger(__name__).warning(warning)
    failed = False
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".sorting-", dir=out) as staging:
            album, found = Album(Path(staging)), parallel_map(partial(crops_of, recogniser=recogniser), files)
            for file, crops in zip(files, progress(found, "Finding faces", len(files)), strict=True):
                if isinstance(crops, UserError) or not crops:
                    typer.echo(printable(f"{file}: {crops or 'no face found'}"), err=True)
                    failed |= bool(crops)
                    continue
                for crop in crops:
                    album.add(file, crop)
            sizes = album.sort_into(out, recogniser)
    except OSError as error:
        raise UserError(printable(f"Cannot write in {out}: {error.strerror}.")) from None
    for folder, size in sizes.items():
        print(printable(f"{folder}: {size} face{'s' * (size > 1)}"))
    typer.echo(f"{sum(sizes.values())} faces from {len(files)} files, in {len(sizes)} groups.", err=True)
    if sizes:
        steps = "Look through the folders, and name those of the people who agree to be enrolled. Then:"
        typer.echo(printable(f"{steps} edged enroll --folder {shlex.quote(str(out))}"), err=True)
    raise typer.Exit(int(failed))


def register(app: typer.Typer) -> None:
    app.command()(sort)
