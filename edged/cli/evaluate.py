"""`edged eval`."""

import json
import logging
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edged.errors import UserError

if TYPE_CHECKING:
    from edged.config import Config
    from edged.evaluation.report import Report


def _configs(main: "Config", others: list[Path], each_matcher: bool) -> dict[str, "Config"]:
    from edged.config import load_config
    from edged.recognition.options import FusionOptions

    configs = {"+".join(main.matcher): main}
    if each_matcher and len(main.matcher) > 1:
        alone = {"decision": main.decision.model_copy(update={"must_agree": ()}), "fusion": FusionOptions()}
        for name, options in main.matcher.items():
            configs[f"{name} alone"] = main.model_copy(update={"matcher": {name: options}, **alone})
    return configs | {str(path): load_config(path) for path in others}


def _print(report: "Report") -> None:
    from rich.cells import cell_len, set_cell_size

    from edged.evaluation.report import NOTES
    from edged.text import printable

    print(report.summary)
    for table in report.tables():
        rows = [
            [table.title, *table.columns],
            *([title, *(f"{value:>6}  {detail}" for value, detail in cells)] for title, cells in table.rows),
        ]
        rows = [[printable(text) for text in row] for row in rows]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        print("", *("   ".join(map(set_cell_size, row, widths)).rstrip() for row in rows), sep="\n")
    print("", NOTES.replace(". ", ".\n"), sep="\n", flush=True)


def evaluate(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="DIR/<name>/<photos>.")],
    enroll: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Enrol the photos that match, such as '*front*'.")
    ] = None,
    photos: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Enrol each person's first N. Default: 1, or all that match."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Split by person, folder, a column of --labels, or NAME=REGEX."),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV table: a photo or a person, then its labels.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the label table, if it is not UTF-8.")
    ] = None,
    compare: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Another config to show beside this one.")
    ] = None,
    each_matcher: Annotated[
        bool, typer.Option("--each-matcher", help="Also show each matcher alone.")
    ] = False,
    at: Annotated[
        list[float] | None,
        typer.Option(
            metavar="SHARE", help="Count misses at this share of strangers named. Default: 0.1, 0.01."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page with plots and the worst mistakes.")
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Keep no face templates on disk.")] = False,
) -> None:
    """Measure a config on your own photos. The gallery is neither read nor changed."""
    from edged.cli.terminal import progress, write_file
    from edged.config import load_config
    from edged.evaluation.features import Features, feature_cache
    from edged.evaluation.labels import labels_for, natural, read_label_table
    from edged.evaluation.report import Report, Result
    from edged.evaluation.samples import read_people
    from edged.evaluation.trials import Split, pictures, run_trials
    from edged.recognition import Recogniser
    from edged.text import printable

    if html and not find_spec("matplotlib"):
        raise UserError("--html needs matplotlib: install edged with its `eval` extra.")
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise UserError(printable(f"--html: {html} must be a file in a folder that exists."))
    if not all(1e-9 <= share < 1 for share in at or ()):
        raise UserError("--at is a share between 0 and 1, such as 0.01 for 1%.")
    main = load_config(context.obj)
    configs = _configs(main, compare or [], each_matcher)
    recognisers = {name: Recogniser(config, config.context()) for name, config in configs.items()}
    found = sorted(read_people(folder), key=lambda sample: (sample.person, natural(str(sample.path))))
    table = read_label_table(labels, folder, found, encoding) if labels else {}

    results = []
    with nullcontext() if no_cache else feature_cache(main) as cache:
        extractors = {name: Features(recogniser, cache) for name, recogniser in recognisers.items()}
        samples, errors = pictures(next(iter(extractors.values())), found, progress)
        for error in errors:
            typer.echo(printable(error), err=True)
        split = Split.of(samples, enroll, photos or (None if enroll else 1))
        chosen = labels_for(by or [], folder, split.probes, table)
        for name, features in extractors.items():
            run = run_trials(features, split, progress, printable(name))
            results.append(Result(name, features, configs[name].decision.false_match_rate, run))
            unusable = [f"{photo.path} has no usable face to enrol." for photo in run.unusable]
            for warning in features.recogniser.warnings + unusable:
                logging.getLogger(__name__).warning(printable(f"{name}: {warning}"))

    report = Report(folder, split, chosen, at or (0.1, 0.01), results, errors)
    if as_json:
        print(json.dumps(report.payload()), flush=True)
    else:
        _print(report)
    if html:
        from edged.evaluation.page import page

        write_file(html, page(report).encode())
    raise typer.Exit(int(bool(errors)))


def register(app: typer.Typer) -> None:
    app.command("eval")(evaluate)
