"""Eight live RTSP cameras on one node. The servers and their feeders share its cores."""

import io
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, redirect_stdout
from itertools import count

import cv2
import numpy as np

from benchmarks.accuracy.profiles import NEURAL
from benchmarks.accuracy.videos import couple_photos, pictures
from benchmarks.markdown import table
from benchmarks.speed import scenes
from benchmarks.speed.commands import site_of_a_thousand
from edged.api import FrameResult, Pixels
from edged.config import load_config
from edged.evaluation.player import Player, video
from edged.gallery import Gallery
from edged.runtime import Node
from support.scenes import subscribe
from support.servers import RtspCamera, until

CAMERAS, FPS, LOOPS, GAP_FRAMES = 8, 10, 3, 20
CLIPS = {"man-alone": ["man"], "woman-alone": ["woman"], "two-tilt-heads": ["woman", "man"]}
GALLERIES = (10, 1000)
BITS, BIT_PX = 9, 16
CORNER = [[[0, 0], [0.14, 0], [0.14, 0.05], [0, 0.05]]]
"""Each frame carries its number here, so that a late frame cannot hide its lateness."""


def _script() -> Iterator[tuple[str | None, Pixels]]:
    for name in CLIPS:
        yield from [(None, scenes.empty_room())] * GAP_FRAMES
        yield from ((name, bgr) for bgr in pictures(name))


def _stamped(bgr: Pixels, number: int) -> Pixels:
    bgr = cv2.resize(bgr, (1280, 720), interpolation=cv2.INTER_CUBIC)
    for bit in range(BITS):
        bgr[:BIT_PX, bit * BIT_PX : (bit + 1) * BIT_PX] = 255 * (number >> bit & 1)
    return bgr


def _number(step: FrameResult) -> int:
    return sum(
        int(step.frame.luma[BIT_PX // 2, bit * BIT_PX + BIT_PX // 2] > 128) << bit for bit in range(BITS)
    )


def _run(people: int) -> list[object]:
    script = list(_script())
    path = scenes.recorded("live", lambda: map(_stamped, (bgr for _, bgr in script), count()), FPS)
    # When each visit's first good look comes if no frame is late or dropped.
    player, first_good = Player(NEURAL.config()).enrol(couple_photos()), {}
    names = {
        event.visit: event.person.name for event in player.play(video(path), ignore=CORNER) if event.person
    }
    for step in player.steps:
        for look in (look for look in step.looks if look.visit in names and not look.verdict.refusal):
            first_good.setdefault((script[step.frame.index][0], names[look.visit]), step.frame.index)

    loops, last, delays, wrong = defaultdict(int), defaultdict(int), {}, []

    def watch(step: FrameResult) -> None:
        camera = step.camera
        number = _number(step)
        loops[camera] += number < last[camera]
        last[camera] = number
        for event in step.events:
            if event.event_type == "recognized" and 1 <= loops[camera] <= LOOPS:
                visit = script[number][0], event.person.name
                if event.person.name not in CLIPS.get(visit[0], ()):
                    wrong.append(visit)
                    continue
                late_s = (number - first_good[visit]) / FPS + time.monotonic() - step.frame.monotonic_s
                delays.setdefault((camera, loops[camera], visit), late_s)

    with site_of_a_thousand() as site, ExitStack() as stack:
        with closing(Gallery(site.folder / "data")) as gallery:
            for person in [p for p in gallery.people() if p.name not in ("man", "woman")][people - 2 :]:
                gallery.remove(person.id)
        stack.enter_context(redirect_stdout(io.StringIO()))
        tables = ""
        for number in range(CAMERAS):
            url = stack.enter_context(RtspCamera(site.folder, path)).url
            tables += f'[camera.c{number}]\nurl = "{url}"\nignore = {CORNER}\n'
            time.sleep(len(script) / FPS / CAMERAS / 2)
        site.configure(NEURAL, tables + "[sink.stdout]\n")
        node = Node(load_config(site.config))
        subscribe(node, on_frame=watch)
        began_s, began_cpu_s = time.monotonic(), time.process_time()
        with node:
            until(
                lambda: len(loops) == CAMERAS and min(loops.values()) > LOOPS, (LOOPS + 3) * len(script) / FPS
            )
            cameras = node.health().cameras.values()
        load = (time.process_time() - began_cpu_s) / (time.monotonic() - began_s)
    visits = CAMERAS * LOOPS * sum(map(len, CLIPS.values()))
    late = np.array(list(delays.values()))
    return [
        f"{visits - len(late)} of {visits}",
        f"{(late <= 0.5).sum() / visits:.1%}",
        f"{np.median(late):.2f} s, {late.max():.2f} s",
        len(wrong),
        f"{sum(c.skipped for c in cameras) / sum(c.frames for c in cameras):.1%}",
        f"{load:.2f}",
    ]


def eight_cameras() -> str:
    titles = [
        "Visits missed",
        "Named within 0.5 s of the first good look",
        "Median and longest delay",
        "Wrong names",
        "Frames skipped",
        "Cores that the node used",
    ]
    return table(["People enrolled:", *map(str, GALLERIES)], zip(titles, *map(_run, GALLERIES), strict=True))
