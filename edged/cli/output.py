"""Files that a command writes for the user."""

from pathlib import Path

import typer

from edged.errors import UserError
from edged.gallery import printable


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise UserError(printable(f"Cannot write {path}: {error.strerror}.")) from None
    typer.echo(printable(f"Wrote {path}."), err=True)
