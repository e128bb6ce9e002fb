"""`edged visits`."""

import sys
from typing import Annotated

import typer

from edged.cli import terminal as options

_WHEN = "a date, a date and time, today, yesterday, 3h or 7d"
_SHOWN = 50


def visits(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Print every visit as JSON.")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print every visit as CSV, in local time.")] = False,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=f"From then on: {_WHEN}.")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Up to then; a day is included.")] = None,
    name: options.OnePerson = None,
    external_id: options.ExternalId = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only this camera.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help=f"At most so many; {_SHOWN} in the plain list.")
    ] = None,
) -> None:
    """Show who came, when, and why each visit went as it did, newest first."""
    import json
    from contextlib import closing
    from itertools import islice

    from edged.config import load_config
    from edged.errors import UserError
    from edged.gallery import Gallery
    from edged.history import Filter, HistoryStore
    from edged.registry import suggestion
    from edged.services.history.listing import Listing, period
    from edged.spreadsheet import local_time
    from edged.text import printable

    if as_json and csv:
        raise UserError("Give --json or --csv, not both.")
    config, plain = load_config(context.obj), not (as_json or csv)
    with (
        closing(Gallery(config.data_dir, create=False)) as gallery,
        closing(HistoryStore(config.data_dir, create=False)) as store,
    ):
        store.database.require()
        if camera is not None and camera not in config.camera and not store.page(Filter(camera=camera), 1):
            raise UserError(printable(f"No camera is named {camera!r}; {suggestion(camera, config.camera)}"))
        person, listing = options.one_person(gallery, name, external_id), Listing(gallery)
        wanted = Filter(*period(since, until), person.id if person else None, camera, distant=not plain)
        every = store.all(wanted)
        found = islice(every, limit or (_SHOWN if plain else None))
        if csv:
            sys.stdout.buffer.writelines(piece.encode() for piece in listing.csv(found))
        elif as_json:  # A visit at a time, since there may be a million.
            sys.stdout.write("[")
            for number, visit in enumerate(map(listing.visit, found)):
                sys.stdout.write(f"{',' * bool(number)}\n{json.dumps(visit)}")
            sys.stdout.write("\n]\n")
        else:
            lines = 0
            for visit in map(listing.visit, found):
                who, lines = visit["person"]["name"] if visit["person"] else "Unknown", lines + 1
                print(printable(f"{local_time(visit['started'])}  {who:20}  {visit['why']}"))
            if not lines:
                typer.echo("No visits." + " The history is off." * (not config.history.enabled), err=True)
            elif next(every, None):
                typer.echo("There are older visits: raise --limit, or give --until.", err=True)


def register(app: typer.Typer) -> None:
    app.command()(visits)
