"""Tables 1 to 6 of Rajasekhar et al., on Yale A."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from benchmarks import datasets as data
from benchmarks.accuracy.profiles import CLASSIC
from benchmarks.markdown import table
from benchmarks.papers import published
from benchmarks.papers.draws import PEOPLE, Tally, best_bar, draws, name, tally
from benchmarks.papers.replay import Replay
from edged.api import Verdict
from edged.calibration.store import Calibration
from edged.evaluation.features import Features
from edged.evaluation.samples import Sample, by_person, spread

DRAWS = 1000
VOTE, BAYES, CHAIN = "SIFT vote", "Bayesian", "Default chain"
FROM_ORL = "threshold from ORL"
PUBLISHED_ACCURACY = {f"{VOTE}, no threshold": "40%", f"{BAYES}, {FROM_ORL}": "90%"}


def features_for(method: str) -> Features:
    if method == CHAIN:
        return CLASSIC.features("yale")
    matcher = {VOTE: "vote:paper", BAYES: "bayes:paper"}[method]
    return data.features_of(data.config_of("haar", [matcher]), Calibration())


def _spread_of(counts: list[int]) -> str:
    return f"{np.median(counts):.0f} ({min(counts)} to {max(counts)})"


def keypoint_table() -> str:
    rows = [[f"Subject {number}"] for number in (1, 2, 3, 4)]
    for method, counts in zip((VOTE, BAYES), published.KEYPOINTS.values(), strict=True):
        features = features_for(method)
        for row, theirs, photos in zip(rows, counts, by_person(data.yale()).values(), strict=False):
            templates = (features.template(features.recogniser.stages[0], photo) for photo in photos)
            row += [_spread_of(theirs), _spread_of([len(t["descriptors"]) if t else 0 for t in templates])]
    return table(["Keypoints in a photo", "SIFT: paper", "SIFT: ours", "ASIFT: paper", "ASIFT: ours"], rows)


def _verdict(replay: Replay, enrolled: Sequence[Sample], probe: Sample, hold_out: bool) -> Verdict | None:
    return replay.verdicts((photo for photo in enrolled if not (hold_out and photo == probe)), [probe])[0]


def closed_table(replays: Mapping[str, Replay]) -> str:
    people = list(by_person(data.yale()).values())
    enrolled = [photo for photos in people[:PEOPLE] for photo in photos]

    def right(replay: Replay, hold_out: bool) -> str:
        counts = [
            sum(
                name(_verdict(replay, enrolled, probe, hold_out), -np.inf) == probe.person for probe in photos
            )
            for photos in people[:4]
        ]
        return ", ".join(map(str, counts))

    rows = [
        [title, "" if title == CHAIN else "10, 10, 10, 10", right(replay, False), right(replay, True)]
        for title, replay in replays.items()
    ]
    return table(["Right of 10, subjects 1 to 4", "Paper", "Ours, enrolled", "Ours, held out"], rows)


def orl_bar(method: str) -> float:
    """From other people and another camera: ORL's 20 fitting people, half of them enrolled."""
    people = [photos for person, photos in by_person(data.orl()).items() if person in data.ORL_FITTING]
    enrolled = [photo for photos in people[:PEOPLE] for photo in photos]
    probes = [photo for photos in people for photo in spread(photos, 3)]
    return best_bar(Replay(features_for(method), probes, enrolled), enrolled, probes)


def _rates(found: Tally, among: Sequence[Sample]) -> list[str]:
    accuracy, *parts = found.rates(by_person(among))
    return [f"**{accuracy:.1%}**", *(f"{part:.1%}" for part in parts)]


def open_table(replays: Mapping[str, Replay], bars: Mapping[str, float], hold_out: bool) -> str:
    photos = data.yale()
    these, rows = list(draws(photos, DRAWS, hold_out)), []
    others = {VOTE: {"no threshold": -np.inf}, CHAIN: {"default threshold": None}}
    for method, replay in replays.items():
        rules = {**others.get(method, {}), FROM_ORL: bars[method]}
        for rule, found in zip(rules, tally(replay, these, list(rules.values())), strict=True):
            title = f"{method}, {rule}"
            usual = np.quantile(found.right.mean(axis=1), (0.05, 0.95), method="nearest")
            if hold_out:
                beside = _rates(found, data.parity(photos, odd=False))[0].strip("*")
            else:
                beside = PUBLISHED_ACCURACY.get(title, "")
            rows.append([title, *_rates(found, photos), "{:.0%} to {:.0%}".format(*usual), beside])
    first, last = ("held out", "Even-numbered people") if hold_out else ("enrolled", "Paper")
    columns = ["Accuracy", "Known named", "Another's name", "Strangers named", "9 draws in 10"]
    return table([f"Known probes {first}", *columns, last], rows)


def missed(replay: Replay) -> str:
    """Which kinds of photo get no name when each in turn is held out, with everyone enrolled."""
    photos = data.yale()
    unnamed = (photo for photo in photos if name(_verdict(replay, photos, photo, True), None) != photo.person)
    kinds = Counter(photo.path.suffix[1:].replace("gif", "centerlight") for photo in unnamed)
    return ", ".join(f"{count} `{kind}`" for kind, count in kinds.most_common()) or "none"


def section() -> str:
    photos, vote = data.yale(), features_for(VOTE)
    found = sum(vote.face(photo) is not None for photo in photos)
    replays = {method: Replay(features_for(method), photos, photos) for method in (VOTE, BAYES, CHAIN)}
    bars = {method: orl_bar(method) for method in replays}
    return f"""\
## The second paper: Bayesian iterative matching

Rajasekhar, Jayachandra Prasad and Soundararajan, on Yale A. "SIFT vote" is the matcher `vote`, and "Bayesian"
is `bayes` with `preset = "paper"`. Like the paper we use 10 of each person's 11 photos. It does not say
which; we leave out `normal`, which mostly duplicates another file. Haar finds a face in
{found} of the {len(photos)}.

### Keypoints (Tables 1 to 4)

The median and range of each person's ten photos, since the paper does not say which photo each pose is.

{keypoint_table()}

ASIFT finds several times as many keypoints as SIFT, as the paper says. The counts depend on the crop's size
and the number of views, and the paper gives neither: we use 160 px for SIFT, and 15 views at 128 px for
ASIFT. The paper credits its accuracy to the higher count. We do not see that: below, the vote does better.

### Closed set (Table 5)

Subjects 1 to 10 are enrolled. The paper tests with photos that are themselves enrolled, which any matcher
gets right. The last column takes each probe out of the gallery first.

{closed_table(replays)}

### Open set (Table 6)

The paper makes one draw: 100 photos of 10 people enrolled, 4 of those photos as known probes, and 6 unknown
ones. We make {DRAWS:,} seeded draws, and take the unknown probes from the other five people. The draws reuse
the same 15 people, so they are not {DRAWS:,} independent tests.

The paper gives no threshold, and none of ours has seen Yale. "From ORL" is the one with the best accuracy on
the same test with ORL's 20 fitting people and held-out probes. "Default" is `false_match_rate = 0.001` under
a calibration that leaves Yale out.

{open_table(replays, bars, hold_out=False)}

Both published figures appear, but neither says much. SIFT's 40% is what any matcher without a threshold
scores: it names all six strangers. Given one, it does better than the Bayesian matcher. And a probe that is
itself enrolled is trivial to accept, so a higher threshold would lift the Bayesian matcher too. Holding the
known probes out is the real test:

{open_table(replays, bars, hold_out=True)}

The default chain was tuned with Yale's odd-numbered people in view, so the last column counts only the
others' probes. With all 15 people enrolled and each photo held out in turn, the photos that it does not name
at the default threshold are: {missed(replays[CHAIN])}."""
