"""The running daemon: start-up, memory and the web API."""

import subprocess
import sys
import time

import httpx
import psutil

from benchmarks.accuracy.profiles import NEURAL
from benchmarks.markdown import table
from benchmarks.speed import scenes
from benchmarks.speed.commands import Site, site_of_a_thousand
from edged.bench.timing import timed
from edged.gallery import Gallery
from tests.servers import Daemon, RtspCamera, free_port, listening, until

WATCHED_S = 20
ROUTES = ("people?limit=60", "people", "people?q=12", "groups", "visits", "audit", "cameras/front/view")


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


def _routes(site: Site, port: int) -> list[object]:
    headers = {"Authorization": f"Bearer {site.run('web', 'token', 'bench').strip()}"}
    with (
        Daemon(site.config) as daemon,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api", headers=headers, trust_env=False) as api,
    ):
        until(lambda: listening(port) and daemon.events())
        return [
            timed(lambda route=route: api.get(route).raise_for_status(), repeats=15, clock=time.monotonic)
            for route in ROUTES
        ]


def web() -> str:
    with site_of_a_thousand() as site, RtspCamera(site.folder, scenes.groups().path) as camera:
        port = free_port()
        site.configure(NEURAL, f'[camera.front]\nurl = "{camera.url}"\n[web]\nport = {port}\n')
        large = _routes(site, port)
        gallery = Gallery(site.folder / "data")
        for person in [person for person in gallery.people() if person.name not in ("man", "woman")][98:]:
            gallery.remove(person.id)
        small = _routes(site, port)
    routes = [f"`GET /api/{route}`" for route in ROUTES]
    return table(["", "100 people", "1,000 people"], zip(routes, small, large, strict=True))
