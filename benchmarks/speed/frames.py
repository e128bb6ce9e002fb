"""CPU for each frame of a camera, decoding included."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice

from benchmarks import datasets as data
from benchmarks.accuracy.profiles import CLASSIC, NEURAL, Profile
from benchmarks.markdown import table
from benchmarks.speed import peers, scenes
from benchmarks.speed.scenes import Scene
from edged.api import load_photo
from edged.evaluation.capacity import Timing, cost, timed
from edged.evaluation.player import Player, video
from edged.evaluation.samples import spread

PEER_FRAMES = 60
"""A peer keeps no state, so it is timed on this many frames, evenly spaced."""
CAREFUL = 4
"""A careful user gives a peer every fourth frame: three a second."""
GALLERY = 200

Names = Iterable[tuple[int, str | None]]
"""Frame numbers, and a name given there."""


@cache
def _others() -> dict[str, list[object]]:
    return {sample.person: [load_photo(sample.path)] for sample in spread(data.lfw(odd=False), GALLERY)}


def _player(profile: Profile, scene: Scene) -> Player:
    others = islice(_others().items(), GALLERY - len(scene.enrolled))
    return Player(profile.config()).enrol({**scene.enrolled, **dict(others)})


def _outcome(scene: Scene, names: Names) -> str:
    given = [(frame, name) for frame, name in names if name]
    right = [[v for v in scene.present[frame] if v.partition("/")[0] == name] for frame, name in given]
    named = {visit for visits in right for visit in visits}
    return f"{len(named)} of {len(set().union(*scene.present))}; {right.count([])} wrong"


def _ours(player: Player, scene: Scene) -> Names:
    """Every name that a frame's picture would be labelled with."""
    player.play(video(scene.path))
    return [
        (step.frame.index, look.verdict.person.name)
        for step in player.steps
        for look in step.looks
        if look.verdict.person
    ]


def _sampled(scene: Scene, count: int) -> dict[int, object]:
    numbers = set(spread([frame.index for frame in video(scene.path)], count))
    return {frame.index: frame.bgr for frame in video(scene.path) if frame.index in numbers}


def _peer(peer: peers.Peer, scene: Scene, count: int = PEER_FRAMES) -> tuple[Timing, Names]:
    frames = _sampled(scene, count)
    names = [(number, name) for number, bgr in frames.items() for name in peer(bgr)]
    return timed(lambda: [peer(bgr) for bgr in frames.values()], len(frames), warm_up=lambda: None), names


def _plus(timing: Timing, decoding: Timing, every: int = 1) -> Timing:
    return Timing(*(own / every + decoding.median_ms for own in timing))


def _share(ours: Timing, peer: Timing) -> str:
    return f"1/{peer.median_ms / ours.median_ms:.1f}"


def _rows(title: str, timing: Timing, outcome: str, ours: Timing, decoding: Timing) -> Sequence[object]:
    every, careful = _plus(timing, decoding), _plus(timing, decoding, CAREFUL)
    beyond = _share(Timing(*(own - decoding.median_ms for own in ours)), timing)
    return [title, every, outcome, f"**{_share(ours, every)}**", beyond, _share(ours, careful)]


def busy() -> str:
    rows: list[Sequence[object]] = []
    for scene in (scenes.groups(), scenes.webcam()):
        neural, classic = _player(NEURAL, scene), _player(CLASSIC, scene)
        (decoding, with_neural), (_, with_classic) = cost(neural, scene.path), cost(classic, scene.path)
        loop, names = _peer(peers.opencv_loop({**_others(), **scene.enrolled}), scene)
        rows += [
            [f"**{scene.title}**: decoding alone", decoding, "", "", "", ""],
            ["edged `neural`", with_neural, _outcome(scene, _ours(neural, scene)), "", "", ""],
            _rows("OpenCV loop", loop, _outcome(scene, names), with_neural, decoding),
        ]
        frames = _sampled(scene, 12)
        if dlib := peers.dlib_loop(scene.enrolled, list(frames.values())):
            names = [(number, name) for number, own in zip(frames, dlib[1], strict=True) for name in own]
            rows.append(_rows("`face_recognition`", dlib[0], _outcome(scene, names), with_neural, decoding))
        haar, frontal = (_peer(peers.haar_loop(profiles), scene, 10)[0] for profiles in (True, False))
        rows += [
            ["edged `classic`", with_classic, _outcome(scene, _ours(classic, scene)), "", "", ""],
            _rows("Haar, frontal and profiles", haar, "", with_classic, decoding),
            _rows("Haar, frontal only", frontal, "", with_classic, decoding),
        ]
    shares = ["edged's share", "Less decoding", "Peer at 3 frames a second"]
    return table(["", "CPU a frame", "Visits named", *shares], rows)


def quiet() -> str:
    room = scenes.still()
    players = [_player(profile, room) for profile in (NEURAL, CLASSIC)]
    rows = []
    for scene in (room, *scenes.without_faces()):
        costs = [cost(player, scene.path) for player in players]
        loop = _plus(
            _peer(peers.opencv_loop(dict(islice(_others().items(), 5))), scene)[0], costs[0].decoding
        )
        for name, player, (decoding, whole) in zip(("neural", "classic"), players, costs, strict=True):
            visits = sum(event.event_type == "left" for event in player.play(video(scene.path), keep=False))
            ratio = f"{whole.median_ms / decoding.median_ms:.2f}"
            rows.append(
                [f"{scene.title}, `{name}`", whole, decoding, ratio, loop, _share(whole, loop), visits]
            )
    header = ["", "CPU a frame", "Decoding", "Times decoding", "OpenCV loop", "edged's share", "Visits"]
    return table(header, rows)
