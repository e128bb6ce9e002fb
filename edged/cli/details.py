"""What the commands that change a gallery share: options, asking first, and the closing line."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edged.errors import UserError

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
Consent = Annotated[
    str | None, typer.Option(metavar="NOTE", help="How and when they agreed; `withdrawn` stops recognition.")
]
OnePerson = Annotated[
    str | None,
    typer.Option("--person", metavar="NAME", help="Only this person: a name, an external id or an id."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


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
    from edged.gallery.roster.cells import items

    return items(",".join(typed or ()))


def given(groups: list[str] | None, expires: str | None, consent: str | None) -> dict[str, Any]:
    from edged.gallery import parse_expiry

    details: dict[str, Any] = {}
    if groups:
        details["groups"] = group_names(groups)
    if expires is not None:
        details["expires"] = parse_expiry(expires)
    if consent is not None:
        details["consent"] = consent
    return details


def summarise(tally: Mapping[str, int], gallery: Gallery, prefix: str = "") -> None:
    counts = ", ".join(f"{count} {status}" for status, count in tally.items()) or "nobody"
    typer.echo(f"{prefix}{counts}. Gallery: {gallery.path}", err=True)
