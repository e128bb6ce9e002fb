"""How many strangers get a name."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks import datasets as data
from benchmarks.accuracy import cases
from benchmarks.accuracy.cases import Case
from benchmarks.accuracy.profiles import NEURAL, Profile
from benchmarks.markdown import table
from benchmarks.openset import measure
from edged.evaluation.samples import by_person

GROUPS = ("black", "east_asian", "west_asian", "white")
EXPRESSIONS = "happy|sad|sleepy|surprised|wink"


def _in_visits(case: Case) -> Case:
    return replace(case, title=f"{case.title}; visits of {len(case.trials[0])} looks")


def stranger_cases(profile: Profile) -> Iterator[Case]:
    front = cases.london("fronts, 1 enrolled", "neutral_front", "smiling_front")
    yale = cases.yale("3 enrolled", "glasses|center", EXPRESSIONS)
    lfw = cases.lfw(420) if profile is NEURAL else cases.lfw(60, 600)
    plain = [cases.orl(3, 1), cases.pointing(3, 1), front, yale, cases.nuaa_later(1, 3, 1), lfw]
    others = {
        "orl": [cases.orl(1, 1), cases.orl(9, 1), _in_visits(cases.orl())],
        "pointing": [cases.pointing(1, 1), cases.pointing(9, 1), _in_visits(cases.pointing())],
        "london": [
            cases.london("9 enrolled", "^(?!smiling_front)", "smiling_front"),
            cases.london("45° against 45°", "neutral_right_3", "smiling_right_3"),
            cases.london("profile against profile", "neutral_left_profile", "smiling_left_profile"),
            _in_visits(cases.london("3 enrolled", "neutral_(front|.*3q)", "smiling_(front|.*3q)", 3)),
            *(
                cases.london(
                    f"{group.replace('_', ' ')} people only", "neutral_front", "smiling", group=group
                )
                for group in GROUPS
            ),
            *(cases.london_group(group) for group in GROUPS if profile is not NEURAL),
        ],
        "yale": [
            cases.yale("1 enrolled", "noglasses", EXPRESSIONS),
            cases.yale("9 enrolled", "^(?!.wink)", "wink|light"),
            cases.yale("left light on both sides", "leftlight", "leftlight"),
            cases.yale("right light on both sides", "rightlight", "rightlight"),
            _in_visits(cases.yale("3 enrolled", "light", EXPRESSIONS, 5)),
        ],
        "nuaa": [
            cases.nuaa_later(2, 1, 1),
            cases.nuaa_later(2, 9, 1),
            _in_visits(cases.nuaa_later(1, most_each=4)),
            Case(
                "NUAA, a stranger who stays for 55 looks",
                "nuaa",
                cases.photos_each(data.nuaa(1), 3),
                cases.visits(data.nuaa(1), 55, 1),
            ),
        ],
        "lfw": [
            Case(
                "LFW, 2 to 4 enrolled",
                "lfw",
                dict(list(by_person(data.repeated(data.lfw(odd=False))).items())[:51]),
                cases.lfw(0, 300).trials,
            )
        ],
    }
    for case in plain:
        smaller = cases.lfw(60, 200) if case is lfw else case
        yield from (case, *others[case.source], smaller.degraded("noisy"), smaller.degraded("blurred"))


def section(profile: Profile) -> str:
    rows = []
    for case in stranger_cases(profile):
        found = measure(profile.features(case.source), case.enrolled, case.trials)
        shares = [f"{rate.share:.2%}" for rate in (found.by_person, found.among_ten)]
        rows.append([case.title, found.by_person.total, "{} of {}".format(*found.strangers), *shares])
    return table(["Set", "Strangers", "Trials named", "By person", "Among ten"], rows)
