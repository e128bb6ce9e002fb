"""`edged reset`."""

from typing import Annotated

import typer

from edged.cli import details as options


def reset(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="gallery.db, doors.db, audit.db or web.db.")],
    yes: options.Yes = False,
) -> None:
    """Replace a damaged or missing database with an empty one, when there is no backup."""
    from contextlib import closing
    from pathlib import Path

    from edged.config import load_config
    from edged.door.audit import AuditLog
    from edged.door.store import DoorStore
    from edged.errors import UserError
    from edged.gallery import Gallery, printable
    from edged.gallery.database import CONTENTS, Damaged, examine
    from edged.gallery.ownership import exclusive
    from edged.gallery.store import command_actor
    from edged.web.accounts import Accounts

    folder, name = load_config(context.obj).data_dir, Path(file).name
    if name not in CONTENTS or (file != name and Path(file).resolve() != (folder / name).resolve()):
        raise UserError(f"{printable(file)} is not one of {', '.join(CONTENTS)} in {folder}.")
    try:
        examine(folder / name)
    except Damaged:
        pass
    else:
        raise UserError(f"{folder / name} is not damaged, so it is left as it is.")
    with exclusive(folder):
        after = " Groups in a door's `allow` then enter at any time, until you set their hours again."
        question = f"Erase {folder / name}, which held {CONTENTS[name]}?{after * (name == 'doors.db')}"
        options.confirm(question, yes)
        with closing(Gallery(folder, required=False, afresh=name == "gallery.db")) as gallery:
            if name == "doors.db":
                DoorStore(folder, afresh=True).close()
            elif name == "web.db":
                Accounts(folder, afresh=True).close()
            with closing(AuditLog(gallery, afresh=name == "audit.db")) as log:
                if not log.database.damage:
                    log.change(command_actor(), "reset", name)
    print(f"{folder / name} is now empty. It held {CONTENTS[name]}.{after * (name == 'doors.db')}")


def register(app: typer.Typer) -> None:
    app.command()(reset)
