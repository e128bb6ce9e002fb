"""`edged train`."""

from pathlib import Path
from typing import Annotated

import typer

from edged.errors import UserError


def train(
    context: typer.Context,
    matcher: Annotated[str, typer.Argument(metavar="MATCHER", help="A matcher of the config, such as ps.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="DIR/<name>/<photos>, frontal and turned.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: ./MATCHER.npz.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Fit a matcher's parameters on your own photos."""
    from collections import defaultdict

    from edged.cli.progress import progress
    from edged.config import load_config
    from edged.evaluation.samples import read_people
    from edged.evaluation.training import FaceCutter
    from edged.gallery import printable
    from edged.parallel import parallel_map

    config = load_config(context.obj)
    if matcher not in config.matcher:
        raise UserError(f"The config has no [matcher.{matcher}]; it has {', '.join(config.matcher)}.")
    output = output or Path(f"{matcher}.npz")
    if output.exists() and not force:
        raise UserError(f"{output} exists. Choose another --output, or replace it with --force.")
    samples = read_people(folder)
    people, failed = defaultdict(list), False
    found = parallel_map(FaceCutter(config), samples)
    for sample, face in zip(samples, progress(found, "Finding faces", len(samples)), strict=True):
        if isinstance(face, str):
            typer.echo(printable(f"{sample.path}: {face}"), err=True)
            failed = True
        else:
            people[sample.person].append(face)
    try:
        advice = config.matcher[matcher].train(people, output)
    except OSError as error:
        raise UserError(f"Cannot write {output}: {error.strerror}.") from error
    print(f"Wrote {output}, from {sum(map(len, people.values()))} photos of {len(people)} people.")
    print(
        f"{advice}\n\nThen run `edged calibrate` on other people's photos: until then it cannot give a name."
    )
    raise typer.Exit(int(failed))


def register(app: typer.Typer) -> None:
    app.command()(train)
