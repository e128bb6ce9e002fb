"""Who is in a photo, and why: `edged identify` and `edged explain`."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from edged.cli.terminal import ExternalId
from edged.errors import UserError


def _photos_in(given: str) -> list[str]:
    """A file keeps the spelling that it was given in."""
    from edged.enrolment.images import photos_in

    return (Path(given).is_dir() and [str(path) for path in photos_in(Path(given))]) or [given]


def _sentence(face: dict[str, Any]) -> str:
    from edged.recognition.recogniser import TOO_CLOSE

    if face["person"]:
        return f"{face['person']['name']} (score {face['score']}, threshold {face['threshold']})"
    if not face["candidates"]:
        return f"unknown ({face['reason']})"
    needed = "" if face["threshold"] is None else f", threshold {face['threshold']}"
    nearest = f"{face['candidates'][0]['name']} at {face['score']}"
    if face["reason"] == TOO_CLOSE:
        nearest += ", then {name} at {score}".format_map(face["candidates"][1])
    return f"unknown ({face['reason']}; nearest is {nearest}{needed})"


def identify(
    context: typer.Context,
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...", help="Photos, or folders of them.")],
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object for each photo.")] = False,
) -> None:
    """Say who is in some photos."""
    from edged.engine import Engine
    from edged.parallel import parallel_map
    from edged.text import printable

    engine = Engine(context.obj, create=False)
    engine.gallery_index.refresh()
    nobody = [] if engine.gallery_index.index.people else [f"Nobody is enrolled in {engine.gallery.path}."]
    for warning in engine.recogniser.warnings + nobody:
        logging.getLogger(__name__).warning(warning)

    def examine(file: str) -> dict[str, Any]:
        try:
            return {"file": file, "faces": [face.payload() for face in engine.identify(file)], "error": None}
        except UserError as error:
            return {"file": file, "faces": [], "error": str(error)}

    failed = False
    for result in parallel_map(examine, (file for given in photos for file in _photos_in(given))):
        if as_json:
            print(json.dumps(result), flush=True)
        if result["error"]:
            failed = True
            typer.echo(printable(f"{result['file']}: {result['error']}"), err=True)
        elif not as_json:
            faces = sorted(result["faces"], key=lambda face: face["number"])
            labelled = (f"face {face['number']}: " * (len(faces) > 1) + _sentence(face) for face in faces)
            said = "; ".join(labelled) or "no face found"
            print(printable(f"{result['file']}: {said}"), flush=True)
    raise typer.Exit(int(failed))


def explain(
    context: typer.Context,
    photo: Annotated[Path, typer.Argument(metavar="PHOTO")],
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Whom to compare with. Default: the best match.")
    ] = None,
    external_id: ExternalId = None,
    face: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Which face, as `identify` numbers them. Default: the largest."
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The picture to write: .png or .jpg.")
    ] = Path("explain.png"),
) -> None:
    """Draw why a photo matches someone, or why it does not."""
    import cv2

    from edged.api import Face, load_photo
    from edged.cli.terminal import write_file
    from edged.config import load_config
    from edged.enrolment.images import numbered
    from edged.evaluation.explanation import breakdown_of, draw
    from edged.gallery import Gallery, GalleryIndex
    from edged.recognition import Recogniser
    from edged.text import printable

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
    chosen = numbered(faces)[face - 1] if face else faces[0]
    gallery_index = GalleryIndex(gallery, recogniser)
    gallery_index.refresh()

    def face_of(key: str) -> Face | None:
        stored = gallery.photo(key)
        return stored.face(recogniser) if stored else None

    account = breakdown_of(
        recogniser, gallery_index.index, gallery_index.load, face_of, chosen, person.id if person else None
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
    app.command()(identify)
    app.command()(explain)
