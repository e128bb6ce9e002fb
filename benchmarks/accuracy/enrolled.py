"""How many of the enrolled get their name, and how often the right person comes first."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from benchmarks import datasets as data
from benchmarks.accuracy import cases
from benchmarks.accuracy.cases import Case
from benchmarks.accuracy.profiles import NEURAL, Profile
from benchmarks.markdown import table
from benchmarks.openset import measure
from edged.evaluation.features import Features
from edged.evaluation.figures import Rate
from edged.parallel import parallel_map

SMALL_SETS = ("pointing", "yale", "nuaa")


def _named(features: Features, galleries: Iterable[Case]) -> tuple[Rate, int]:
    results = [measure(features, case.enrolled, case.trials)[:2] for case in galleries if case.trials]
    right = Rate(sum(rate.hits for rate, _ in results), sum(rate.total for rate, _ in results))
    return right, sum(wrong for _, wrong in results)


def named_table(profile: Profile) -> str:
    lines = {
        "ORL, visits of three other photos": [*cases.orl().in_fives()],
        "Pointing within 15°, visits in the second series": [*cases.pointing().in_fives()],
        "NUAA, later in the same sitting": [c for n in (1, 2) for c in cases.nuaa_later(n).in_fives()],
        "London, a smile from one neutral photo, 51 enrolled": [
            cases.london("", "neutral_front", "smiling_front")
        ],
        "**NUAA, on another day**, six enrolled": [cases.nuaa_another_day(n) for n in (1, 2)],
    }
    rows = []
    for title, galleries in lines.items():
        source = galleries[0].source
        right, wrong = _named(profile.features(source), galleries)
        even = _named(profile.features(source), map(Case.even, galleries))[0] if source in SMALL_SETS else ""
        shipped, also_wrong = _named(profile.features(None), galleries)
        rows.append([title, right, even, shipped, wrong + also_wrong])
    return table(["Test", "Named", "Even people only", "As shipped", "Another's name"], rows)


def first(features: Features, case: Case) -> list[bool]:
    """For each photo, whether its own person is the best candidate."""
    index = features.index(case.enrolled)

    def is_first(trial: Sequence[data.Sample]) -> bool:
        face = features.probe(trial[0])
        best = features.recogniser.identify(face, index).candidates[:1] if face else ()
        return [candidate.identity.id for candidate in best] == [trial[0].person]

    return list(parallel_map(is_first, case.trials))


def _rate(hits: Sequence[bool]) -> Rate:
    return Rate(sum(hits), len(hits))


def rank_table(profile: Profile) -> str:
    turned = cases.london("45°", "neutral_front", "3quarter")
    light = cases.yale("side and centre light", "noglasses", "light")
    lines = [turned, cases.pointing_turned(30), cases.pointing_turned(45), light]
    if profile is NEURAL:
        in_profile = cases.london("in profile", "neutral_front", "profile")
        lines = [turned, in_profile, cases.pointing_turned(0, 15, 30, 45, 60)]
    parts = [
        part for size in range(1, len(profile.matchers)) for part in combinations(profile.matchers, size)
    ]
    rows = []
    for case in lines:
        features = profile.features(case.source)
        even = _rate(first(features, case.even())) if case.source in SMALL_SETS else ""
        alone = (_rate(first(profile.features(case.source, only=part), case)) for part in parts)
        rows.append([case.title, _rate(first(features, case)), even, *(f"{r.share:.0%}" for r in alone)])
    return table(["Test", "Rank-1", "Even people only", *(" + ".join(part) for part in parts)], rows)


def ablation_table(profile: Profile) -> str:
    """What each matcher adds at the default threshold."""
    galleries = {
        "ORL, photos": [*cases.orl(looks=1).in_fives()],
        "Pointing within 15°, photos": [*cases.pointing(looks=1).in_fives()],
        "Yale A, light": [*cases.yale("", "noglasses|happy|sad", "light").in_fives()],
        "NUAA, another day": [cases.nuaa_another_day(n) for n in (1, 2)],
    }
    chains = [(matcher,) for matcher in profile.matchers] + [profile.matchers]
    rows = [
        [
            title,
            *(f"{_named(profile.features(own[0].source, only=chain), own)[0].share:.0%}" for chain in chains),
        ]
        for title, own in galleries.items()
    ]
    return table(["Named", *(" + ".join(chain) for chain in chains)], rows)


def shortlist_sentence(profile: Profile) -> str:
    """London's test half, ORL and LFW together make 300 people."""
    london, orl = cases.london("", "neutral_front", "smiling_(front|left_3)"), cases.orl(1, 1)
    lfw = cases.lfw(300 - len(london.enrolled) - len(orl.enrolled))
    known = [trial for trial in lfw.trials if trial[0].person in lfw.enrolled][:100]
    case = replace(
        london,
        enrolled=london.enrolled | orl.enrolled | lfw.enrolled,
        trials=london.trials + orl.trials + known,
    )
    full, listed = (np.array(first(profile.features(None, shortlists), case)) for shortlists in (False, True))
    return (
        f"Among {len(case.enrolled)} people of London, ORL and LFW, the right person comes first for "
        f"{full.sum()} of {len(full)} photos with no shortlist and for {listed.sum()} with the default ones: "
        f"**{listed.sum() / full.sum():.1%}** as often."
    )
