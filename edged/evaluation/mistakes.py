"""The worst mistakes of a run, each with the photos that show it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from edged.api import Verdict
from edged.evaluation.figures import strangers, top_score
from edged.evaluation.samples import Sample
from edged.evaluation.trials import Run, Trial

SHOWN = 6


class Mistake(NamedTuple):
    photos: list[tuple[str, Sample]]
    """Each with its role."""
    caption: str


def _outcome(verdict: Verdict) -> str:
    if verdict.score is None:
        return f"Not named: {verdict.reason}."
    outcome = f"Not named: {verdict.reason}." if verdict.reason else "Named."
    needed = "" if verdict.threshold is None else f", threshold {verdict.threshold:.1f}"
    return f"{outcome} Score {verdict.score:.2f}{needed}."


def _varied(trials: Iterable[Trial]) -> Iterator[Trial]:
    """The first few, from as many people as possible."""
    earlier: dict[str, int] = {}

    def repeats(trial: Trial) -> int:
        earlier[trial.probe.person] = earlier.get(trial.probe.person, -1) + 1
        return earlier[trial.probe.person]

    return islice(sorted(trials, key=repeats), SHOWN)


def worst_mistakes(run: Run, enrolled: Mapping[str, Sequence[Sample]]) -> dict[str, list[Mistake]]:
    def show(trial: Trial, verdict: Verdict | None, own: bool) -> Mistake:
        photos = [("tested", trial.probe)]
        if verdict is None:
            return Mistake(photos, "")
        if verdict.candidates and trial.probe.person != (best := verdict.candidates[0].identity.id):
            photos.append(("best match", enrolled[best][0]))
        if own:
            photos.append(
                (f"rank {trial.rank}" if trial.rank else "no score", enrolled[trial.probe.person][0])
            )
        return Mistake(photos, _outcome(verdict))

    seen = [trial for trial in run.trials if trial.known and trial.verdict]
    close = sorted(strangers(run.trials), key=lambda trial: -top_score(trial.as_stranger))
    wrong = sorted((trial for trial in seen if trial.rank != 1), key=lambda trial: -top_score(trial.verdict))
    unnamed = [
        t for t in seen if t.rank == 1 and t.verdict and t.verdict.reason not in (None, "uncalibrated")
    ]
    unnamed.sort(key=lambda trial: top_score(trial.verdict))
    undetected = (trial for trial in run.trials if trial.verdict is None)
    return {
        "Strangers who scored highest": [show(t, t.as_stranger, own=False) for t in _varied(close)],
        "Someone else ranked first": [show(t, t.verdict, own=True) for t in _varied(wrong)],
        "Ranked first, but not named": [show(t, t.verdict, own=True) for t in _varied(unnamed)],
        "No face found": [show(t, None, own=False) for t in _varied(undetected)],
        "Could not be enrolled": [Mistake([("enrolled", photo)], "") for photo in run.unusable[:SHOWN]],
    }
