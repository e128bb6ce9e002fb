"""Single photos and gallery sizes, where tracking cannot help."""

import tracemalloc
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2

from benchmarks import datasets as data
from benchmarks.accuracy import cases
from benchmarks.accuracy.cases import Case
from benchmarks.accuracy.profiles import CLASSIC, NEURAL, Profile
from benchmarks.markdown import table
from benchmarks.speed import peers
from edged.api import Face, Identity, Pixels, load_photo
from edged.evaluation.capacity import timed
from edged.evaluation.player import Player
from edged.evaluation.samples import spread
from edged.recognition import Index, Subject
from edged.visits.evidence import Evidence

PROBES = 30
PAPER_CROP_PX = 400


def _photos(case: Case) -> tuple[dict[str, list[Pixels]], list[tuple[str, Pixels]]]:
    enrolled = {name: [load_photo(sample.path) for sample in own] for name, own in case.enrolled.items()}
    known = [trial[0] for trial in case.trials if trial[0].person in enrolled]
    return enrolled, [(sample.person, load_photo(sample.path)) for sample in spread(known, PROBES)]


def _outcome(peer: peers.Peer, probes: Sequence[tuple[str, Pixels]]) -> str:
    given = [(person, name) for person, bgr in probes for name in peer(bgr) if name]
    right = sum(person == name for person, name in given)
    return f"{right} of {len(probes)}; {len(given) - right} wrong"


def _one_photo_row(title: str, case: Case) -> list[object]:
    enrolled, probes = _photos(case)
    player = Player(NEURAL.config()).enrol(enrolled)

    def ours(bgr: Pixels) -> list[str | None]:
        verdicts = (
            player.recogniser.identify(face, player.index) for face in player.recogniser.find_faces(bgr)
        )
        return [verdict.person and verdict.person.name for verdict in verdicts]

    both = ours, peers.opencv_loop(enrolled)
    own, stock = (timed(lambda peer=peer: [peer(bgr) for _, bgr in probes], len(probes)) for peer in both)
    ratio = f"**{stock.median_ms / own.median_ms:.1f}**"
    return [title, own, _outcome(ours, probes), stock, _outcome(both[1], probes), ratio]


def one_photo() -> str:
    rows = [
        _one_photo_row("NUAA, 640x480", cases.nuaa_another_day(1).even()),
        _one_photo_row("London, 600x600", cases.london("", "neutral_front", "smiling_(front|left_3)")),
        _one_photo_row("LFW, 250x250", cases.lfw(200)),
    ]
    return table(["", "edged `neural`", "Named", "OpenCV", "Named", "Times as fast"], rows)


def two_hundred() -> str:
    """London's test half and 149 of LFW. The peer is timed against a tenth of them: its cost is linear."""
    enrolled, probes = _photos(cases.london("", "neutral_front", "smiling_front"))
    others = {sample.person: [load_photo(sample.path)] for sample in spread(data.lfw(odd=False), 149)}
    player = Player(CLASSIC.config()).enrol(enrolled | others)
    recogniser = player.recogniser
    faces = [(person, recogniser.find_faces(bgr)[0]) for person, bgr in probes]
    ours = timed(lambda: [recogniser.identify(replace(face), player.index) for _, face in faces], len(faces))
    first = sum(
        recogniser.identify(f, player.index).candidates[0].identity.id == person for person, f in faces
    )
    rows = [["edged `classic`", ours, f"{first} of {len(faces)}", ""]]
    names = [person for person, _ in faces[:20]]
    for side in (128, PAPER_CROP_PX):

        def crop(face: Face, side: int = side) -> Pixels:
            return cv2.resize(cv2.cvtColor(face.box.cut(face.bgr), cv2.COLOR_BGR2GRAY), (side, side))

        best = peers.affine_feature([crop(recogniser.find_faces(enrolled[name][0])[0]) for name in names])
        alone = peers.affine_feature([crop(faces[0][1])])
        few = [crop(face) for _, face in faces[:2]]
        one, twenty = (
            timed(lambda p=p, few=few: [p(c) for c in few], 2, 1, lambda: None) for p in (alone, best)
        )
        total_ms = one.median_ms + (twenty.median_ms - one.median_ms) * 199 / 19
        ratio = f"**{total_ms / ours.median_ms:.0f}**"
        rows.append([f"`AffineFeature`, {side} px crops", f"{total_ms:,.0f} ms", "", ratio])
    return table(["", "One face", "Right person first", "Times as slow"], rows)


def _growth(profile: Profile, sizes: Sequence[int]) -> Iterator[list[object]]:
    enrolled, probes = _photos(cases.lfw(10))
    player = Player(profile.config()).enrol(enrolled)
    recogniser, ten = player.recogniser, player.index
    faces = [recogniser.find_faces(bgr)[0] for _, bgr in probes[:10]]
    describing = timed(lambda: [recogniser.probes(replace(face)) for face in faces], len(faces))

    def with_one_more(index: Index) -> Index:
        people = [*index.people, Subject(Identity("new", "new"), ("new",))]
        return recogniser.index(people, lambda stage, _: [recogniser.template(stage, faces[0])], index)

    for size in sizes:
        tracemalloc.start()
        player.index = ten
        index = player.crowded(size, list(enrolled)).index
        megabytes = tracemalloc.get_traced_memory()[0] / 2**20
        tracemalloc.stop()
        search = timed(lambda index=index: [recogniser.identify(face, index) for face in faces], len(faces))
        visit = Evidence(recogniser)
        pooled = timed(
            lambda index=index, visit=visit: [visit.identify(faces[0], index) for _ in range(10)], 10
        )
        adding = timed(lambda index=index: with_one_more(index))
        yield [f"`{profile.name}`, {size:,}", describing, search, pooled, f"{megabytes:.1f} MB", adding]


def galleries() -> str:
    rows = [*_growth(NEURAL, (10, 1000, 10_000)), *_growth(CLASSIC, (10, 200, 2000))]
    deciding = ["Deciding on a picture", "On a visit's later look"]
    return table(["People", "Describing a face", *deciding, "Index, beyond 10 people", "Adding one"], rows)
