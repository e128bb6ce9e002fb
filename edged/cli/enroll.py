"""`edged enroll`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edged.cli import terminal as options
from edged.cli.fleet import passed_on
from edged.errors import UserError
from edged.text import printable, tidy

if TYPE_CHECKING:
    from edged.config import Config
    from edged.enrolment.enroller import Enrolment, EnrolmentRequest
    from edged.enrolment.images import InputImage
    from edged.gallery import Gallery
    from edged.recognition import Recogniser

CAMERA_PATIENCE_S = 20
FRIGATE_UNSORTED = "train"
"""The folder of Frigate's face library that holds whoever passed a camera."""
OVERRIDES = {
    "no face": "If it is a face, crop it closely and use --force.",
    "several faces": "Pick one with --face NUMBER, or the largest with --force.",
    "someone else": "If it is them, use that name; if it is a look-alike, use --force.",
    "different person": "If it is them, use --force; a namesake needs an --id of their own.",
}


def _images(paths: list[Path]) -> list[InputImage]:
    from edged.enrolment.images import InputImage, photos_in

    return [InputImage(str(path), path) for given in paths for path in list(photos_in(given)) or [given]]


def _from_folder(folder: Path, details: Mapping[str, Any]) -> tuple[list[EnrolmentRequest], list[str]]:
    """The people, and a line for each thing that is skipped."""
    from edged.enrolment.album import UNNAMED
    from edged.enrolment.enroller import EnrolmentRequest
    from edged.enrolment.images import entries

    people, skipped, unnamed = [], [], []
    for path in entries(folder):
        if not path.is_dir():
            skipped.append(f"{path}: skipped, since it is in nobody's folder")
        elif path.name == FRIGATE_UNSORTED:
            skipped.append(f"{path}: skipped, since Frigate keeps unsorted faces in a folder of this name")
        elif UNNAMED.fullmatch(path.name):  # An album holds bystanders, who have agreed to nothing.
            unnamed.append(path)
        else:
            people.append(EnrolmentRequest(path.name, _images([path]), details=details))
    if unnamed:
        which = f"{unnamed[0]}" + f" and {len(unnamed) - 1} more" * (len(unnamed) > 1)
        skipped.append(f"{which}: skipped as unnamed. To enrol someone, give their folder their name.")
        if not people:
            raise UserError(printable(skipped[-1]))
    if not people:
        raise UserError(
            f"{folder} holds no folders of people. It needs one for each person: {folder}/NAME/PHOTO"
        )
    return people, skipped


def _from_camera(
    config: Config, recogniser: Recogniser, camera: str, count: int, force: bool
) -> list[InputImage]:
    from edged.cli.terminal import progress
    from edged.enrolment.images import capture
    from edged.runtime.frame_server import camera_frames

    with closing(camera_frames(config, camera)) as frames:
        typer.echo("Look at the camera, and turn your head a little to each side.", err=True)
        images = islice(capture(frames, recogniser, CAMERA_PATIENCE_S, crowd=force), count)
        return list(progress(images, "Taking photos", count))


def _remarks(request: EnrolmentRequest, done: Enrolment) -> Iterator[str]:
    if done.error:
        yield f"{request.name}: {done.error}"
    for outcome in done.outcomes:
        if outcome.refusal:
            yield f"{outcome.label}: refused: {outcome.reason}. {OVERRIDES[outcome.refusal]}"
        elif outcome.status == "failed":
            yield f"{outcome.label}: {outcome.reason}"
        elif outcome.status == "unchanged":
            yield f"{outcome.label}: used before"
        else:
            which = f" face {outcome.picked}, which is like their other photos" if outcome.picked else ""
            poor = f", but the face is {outcome.reason}; a better photo would help." if outcome.reason else ""
            yield f"{outcome.label}: used{which}{poor}"


def _check_is_no_id(name: str, gallery: Gallery) -> None:
    """A mistyped id would make a new person, with the id for a name."""
    if name.isdigit() and not gallery.lookup(name) and any(person.external_id for person in gallery.people()):
        typer.echo(f"Nobody has the id {name}, so this makes a new person who is called {name}.", err=True)
        if sys.stdin.isatty() and not typer.confirm("Go on?", err=True):
            raise UserError("Nothing was changed. For someone new, give their name and --id.")


def enroll(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", show_default=False)] = None,
    photos: Annotated[
        list[Path] | None, typer.Argument(metavar="[PHOTO]...", show_default=False, readable=False)
    ] = None,
    folder: Annotated[Path | None, typer.Option(metavar="DIR", help="Everyone in DIR/NAME/PHOTO.")] = None,
    camera: Annotated[
        str | None, typer.Option("--camera", metavar="CAMERA", help="Take photos with this camera, or URL.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=50, help="How many photos the camera takes.")] = 5,
    external_id: options.ExternalId = None,
    groups: options.Groups = None,
    starts: options.Starts = None,
    expires: options.Expires = None,
    card: options.Card = None,
    consent: options.Consent = None,
    face: Annotated[
        int | None, typer.Option(min=1, metavar="NUMBER", help="Which face, as `identify` numbers them.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Enrol photos that would be refused.")] = False,
) -> None:
    """Enrol someone from photos or a camera, or many people from a folder."""
    if [bool(photos), folder is not None, camera is not None].count(True) != 1 or (name is None) == (
        folder is None
    ):
        raise UserError("use one of: enroll NAME PHOTO..., enroll --folder DIR, enroll NAME --camera CAMERA")
    if (folder and (external_id or card)) or (face and not photos):
        raise UserError("--id and --card go with one NAME, and --face with photos")
    from edged.cli.terminal import progress
    from edged.engine import Engine
    from edged.enrolment.enroller import EnrolmentRequest
    from edged.enrolment.report import line_for
    from edged.gallery import Person
    from edged.services.door.rules import renaming_effects

    name = None if name is None else tidy(name, "name")
    details = options.given(groups, starts, expires, consent, card)
    tally: Counter[str] = Counter()
    with Engine(context.obj) as engine, passed_on(engine.config, engine.gallery):
        config, gallery = engine.config, engine.gallery
        gallery.check_editable()
        if name and not external_id:
            _check_is_no_id(name, gallery)
        recogniser = engine.recogniser
        if folder is not None:
            requests, skipped = _from_folder(folder, details)
        else:
            images = (
                _from_camera(config, recogniser, camera, count, force) if camera else _images(photos or [])
            )
            requests, skipped = [EnrolmentRequest(name or "", images, external_id, details=details)], []
        for request in requests if groups else ():
            person = Person("", "someone new")
            with suppress(UserError):  # Enrolling says what is wrong with this name, and does the others.
                person = gallery.lookup(request.name, request.external_id) or person.changed(
                    {"name": request.name}
                )
            if effects := renaming_effects(config.door, gallery, person, details):
                raise UserError(printable(f"{' '.join(effects)} Give the group another name."))
        for remark in skipped:
            typer.echo(printable(remark), err=True)
        enrolments = engine.enrol_all(requests, force, face)
        failed = False
        for request, done in zip(requests, progress(enrolments, "Enrolling", len(requests)), strict=True):
            for remark in _remarks(request, done):
                typer.echo(printable(remark), err=True)
            if done.person is not None:
                line = line_for("", done.before, done.person)
                print(line, flush=True)
            tally[line.status if done.person else "not enrolled"] += 1
            failed |= not done.ok
        options.summarise(tally, gallery)
    raise typer.Exit(int(failed))


def register(app: typer.Typer) -> None:
    app.command()(enroll)
