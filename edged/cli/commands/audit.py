"""`edged audit`."""

import sys
from typing import Annotated

import typer

from edged.cli import details as options


def audit(
    context: typer.Context,
    csv: Annotated[bool, typer.Option("--csv", help="Print every entry as CSV, for a spreadsheet.")] = False,
    days: Annotated[float | None, typer.Option(min=0, max=36500, help="Only this many days back.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many entries, without --csv.")] = 50,
    name: options.OnePerson = None,
    external_id: options.ExternalId = None,
) -> None:
    """Show grants, denials and administrators' changes, newest first."""
    from contextlib import closing
    from datetime import timedelta

    from edged.config import load_config
    from edged.door.audit import AuditLog
    from edged.door.clock import utc_now
    from edged.errors import UserError
    from edged.gallery import Gallery, printable

    config = load_config(context.obj)
    if not config.data_dir.exists():
        raise UserError(f"There is no audit log: {config.data_dir} does not exist.")
    since = None if days is None else utc_now() - timedelta(days=days)
    with closing(Gallery(config.data_dir)) as gallery, closing(AuditLog(gallery)) as log:
        person = options.one_person(gallery, name, external_id)
        person_id = person.id if person else None
        if csv:
            sys.stdout.buffer.writelines(piece.encode() for piece in log.csv(since, person_id=person_id))
            return
        for e in log.entries(limit, since=since, person_id=person_id):
            about = (e.person, e.door and f"door {e.door}", e.detail, e.actor and f"by {e.actor}")
            print(printable(f"{e.time}  {e.kind:7}  {e.what:15}  {'; '.join(filter(None, about))}"))


def register(app: typer.Typer) -> None:
    app.command()(audit)
