"""`edged people`."""

from __future__ import annotations

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from edged.cli import terminal as options
from edged.cli.fleet import passed_on
from edged.errors import UserError

if TYPE_CHECKING:
    from edged.config import Config
    from edged.gallery import Gallery, Person, Photo

Who = Annotated[str, typer.Argument(metavar="NAME", help="A name, an external id or an id.")]


def _config(context: typer.Context) -> Config:
    from edged.config import load_config

    return load_config(context.obj)


@contextmanager
def _gallery(config: Config) -> Iterator[Gallery]:
    from edged.gallery import Gallery

    with closing(Gallery(config.data_dir, create=False)) as gallery, passed_on(config, gallery):
        yield gallery


def _described(person: Person) -> str:
    from edged.clock import utc_now, written_day

    parts = [f"{len(person.photos)} photo{'s' * (len(person.photos) != 1)}"]
    if person.groups:
        parts.append(f"groups: {', '.join(person.groups)}")
    if person.card:
        parts.append(f"card {person.card}")
    if person.starts:
        parts.append(f"first day {written_day(person.starts)}")
    if person.expires:
        word = "expired" if person.expired(utc_now()) else "expires"
        parts.append(f"{word} {written_day(person.expires, last=True)}")
    parts += ["has a PIN"] * bool(person.pin_hash) + ["disabled"] * (not person.enabled)
    parts += ["consent withdrawn, so not recognised"] * person.withdrawn
    return f"{person.label}: {'; '.join(parts)}"


def list_people(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON array.")] = False,
) -> None:
    """List everyone who is enrolled."""
    from edged.text import fold

    with _gallery(_config(context)) as gallery:
        people = sorted(gallery.people(), key=lambda person: (fold(person.name), person.external_id or ""))
        if as_json:
            print(json.dumps([person.public() for person in people]))
        else:
            sys.stdout.writelines(f"{_described(person)}\n" for person in people)
            options.summarise({"enrolled": len(people)}, gallery)


def _report(gallery: Gallery, old: Person, new: Person) -> None:
    print(_described(new), flush=True)
    if old.withdrawn and not new.withdrawn and not new.enabled:
        typer.echo("Cameras name them again. Doors deny them until you add --enable.", err=True)
    options.summarise({"unchanged" if new == old else "updated": 1}, gallery)


def _warn_of_shared_numbers(config: Config, gallery: Gallery) -> None:
    if any(door.keypad for door in config.door.values()):
        from edged.services.door.keypad import shared_numbers
        from edged.text import printable

        for why in shared_numbers(gallery.people()).values():
            typer.echo(printable(f"{why}. Give one of them other digits."), err=True)


def _confirm_renaming(
    config: Config, gallery: Gallery, person: Person, details: Mapping[str, Any], yes: bool
) -> None:
    from edged.services.door.rules import renaming_effects

    if effects := renaming_effects(config.door, gallery, person, details):
        typer.echo("\n".join(effects), err=True)
        typer.echo("An id from `edged people list --json` keeps its meaning in `allow`.", err=True)
        options.confirm("Go on?", yes)


def set_details(
    context: typer.Context,
    name: Who,
    external_id: options.ExternalId = None,
    new_id: Annotated[str | None, typer.Option(metavar="ID", help="Give them this external id.")] = None,
    groups: options.Groups = None,
    add_group: Annotated[list[str] | None, typer.Option(metavar="GROUP", help="Add to a group.")] = None,
    remove_group: Annotated[list[str] | None, typer.Option(metavar="GROUP", help="Take out of one.")] = None,
    starts: options.Starts = None,
    expires: options.Expires = None,
    card: options.Card = None,
    consent: options.Consent = None,
    enabled: Annotated[
        bool | None, typer.Option("--enable/--disable", help="Doors deny the disabled.", show_default=False)
    ] = None,
    pin: Annotated[
        bool | None,
        typer.Option(
            "--pin/--no-pin", help="Ask for a PIN, or read it from standard input.", show_default=False
        ),
    ] = None,
    yes: options.Yes = False,
) -> None:
    """Change someone's groups, first or last day, card, PIN or other details."""
    from edged.storage.passwords import hash_pin
    from edged.text import fold

    details = options.given(groups, starts, expires, consent, card)
    details |= {
        key: value for key, value in (("external_id", new_id), ("enabled", enabled)) if value is not None
    }
    if not details and not add_group and not remove_group and pin is None:
        raise UserError("say what to set; `edged people set --help` lists the options")

    def regrouped(person: Person) -> dict[str, Any]:
        dropped = set(map(fold, options.group_names(remove_group))) | set(map(fold, remove_group or ()))
        wanted = [*details.get("groups", person.groups), *options.group_names(add_group)]
        return details | {"groups": [group for group in wanted if fold(group) not in dropped]}

    with _gallery(config := _config(context)) as gallery:
        gallery.check_editable()
        person = gallery.find(name, external_id)
        _confirm_renaming(config, gallery, person, regrouped(person), yes)
        if pin is not None:
            details["pin_hash"] = hash_pin(_asked_pin()) if pin else None
        with gallery.transaction():  # Otherwise a group that another command has just added would be lost.
            person = gallery.find(person.id)
            updated = gallery.update(person.id, **regrouped(person))
        held = set(map(fold, person.groups))
        if unknown := [group for group in options.group_names(remove_group) if fold(group) not in held]:
            typer.echo(f"{person.label} was not in the group {', '.join(map(repr, unknown))}.", err=True)
        if details.keys() & {"external_id", "pin_hash"}:
            _warn_of_shared_numbers(config, gallery)
        _report(gallery, person, updated)


def _asked_pin() -> str:
    """Never from the command line, which other users and the shell's history can see."""
    if sys.stdin.isatty():
        return str(typer.prompt("PIN", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline(100).strip()


def rename(
    context: typer.Context,
    name: Who,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    external_id: options.ExternalId = None,
    yes: options.Yes = False,
) -> None:
    """Change someone's name. Their id stays."""
    with _gallery(config := _config(context)) as gallery:
        gallery.check_editable()
        person = gallery.find(name, external_id)
        _confirm_renaming(config, gallery, person, {"name": new_name}, yes)
        _report(gallery, person, gallery.update(person.id, name=new_name))


def photos(
    context: typer.Context,
    name: Who,
    external_id: options.ExternalId = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON array.")] = False,
    remove: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Erase this photo.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each crop to DIR/KEY.jpg.")] = None,
) -> None:
    """List someone's enrolled and learned photos, oldest first, or erase one."""
    from edged.text import printable

    with _gallery(_config(context)) as gallery:
        person = gallery.find(name, external_id)
        if remove:
            if unknown := [key for key in remove if key not in gallery.photo_keys(person)]:
                raise UserError(printable(f"{person.label} has no photo with the key '{unknown[0]}'"))
            with gallery.transaction():
                for key in remove:
                    person = gallery.remove_photo(person.id, key)
        stored = [photo for photo in map(gallery.photo, gallery.photo_keys(person)) if photo]
        if save is not None:
            _save_crops(stored, save)
        shown = [
            {
                "key": photo.key,
                "learned": photo.key not in person.photos,
                "face_px": round(photo.box.side),
                "source": photo.source,
                "defect": photo.defect(),
            }
            for photo in stored
        ]
        if as_json:
            print(json.dumps(shown))
        else:
            for photo in shown:
                remark = f", {photo['defect']}; a better photo would help" if photo["defect"] else ""
                learned = ", learned" if photo["learned"] else ""
                print(f"{photo['key']}: a face of {photo['face_px']} px{learned}{remark}")
            options.summarise({"removed": len(set(remove))} if remove else {"stored": len(shown)}, gallery)


def _save_crops(photos: list[Photo], folder: Path) -> None:
    from edged.storage.files import replacing

    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}") from error
    for photo in photos:
        with replacing(folder / f"{photo.key}.jpg") as file:
            file.write(photo.jpeg)


def remove(
    context: typer.Context,
    name: Who,
    external_id: options.ExternalId = None,
    yes: options.Yes = False,
) -> None:
    """Erase someone: their photos, templates and name."""
    with _gallery(_config(context)) as gallery:
        gallery.check_editable()
        person = gallery.find(name, external_id)
        options.confirm(f"Erase {_described(person)}? This cannot be undone.", yes)
        gallery.remove(person.id)
        print(f"{person.label}: removed", flush=True)
        options.summarise({"removed": 1}, gallery)


def _check_is_no_name(text: str, gallery: Gallery) -> None:
    """The other commands take a name where `export` takes a file."""
    from edged.text import fold, name_words, printable, similar_names

    stem = set(name_words(Path(text).stem.replace("_", " ")))
    for person in () if text == "-" or os.sep in text else gallery.people():
        exact = fold(text) in (fold(person.name), fold(person.external_id or ""), person.id)
        exact |= bool(stem) and stem <= set(name_words(person.name))
        if exact or (not Path(text).suffix and similar_names(text, person.name)):
            raise UserError(
                printable(
                    f"'{text}' looks like {person.label}, but would be a file that holds everyone. "
                    f"For one person, give FILE --person NAME; for everyone, write ./{text}"
                )
            )


def export(
    context: typer.Context,
    target: Annotated[
        str, typer.Argument(metavar="[FILE]", help="Default: standard output.", show_default=False)
    ] = "-",
    name: options.OnePerson = None,
    external_id: options.ExternalId = None,
) -> None:
    """Write everyone, or one person, with face crops and PIN hashes, to one file. Keep it private."""
    from edged.enrolment.transfer import write_export
    from edged.storage.files import replacing

    file = Path(target)
    with _gallery(_config(context)) as gallery:
        person = options.one_person(gallery, name, external_id)
        chosen = [person] if person else None
        if person is None:
            _check_is_no_name(target, gallery)
        if file == Path("-") and sys.stdout.isatty():
            raise UserError("give a file to write, as in `edged people export people.edged`")
        if file.resolve().parent == gallery.path.resolve().parent and ".db" in file.name:
            raise UserError(f"{file} would overwrite edged's own data; choose another name")
        if file == Path("-"):
            count = write_export(gallery, sys.stdout.buffer, chosen)
        else:
            with replacing(file) as output:
                count = write_export(gallery, output, chosen)
        with suppress(UserError):  # A backup is most wanted when the gallery's disk is full or failing.
            gallery.note("exported", f"the person {person.id}" if person else f"{count} people")
        options.summarise({"exported": count}, gallery)


def import_file(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An export, or a roster in .xlsx or CSV.", allow_dash=True)
    ],
    photos: Annotated[
        Path | None, typer.Option(metavar="DIR", exists=True, file_okay=False, help="A roster's photos.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, but change nothing.")] = False,
    disable_missing: Annotated[
        bool, typer.Option("--disable-missing", help="Disable everyone who is not in the roster.")
    ] = False,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read a roster's 01/02/2027.")
    ] = None,
    sheet_name: Annotated[
        str | None, typer.Option("--sheet", metavar="NAME", help="Which sheet of a workbook.")
    ] = None,
    ignore_column: Annotated[
        list[str] | None, typer.Option(metavar="HEADING", help="Do not look at this column of a roster.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="A roster's encoding, such as cp1251.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Enrol a roster's photos that would be refused.")
    ] = False,
    yes: options.Yes = False,
) -> None:
    """Add and update people from an export or a roster. Repeating it changes nothing."""
    from edged.cli.terminal import progress
    from edged.enrolment import transfer
    from edged.enrolment.enroller import Enroller
    from edged.enrolment.roster import PhotoFolder, RosterImport, read_sheet
    from edged.gallery import Gallery, GalleryIndex
    from edged.recognition import Recogniser
    from edged.services.door.rules import renaming_effects
    from edged.text import printable

    def check_renaming(person: Person, details: Mapping[str, Any]) -> None:
        if effects := renaming_effects(config.door, gallery, person, details):
            raise UserError(
                f"{' '.join(effects)} Change `allow` first, or use `edged people rename` or `set`"
            )

    config = _config(context)
    with ExitStack() as stack:
        try:
            source = stack.enter_context((Path("/dev/stdin") if file == Path("-") else file).open("rb"))
            is_export = source.peek(len(transfer.SIGNATURE)).startswith(transfer.SIGNATURE)
            if is_export and (photos or disable_missing):
                raise UserError("this is an export; --photos and --disable-missing are for rosters")
            sheet = None if is_export else read_sheet(source, encoding, sheet_name, ignore_column or ())
            total = len(sheet.rows) if sheet else transfer.read_header(source)
        except (OSError, UserError) as error:
            raise UserError(printable(f"{file}: {getattr(error, 'strerror', error)}")) from error
        gallery = stack.enter_context(closing(Gallery(config.data_dir, create=not dry_run)))
        if dry_run:
            gallery.dry_run()
        else:
            stack.enter_context(passed_on(config, gallery))
        if sheet is None:
            lines = transfer.import_people(gallery, source, total, check_renaming)
        else:
            for note in sheet.notes:
                typer.echo(printable(note), err=True)
            if photos is None and any(row.cells.get("photo") for row in sheet.rows):
                typer.echo("Its photos are left out; say where they are with --photos DIR.", err=True)
            enroller = Enroller(GalleryIndex(gallery, Recogniser(config, config.context())))
            folder = None if photos is None else PhotoFolder(photos)
            roster = RosterImport(gallery, sheet.rows, folder, date_order, check_renaming, yes)
            if disable_missing and (doubt := roster.doubt_about_missing()):
                typer.echo(doubt, err=True)
                options.confirm("Go on?", yes or dry_run)
            lines = roster.apply(enroller, disable_missing, force)
        tally: Counter[str] = Counter()
        failed = False
        for line in progress(lines, "Importing", total):
            print(printable(line), flush=True)
            tally[line.status] += 1
            failed |= line.failed
        _warn_of_shared_numbers(config, gallery)
        options.summarise(tally, gallery, "Dry run, nothing was changed: " * dry_run)
    raise typer.Exit(int(failed))


def register(app: typer.Typer) -> None:
    people = typer.Typer(no_args_is_help=True, help="List, change, remove, export and import people.")
    people.command("list")(list_people)
    people.command("set")(set_details)
    people.command()(rename)
    people.command()(photos)
    people.command()(remove)
    people.command()(export)
    people.command("import")(import_file)
    app.add_typer(people, name="people")
