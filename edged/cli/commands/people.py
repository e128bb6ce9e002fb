"""`edged people`."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from edged.cli import details as options
from edged.errors import UserError

if TYPE_CHECKING:
    from edged.gallery import Gallery, Person

Who = Annotated[str, typer.Argument(metavar="NAME", help="A name, an external id or an id.")]


@contextmanager
def _gallery(context: typer.Context) -> Iterator[Gallery]:
    from edged.config import load_config
    from edged.gallery import Gallery

    with closing(Gallery(load_config(context.obj).data_dir, create=False)) as gallery:
        yield gallery


def _described(person: Person) -> str:
    from datetime import datetime, timezone

    parts = [f"{len(person.photos)} photo{'s' * (len(person.photos) != 1)}"]
    if person.groups:
        parts.append(f"groups: {', '.join(person.groups)}")
    if person.expires:
        word = "expired" if person.expired(datetime.now(timezone.utc)) else "expires"
        parts.append(f"{word} {person.expires.astimezone():%Y-%m-%d %H:%M}")
    parts += ["has a PIN"] * bool(person.pin_hash) + ["disabled"] * (not person.enabled)
    parts += ["consent withdrawn, so not recognised"] * person.withdrawn
    return f"{person.label}: {'; '.join(parts)}"


def list_people(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON array.")] = False,
) -> None:
    """List everyone who is enrolled."""
    from edged.gallery import fold

    with _gallery(context) as gallery:
        people = sorted(gallery.people(), key=lambda person: (fold(person.name), person.external_id or ""))
        if as_json:
            print(json.dumps([person.public() for person in people]))
        else:
            sys.stdout.writelines(f"{_described(person)}\n" for person in people)
            options.summarise({"enrolled": len(people)}, gallery)


def _update(gallery: Gallery, person: Person, details: dict[str, Any]) -> None:
    updated = gallery.update(person.id, **details)
    print(_described(updated), flush=True)
    options.summarise({"unchanged" if updated == person else "updated": 1}, gallery)


def set_details(
    context: typer.Context,
    name: Who,
    external_id: options.ExternalId = None,
    new_id: Annotated[str | None, typer.Option(metavar="ID", help="Give them this external id.")] = None,
    groups: options.Groups = None,
    add_group: Annotated[list[str] | None, typer.Option(metavar="GROUP", help="Add to a group.")] = None,
    remove_group: Annotated[list[str] | None, typer.Option(metavar="GROUP", help="Take out of one.")] = None,
    expires: options.Expires = None,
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
) -> None:
    """Change someone's groups, expiry, PIN or other details."""
    from edged.gallery import fold, hash_pin

    details = options.given(groups, expires, consent)
    details |= {
        key: value for key, value in (("external_id", new_id), ("enabled", enabled)) if value is not None
    }
    if not details and not add_group and not remove_group and pin is None:
        raise UserError("say what to set; `edged people set --help` lists the options")
    with _gallery(context) as gallery:
        gallery.check_editable()
        person = gallery.find(name, external_id)
        if add_group or remove_group:
            dropped = set(map(fold, remove_group or ()))
            if unknown := dropped - set(map(fold, person.groups)):
                typer.echo(f"{person.label} was not in the group {', '.join(map(repr, unknown))}.", err=True)
            wanted = [
                *details.get("groups", person.groups),
                *options.given(add_group, None, None).get("groups", ()),
            ]
            details["groups"] = [group for group in wanted if fold(group) not in dropped]
        if pin is not None:
            details["pin_hash"] = hash_pin(_asked_pin()) if pin else None
        _update(gallery, person, details)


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
) -> None:
    """Change someone's name. Their id stays."""
    with _gallery(context) as gallery:
        gallery.check_editable()
        _update(gallery, gallery.find(name, external_id), {"name": new_name})


def remove(
    context: typer.Context,
    name: Who,
    external_id: options.ExternalId = None,
    yes: options.Yes = False,
) -> None:
    """Erase someone: their photos, templates and name."""
    with _gallery(context) as gallery:
        gallery.check_editable()
        person = gallery.find(name, external_id)
        options.confirm(f"Erase {_described(person)}? This cannot be undone.", yes)
        gallery.remove(person.id)
        print(f"{person.label}: removed", flush=True)
        options.summarise({"removed": 1}, gallery)


def export(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="Default: standard output.", show_default=False)
    ] = Path("-"),
) -> None:
    """Write everyone, with face crops and PIN hashes, to one file. Keep it private."""
    from edged.gallery.ownership import replacing
    from edged.gallery.transfer import write_export

    with _gallery(context) as gallery:
        if file == Path("-") and sys.stdout.isatty():
            raise UserError("give a file to write, as in `edged people export people.edged`")
        if file.resolve().parent == gallery.path.resolve().parent and ".db" in file.name:
            raise UserError(f"{file} would overwrite edged's own data; choose another name")
        if file == Path("-"):
            count = write_export(gallery, sys.stdout.buffer)
        else:
            with replacing(file) as output:
                count = write_export(gallery, output)
        with suppress(UserError):  # A backup is most wanted when the gallery's disk is full or failing.
            gallery.note("exported", f"{count} people")
        options.summarise({"exported": count}, gallery)


def import_file(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An export, or a roster in CSV.", allow_dash=True)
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
    encoding: Annotated[str | None, typer.Option(help="A roster's encoding, such as cp1251.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Enrol a roster's photos that would be refused.")
    ] = False,
) -> None:
    """Add and update people from an export or a roster. Repeating it changes nothing."""
    from edged.cli.progress import progress
    from edged.config import load_config
    from edged.gallery import Enroller, Gallery, Watchlist, printable, transfer
    from edged.gallery.roster import PhotoFolder, apply_roster, read_sheet
    from edged.recognition import Recogniser

    config = load_config(context.obj)
    with ExitStack() as stack:
        try:
            source = stack.enter_context((Path("/dev/stdin") if file == Path("-") else file).open("rb"))
            is_export = source.peek(len(transfer.SIGNATURE)).startswith(transfer.SIGNATURE)
            if is_export and (photos or disable_missing):
                raise UserError("this is an export; --photos and --disable-missing are for rosters")
            sheet = None if is_export else read_sheet(source, encoding)
            total = len(sheet.rows) if sheet else transfer.read_header(source)
        except (OSError, UserError) as error:
            raise UserError(printable(f"{file}: {getattr(error, 'strerror', error)}")) from error
        gallery = stack.enter_context(closing(Gallery(config.data_dir, create=not dry_run)))
        if dry_run:
            gallery.rehearse()
        if sheet is None:
            lines = transfer.import_people(gallery, source, total)
        else:
            for note in sheet.notes:
                typer.echo(printable(note), err=True)
            if photos is None and any(row.cells.get("photo") for row in sheet.rows):
                typer.echo("Its photos are left out; say where they are with --photos DIR.", err=True)
            enroller = Enroller(Watchlist(gallery, Recogniser(config, config.context())))
            folder = None if photos is None else PhotoFolder(photos)
            lines = apply_roster(gallery, enroller, sheet.rows, folder, date_order, disable_missing, force)
        tally: Counter[str] = Counter()
        failed = False
        for line in progress(lines, "Importing", total):
            print(printable(line), flush=True)
            tally[line.status] += 1
            failed |= line.failed
        options.summarise(tally, gallery, "Dry run, nothing was changed: " * dry_run)
    raise typer.Exit(int(failed))


def register(app: typer.Typer) -> None:
    people = typer.Typer(no_args_is_help=True, help="List, change, remove, export and import people.")
    people.command("list")(list_people)
    people.command("set")(set_details)
    people.command()(rename)
    people.command()(remove)
    people.command()(export)
    people.command("import")(import_file)
    app.add_typer(people, name="people")
