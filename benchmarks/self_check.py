"""Whether the self-check tells wrong calibrations from right ones: `python -m benchmarks.self_check`."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks import datasets as data
from benchmarks.accuracy import cases
from benchmarks.accuracy.cases import Case
from benchmarks.accuracy.profiles import NEURAL
from benchmarks.markdown import DOCS, regenerate, table
from edged.api import Face
from edged.calibration.store import Calibration, Fit
from edged.evaluation.figures import Rate
from edged.evaluation.samples import Sample, by_person
from edged.services.self_check.estimate import Estimate, Trial
from edged.services.self_check.trials import VISITS_EACH, digest, trial

FEATURES = NEURAL.features(None)
_probes: dict[Sample, Face | None] = {}


def _faces(samples: Sequence[Sample]) -> list[tuple[str, Face]]:
    for sample in set(samples) - _probes.keys():
        _probes[sample] = FEATURES.probe(sample)
    return [(sample.person, face) for sample in samples if (face := _probes[sample])]


def too_lenient(calibration: Calibration, factor: float) -> Calibration:
    """The calibration of a site where strangers' raw scores spread `factor` times as far as it expects."""

    def narrowed(fit: Fit) -> Fit:
        median = float(fit.curve.raw_at(np.array(0.3)))
        return fit.model_copy(update={"knots": tuple(median + (k - median) / factor for k in fit.knots)})

    return Calibration(fits={key: narrowed(fit) for key, fit in calibration.fits.items()})


def _row(title: str, case: Case, outsiders: Sequence[Sample], leniency: float = 1) -> list[object]:
    config = NEURAL.config()
    features = data.features_of(config, too_lenient(Calibration.shipped(config.matcher.values()), leniency))
    recogniser, index = features.recogniser, features.index(case.enrolled)

    def named(face: Face) -> str | None:
        person = recogniser.identify(face, index).person
        return person and person.id

    came = [looks[0] for looks in case.trials if looks[0].person in case.enrolled]
    visits = _faces(came)
    strangers = _faces([sample for sample in outsiders if sample.person not in case.enrolled])
    photos = [(person, face) for person, own in case.enrolled.items() for _, face in _faces(own[:1])]
    trials: dict[str, list[Trial]] = {}
    for person, face in [*((named(face), face) for _, face in visits), *photos]:
        if person and (result := trial(recogniser, recogniser.probes(face), index, person)):
            trials[digest(person)] = [*trials.get(digest(person), [])[-VISITS_EACH:], result]
    estimate = Estimate(trials)
    low, high = estimate.interval(0)

    def truth() -> tuple[object, Rate]:
        """The strangers who are named, and the visits that are missed."""
        names = ((person, named(face)) for person, face in strangers)
        wrong = sum(
            bool(name) and frozenset((person, name)) not in data.SAME_PERSON for person, name in names
        )
        right = sum((named(face) or "").removesuffix(" again") == person for person, face in visits)
        share = f"{wrong / len(strangers):.2%} ({wrong}/{len(strangers)})" if strangers else ""
        return share, Rate(len(came) - right, len(came))

    before = truth()
    recogniser.tightening = estimate.tightening(config.decision.false_match_rate, 0)
    after = truth() if recogniser.tightening else ("", "")
    shown = f"{estimate.rate(0):.2%} ({low:.2%} to {high:.1%})"
    pairs = f"{len(estimate.look_alikes)} ({len(estimate.doubles)})"
    return [title, shown, pairs, f"{recogniser.tightening:g}", before[0], after[0], before[1], after[1]]


def _with_doubles(case: Case, count: int) -> Case:
    """Some people are enrolled again, from another photo and under another name."""
    others = by_person(looks[0] for looks in case.trials if looks[0].person in case.enrolled)
    again = {f"{person} again": others[person][:1] for person in list(others)[:count]}
    used = {own[0] for own in again.values()}
    return replace(case, enrolled=case.enrolled | again, trials=[t for t in case.trials if t[0] not in used])


def sites_table() -> str:
    lfw, caltech = data.lfw(odd=False), by_person(data.caltech())
    later = cases.visits([photo for own in caltech.values() for photo in own[1:]])
    rows = [_row(f"LFW, {people:,} people", cases.lfw(people), lfw) for people in (30, 150, 420, 1000)]
    rows += [
        _row("London, 102 people", cases.london_group(None), []),
        _row("Caltech, 26 people", Case("", None, {p: own[:1] for p, own in caltech.items()}, later), []),
    ]
    for count in (1, 5, 30):
        rows.append(_row(f"LFW, 150, with {count} enrolled twice", _with_doubles(cases.lfw(150), count), lfw))
    for people in (30, 150, 420):
        for leniency in (1.25, 1.5, 2):
            rows.append(_row(f"LFW, {people}, wrong by {leniency:g}", cases.lfw(people), lfw, leniency))
    header = ["Site", "Estimate", "Look-alike pairs (doubles)", "Raised by"]
    return table([*header, "Outsiders named", "Afterwards", "Missed", "Afterwards"], rows)


def cost_sentence() -> str:
    """LFW's templates are repeated to make up the number."""
    photos = [own[0] for own in cases.lfw(1000).enrolled.values()]
    recogniser, [stage] = FEATURES.recogniser, FEATURES.recogniser.stages
    templates = [FEATURES.template(stage, photo) for photo in photos]
    index = recogniser.index_of({str(n): [n % 1000] for n in range(10_000)}, lambda _, n: templates[n])
    faces, spent_s = [face for photo in photos[:50] if (face := FEATURES.face(photo))], []
    for face in faces:
        began_s = time.process_time()
        trial(recogniser, recogniser.probes(replace(face)), index, "0")
        spent_s.append(time.process_time() - began_s)
    full = {person.identity.id: [Trial("")] * (VISITS_EACH + 1) for person in index.people}
    began_s = time.process_time()
    Estimate(full).tightening(0.001, 0)
    return (
        f"Among 10,000 people, trying a photo takes {1000 * np.median(spent_s):.0f} ms of CPU time "
        f"on the machine that made this page,\n"
        f"and the estimate {1000 * (time.process_time() - began_s):.0f} ms."
    )


if __name__ == "__main__":
    regenerate(DOCS / "self-check.md", {"sites": sites_table, "cost": cost_sentence})
