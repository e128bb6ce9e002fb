"""`edged calibrate`."""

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
    from edged.cli.progress import progress
    from edged.config import load_config
    from edged.evaluation.features import Features
    from edged.evaluation.fitting import Pairs
    from edged.evaluation.samples import by_person, read_people, readable
    from edged.evaluation.site import fit_site, sets_of, strictest_rate
    from edged.gallery import Gallery, printable
    from edged.gallery.ownership import hand_over, private_dir
    from edged.recognition import Recogniser
    from edged.recognition.calibration import SITE_FILE, Calibration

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
    pairs = [Pairs.of(features, samples) for samples in progress(sets, "Comparing", len(sets))]
    fits = fit_site(config, [stage.fingerprint for stage in features.recogniser.stages], pairs)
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


def register(app: typer.Typer) -> None:
    app.command()(calibrate)
