"""`edged identify`."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from edged.errors import UserError


def _photos_in(given: str) -> list[str]:
    """A file keeps the spelling that it was given in."""
    from edged.gallery.folders import photos_in

    return (Path(given).is_dir() and [str(path) for path in photos_in(Path(given))]) or [given]


def _sentence(face: dict[str, Any]) -> str:
    if face["person"]:
        return f"{face['person']['name']} (score {face['score']}, threshold {face['threshold']})"
    if not face["candidates"]:
        return f"unknown ({face['reason']})"
    needed = "" if face["threshold"] is None else f", threshold {face['threshold']}"
    return (
        f"unknown ({face['reason']}; nearest is {face['candidates'][0]['name']} at {face['score']}{needed})"
    )


def identify(
    context: typer.Context,
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...", help="Photos, or folders of them.")],
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object for each photo.")] = False,
) -> None:
    """Say who is in some photos."""
    from edged.api import load_photo
    from edged.config import load_config
    from edged.gallery import Gallery, Watchlist, printable
    from edged.parallel import parallel_map
    from edged.recognition import Recogniser

    config = load_config(context.obj)
    recogniser = Recogniser(config, config.context())
    gallery = Gallery(config.data_dir, create=False)
    watchlist = Watchlist(gallery, recogniser)
    watchlist.refresh()
    nobody = [] if watchlist.index.people else [f"Nobody is enrolled in {gallery.path}."]
    for warning in recogniser.warnings + nobody:
        logging.getLogger(__name__).warning(warning)

    def examine(file: str) -> dict[str, Any]:
        try:
            found = recogniser.find_faces(load_photo(Path(file)))
        except UserError as error:
            return {"file": file, "faces": [], "error": str(error)}
        faces = [
            {"box": [int(value) for value in face.box], **watchlist.judge(face).payload()} for face in found
        ]
        return {"file": file, "faces": faces, "error": None}

    failed = False
    for result in parallel_map(examine, (file for given in photos for file in _photos_in(given))):
        if as_json:
            print(json.dumps(result), flush=True)
        if result["error"]:
            failed = True
            typer.echo(printable(f"{result['file']}: {result['error']}"), err=True)
        elif not as_json:
            said = "; ".join(map(_sentence, result["faces"])) or "no face found"
            print(printable(f"{result['file']}: {said}"), flush=True)
    raise typer.Exit(int(failed))


def register(app: typer.Typer) -> None:
    app.command()(identify)
