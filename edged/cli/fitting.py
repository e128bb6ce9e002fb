"""Fitting to the owner's photos: `edged calibrate` and `edged train`."""

from pathlib import Path
from typing import Annotated

import typer

from edged.errors import UserError


def calibrate(
    context: typer.Context,
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="DIR/<name>/<photos>. Give one for each camera.")
    ],
) -> None:
    """Measure how high strangers score under this config, on your own photos, and keep the result."""
    from edged.calibration.fitting import fit_site
    from edged.calibration.store import SITE_FILE, Calibration
    from edged.cli.terminal import progress
    from edged.config import load_config
    from edged.evaluation.features import Features
    from edged.evaluation.samples import by_person, read_people, readable, sets_of
    from edged.gallery import Gallery
    from edged.recognition import Recogniser
    from edged.recognition.decision import strictest_rate
    from edged.recognition.fusion import paper_weights
    from edged.storage.files import hand_over, private_dir
    from edged.text import printable

    config = load_config(context.obj)
    for name, options in config.matcher.items():
        if options.whole_gallery:
            raise UserError(
                f"The matcher {name} depends on who else is enrolled, so it cannot be calibrated."
            )
    path = config.data_dir / SITE_FILE
    earlier = Calibration.read(path)
    features = Features(Recogniser(config, config.context()))
    cameras, failures = zip(*(readable(read_people(folder)) for folder in folders), strict=True)
    for failure in (failure for own in failures for failure in own):
        typer.echo(printable(failure), err=True)
    sets = [samples for camera in cameras for samples in sets_of(camera)]
    pairs = [features.pairs(samples) for samples in progress(sets, "Comparing", len(sets))]
    labels = {
        stage.fingerprint: f"{config.detector.use}: {stage.name}" for stage in features.recogniser.stages
    }
    chain, shipped = (
        f"{config.detector.use}: {' '.join(config.matcher)}",
        Calibration.shipped(config.matcher.values()),
    )
    fits = fit_site(chain, labels, paper_weights(config), shipped.fits, pairs)
    private_dir(config.data_dir)
    outdated = features.recogniser.fusion.outdated
    kept = {key: fit for key, fit in earlier.fits.items() if key not in outdated}
    Calibration(fits=kept).updated(fits).write(path)
    hand_over(config.data_dir)

    people = max(len(by_person(samples)) for samples in sets)
    enrolled = len(Gallery(config.data_dir, create=False).people())
    supported, wanted = strictest_rate(people, enrolled), config.decision.false_match_rate
    print(f"Calibrated {', '.join(config.matcher)} on {people} people, and wrote {path}.")
    print(
        f"With {enrolled} enrolled, that many people can confirm a false_match_rate down to {supported:.2g}."
    )
    if wanted < supported:
        print(f"Yours is {wanted:g}, which rests on an extrapolated tail. More people narrow the gap.")
    print("A running daemon takes this up when it is reloaded.")
    raise typer.Exit(int(any(failures)))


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

    from edged.cli.terminal import progress
    from edged.config import load_config
    from edged.evaluation.samples import FaceCutter, read_people
    from edged.parallel import parallel_map
    from edged.text import printable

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
    app.command()(calibrate)
    app.command()(train)
