"""Events from real footage. Who is who in the clips is model-labelled."""

from itertools import chain

from benchmarks import datasets as data
from benchmarks.accuracy.profiles import Profile
from benchmarks.markdown import table
from edged.api import Event, Pixels
from edged.evaluation.player import Player, clip, video

CLIPS = {
    "man-alone": ["man"],
    "woman-alone": ["woman"],
    "two-tilt-heads": ["woman", "man"],
    "three-walk-up": ["woman", None, None],
    "cars": [],
    "people-from-behind": [],
}
"""Who is in each, from left to right; None for a stranger."""


def pictures(name: str) -> list[Pixels]:
    return [frame.bgr for frame in video(data.folder("EDGED_DATA") / "video" / f"{name}.mp4")]


def couple_photos() -> dict[str, list[Pixels]]:
    """Three frames each of the clips in which they are alone."""
    man, woman = pictures("man-alone"), pictures("woman-alone")
    return {"man": [man[0], man[30], man[60]], "woman": [woman[8], woman[10], woman[22]]}


def _row(title: str, expected: list[str | None], events: list[Event], player: Player) -> list[object]:
    left = [event for event in events if event.event_type == "left"]
    left.sort(key=lambda event: event.box.x if len({e.frame for e in left}) == 1 else event.frame)
    named = [event for event in events if event.event_type == "recognized"]
    early = {event.visit for event in events if event.event_type == "unknown"} & {
        event.visit for event in named
    }
    looks = [
        sum(
            look.visit == event.visit and not look.verdict.refusal
            for step in player.steps
            if step.frame.index <= event.frame
            for look in step.looks
        )
        for event in named
    ]
    return [
        title,
        ", ".join(name or "stranger" for name in expected) or "nobody",
        ", ".join(event.person.name if event.person else "unknown" for event in left) or "none",
        ", ".join(map(str, looks)),
        f"{len(early)} of {len(named)}",
    ]


def section(profile: Profile) -> str:
    player = Player(profile.config()).enrol(couple_photos())
    folder = data.folder("EDGED_DATA") / "video"
    rows = [
        _row(name, who, player.play(video(folder / f"{name}.mp4")), player) for name, who in CLIPS.items()
    ]
    man = pictures("man-alone")
    swap = player.enrol({"man": man[::30]}).play(clip(chain(man, pictures("woman-alone")[8:]), 12))
    rows.append(_row("he is enrolled; she takes his place", ["man", None], swap, player))
    return table(["Clip", "In it", "One `left` each for", "Good looks to a name", "`unknown` first"], rows)
