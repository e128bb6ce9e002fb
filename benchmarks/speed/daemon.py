"""The running daemon: start-up, memory, and what a door adds."""

import io
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout

import cv2
import psutil

from benchmarks.accuracy.videos import pictures
from benchmarks.markdown import table
from benchmarks.speed import scenes
from benchmarks.speed.commands import site_of_a_thousand
from edged.api import Pixels
from edged.config import load_config
from edged.evaluation.capacity import Timing, timed
from edged.evaluation.player import video
from edged.runtime import Node
from support.scenes import subscribe
from support.servers import Daemon, RtspCamera, until

WATCHED_S = 20


def start_up() -> str:
    clip = scenes.groups().path
    with site_of_a_thousand() as site:

        def first_decision() -> None:
            command = [sys.executable, "-m", "edged", "run", "--source", clip]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(command, cwd=site.folder, **pipes) as daemon:
                assert b"recognized" in daemon.stdout.readline()
                daemon.kill()

        decision = timed(first_decision, repeats=5, clock=time.monotonic)
        usage = timed(lambda: site.run("--help"), repeats=5, clock=time.monotonic)
        with RtspCamera(site.folder, clip) as camera, Daemon(site.config, "--source", camera.url) as daemon:
            until(daemon.events)
            process = psutil.Process(daemon.process.pid)
            resident = [time.sleep(1) or process.memory_info().rss for _ in range(WATCHED_S)]
    rows = [
        ["Start to first decision", decision],
        ["`edged --help`", usage],
        ["Resident memory with one busy RTSP camera, peak", f"{max(resident) / 1e6:.0f} MB"],
    ]
    return table(["`neural`, 1,000 people", "Measured"], rows)


def _far_away() -> Iterator[Pixels]:
    """The man's clip, forwards and back. His face is about 58 pixels wide, and a door needs 64."""
    room, clip = scenes.vga(scenes.empty_room()), list(pictures("man-alone"))
    for bgr in (clip + clip[::-1]) * 2:
        scene = room.copy()
        scene[100:280, 160:480] = cv2.resize(bgr, (320, 180), interpolation=cv2.INTER_AREA)
        yield scene


def far_behind() -> str:
    clip, rows = scenes.recorded("far-behind", _far_away), []
    frames = sum(1 for _ in video(clip))
    camera = {"camera": {"front": {"url": str(clip)}}}
    door = {"door": {"main": {"camera": "front", "allow": ["man"], "relay": {"use": "fake"}}}, "liveness": {}}
    with site_of_a_thousand() as site:
        for title, tables in (("Any camera", camera), ("A door's camera", camera | door)):
            times = []
            for _ in range(3):
                node, steps = Node(load_config(site.config, tables)), []
                subscribe(node, on_frame=lambda step, steps=steps: steps.append(step.looks))
                began_s = time.process_time()
                with redirect_stdout(io.StringIO()), node:
                    node.wait()
                times.append((time.process_time() - began_s) * 1000 / frames)
            looks = [look for own in steps for look in own]
            names = {look.verdict.person.name for look in looks if look.verdict.person}
            low, median, high = sorted(times)
            rows.append(
                [title, Timing(median, low, high), f"{len(looks)} in {frames} frames", ", ".join(names)]
            )
    return table(["", "CPU a frame", "Looks", "Named"], rows)
