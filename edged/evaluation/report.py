"""The results of `edged eval`, as tables and as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from edged.evaluation.features import Features
from edged.evaluation.figures import RateWithInterval, cmc, figures, misses, threshold_at_fpir
from edged.evaluation.labels import Labels, natural
from edged.evaluation.samples import Sample
from edged.evaluation.trials import Run, Split, Trial

TITLES = {
    "rank_1": "Ranked first",
    "rank_5": "Ranked in the top five",
    "named": "Named",
    "misnamed": "Given another's name",
    "strangers_named": "Strangers named",
    "undetected": "No face found",
    "refused": "Refused for quality",
}
AT_THRESHOLD = ("named", "misnamed", "strangers_named")
BY_LABEL = ("rank_1", "named", "strangers_named", "undetected")
NOTES = (
    "Each photo to test is judged with its person enrolled, and again as a stranger with them left out. "
    "A photo with no face found is a miss. Brackets hold 95% confidence intervals."
)


class Result(NamedTuple):
    name: str
    features: Features
    false_match_rate: float
    run: Run

    @property
    def calibrated(self) -> bool:
        return self.features.recogniser.fusion.can_name


class Cell(NamedTuple):
    value: str
    detail: str = ""

    @classmethod
    def of(cls, figure: RateWithInterval) -> "Cell":
        (hits, total), (low, high) = figure.rate, figure.interval
        if not total:
            return cls("-")
        interval = f" [{100 * low:.1f}, {100 * high:.1f}]" if figure.people > 1 else ""
        return cls(f"{figure.rate.share:.1%}", f"{hits}/{total}{interval}")


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]


def _cell(result: Result, found: Mapping[str, RateWithInterval], key: str) -> Cell:
    return Cell("-", "uncalibrated") if key in AT_THRESHOLD and not result.calibrated else Cell.of(found[key])


def _misses_cell(trials: Sequence[Trial], share: float) -> Cell:
    bar = threshold_at_fpir(trials, share)
    return Cell("-", f"needs {1 / share:,.0f} photos") if bar is None else Cell.of(misses(trials, bar))


@dataclass(frozen=True, slots=True)
class Report:
    folder: Path
    split: Split
    labels: Mapping[str, Labels]
    shares: Sequence[float]
    """Of strangers named, at which to count misses."""
    results: Sequence[Result]
    errors: Sequence[str]

    @property
    def summary(self) -> str:
        enrolled, probes = self.split
        return (
            f"{len(enrolled)} people enrolled from {sum(map(len, enrolled.values()))} photos; "
            f"{len(probes)} photos of {len({probe.person for probe in probes})} people tested."
        )

    def file(self, sample: Sample) -> str:
        return sample.path.relative_to(self.folder).as_posix()

    def groups(self, label: str, result: Result) -> dict[str, list[Trial]]:
        groups = defaultdict(list)
        for trial in result.run.trials:
            groups[self.labels[label][trial.probe]].append(trial)
        return {value: groups[value] for value in sorted(groups, key=natural)}

    def tables(self) -> Iterator[Table]:
        yield self._overall()
        names = [result.name for result in self.results]
        for label in self.labels:
            found = [
                {value: figures(trials) for value, trials in self.groups(label, result).items()}
                for result in self.results
            ]
            pairs = list(zip(self.results, found, strict=True))
            if len(pairs) == 1:
                rows = [
                    (v, [_cell(self.results[0], f, key) for key in BY_LABEL]) for v, f in found[0].items()
                ]
                yield Table(f"By {label}", [TITLES[key] for key in BY_LABEL], rows)
                continue
            for key in BY_LABEL[:3]:
                rows = [
                    (value, [_cell(result, own[value], key) for result, own in pairs]) for value in found[0]
                ]
                yield Table(f"{TITLES[key]}, by {label}", names, rows)

    def _overall(self) -> Table:
        found = [(result, figures(result.run.trials)) for result in self.results]
        rows = [(title, [_cell(result, own, key) for result, own in found]) for key, title in TITLES.items()]
        rows[5:5] = [
            (
                f"Missed at {100 * share:g}% of strangers named",
                [_misses_cell(result.run.trials, share) for result in self.results],
            )
            for share in self.shares
        ]
        timings = [result.run.timing for result in self.results]
        for number, step in enumerate(
            ("find faces in a photo", "describe a face", "compare it with everyone")
        ):
            rows.append((f"CPU time to {step}", [Cell(f"{t[number]:.1f} ms" if t else "-") for t in timings]))
        return Table("Overall", [result.name for result in self.results], rows)

    def payload(self) -> dict[str, Any]:
        return {
            "schema": 1,
            "folder": str(self.folder),
            "people": len(self.split.enrolled),
            "enrolled": [self.file(photo) for own in self.split.enrolled.values() for photo in own],
            "errors": list(self.errors),
            "configs": [self._config_payload(result) for result in self.results],
        }

    def _config_payload(self, result: Result) -> dict[str, Any]:
        trials, unusable, timing = result.run
        bars = {share: threshold_at_fpir(trials, share) for share in self.shares}

        def rates(some: Sequence[Trial]) -> dict[str, Any]:
            missed = {
                f"{share:g}": None if bar is None else misses(some, bar).payload()
                for share, bar in bars.items()
            }
            return {key: figure.payload() for key, figure in figures(some).items()} | {"missed_at": missed}

        return {
            "name": result.name,
            "matchers": [stage.name for stage in result.features.recogniser.stages],
            "calibrated": result.calibrated,
            "false_match_rate": result.false_match_rate,
            **rates(trials),
            "cmc": cmc(trials, len(self.split.enrolled)).round(6).tolist(),
            "cpu": timing and {step: round(ms, 2) for step, ms in timing._asdict().items()},
            "unusable": [self.file(photo) for photo in unusable],
            "by": {
                label: {value: rates(some) for value, some in self.groups(label, result).items()}
                for label in self.labels
            },
            "photos": [
                {
                    "file": self.file(trial.probe),
                    "rank": trial.rank,
                    "verdict": trial.verdict and trial.verdict.payload(),
                    "as_stranger": trial.as_stranger and trial.as_stranger.payload(),
                }
                for trial in trials
            ],
        }
