"""The running daemon: start-up and memory."""

import subprocess
import sys
import time

import psutil

from benchmarks.markdown import table
from benchmarks.speed import scenes
from benchmarks.speed.commands import site_of_a_thousand
from edged.evaluation.capacity import timed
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
        ["Start to first decision", decision, "2,000 ms"],
        ["`edged --help`", usage, "300 ms"],
        ["Resident memory with one busy RTSP camera, peak", f"{max(resident) / 1e6:.0f} MB", "250 MB"],
    ]
    return table(["`neural`, 1,000 people", "Measured", "Target"], rows)
