"""How commands talk to the user: shared options, asking first, progress, closing lines and output files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from edged.errors import UserError
from edged.text import printable

if TYPE_CHECKING:
    from edged.gallery import Gallery, Person

ExternalId = Annotated[
    str | None,
    typer.Option(
        "--id", "--external-id", metavar="ID", help="Their external id, which tells namesakes apart."
    ),
]
Groups = Annotated[
    list[str] | None,
    typer.Option("--group", "--groups", metavar="GROUP", help="All their groups: repeat it, or use commas."),
]
Expires = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Their last day, as YYYY-MM-DD; a date and time; or `never`."),
]
Starts = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Their first day, as YYYY-MM-DD; a date and time; or `none`."),
]
Card = Annotated[
    str | None, typer.Option(metavar="NUMBER", help="Their card number at the door's controller, or `none`.")
]
Consent = Annotated[
    str | None, typer.Option(metavar="NOTE", help="How and when they agreed; `withdrawn` stops recognition.")
]
OnePerson = Annotated[
    str | None,
    typer.Option("--person", metavar="NAME", help="Only this person: a name, an external id or an id."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
T = TypeVar("T")


def confirm(question: str, yes: bool) -> None:
    try:
        if not yes:
            typer.confirm(question, abort=True, err=True)
    except typer.Abort:
        raise UserError("Nothing was changed. To go on without being asked, add --yes.") from None


def one_person(gallery: Gallery, name: str | None, external_id: str | None) -> Person | None:
    """Whom --person and --id mean. None only if neither was given: an empty name is not everyone."""
    if name is not None:
        return gallery.find(name, external_id)
    return None if external_id is None else gallery.find(external_id)


def group_names(typed: list[str] | None) -> list[str]:
    from edged.enrolment.roster.cells import items

    return items(",".join(typed or ()))


def given(
    groups: list[str] | None, starts: str | None, expires: str | None, consent: str | None, card: str | None
) -> dict[str, Any]:
    from edged.enrolment.consent import understood
    from edged.enrolment.expiry import parse_expiry, parse_start

    details: dict[str, Any] = {}
    if groups:
        details["groups"] = group_names(groups)
    if card is not None:
        details["card"] = None if card.lower() == "none" else card
    if starts is not None:
        details["starts"] = parse_start(starts)
    if expires is not None:
        details["expires"] = parse_expiry(expires)
    if consent is not None:
        details["consent"] = understood(consent)
    return details


def summarise(tally: Mapping[str, int], gallery: Gallery, prefix: str = "") -> None:
    counts = ", ".join(f"{count} {status}" for status, count in tally.items()) or "nobody"
    typer.echo(f"{prefix}{counts}. Gallery: {gallery.path}", err=True)


def progress(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """The items, while a bar on stderr counts them if that is a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        yield from bar.track(items, total=total, description=description)


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise UserError(printable(f"Cannot write {path}: {error.strerror}.")) from None
    typer.echo(printable(f"Wrote {path}."), err=True)
