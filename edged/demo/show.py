"""The demo, step by step."""

import json
import os
import queue
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import cv2

from edged.api import Unavailable, UserError
from edged.config import load_config
from edged.demo import photos
from edged.demo.broker import HOST, embedded_broker, subscription
from edged.demo.outcome import Payload, clearest, draw, faults, summary, visits_in
from edged.demo.photos import STRANGERS, Take
from edged.enrolment.enroller import Enroller, EnrolmentRequest
from edged.enrolment.images import InputImage
from edged.gallery import Gallery, GalleryIndex
from edged.recognition import Recogniser

MARKER = ".edged-demo"
CONFIG = """\
# The demo's config. With no [mqtt] table, events are printed. `edged init` writes a fuller one.
node = "demo"
data_dir = "data"

[camera.front]
url = "{clip}"

# The papers' chain, which needs no download.
[detector]
use = "haar"
"""


def _say(text: str = "") -> None:
    print(text, flush=True)


def _enrol(config_file: Path, folder: Path) -> None:
    config = load_config(config_file)
    with closing(Gallery(config.data_dir)) as gallery:
        enroller = Enroller(GalleryIndex(gallery, Recogniser(config, config.context())), "demo")
        for person in photos.ENROLLED:
            files = [folder / person / f"{number}.png" for number in photos.ENROLLED_FROM]
            enrolment = enroller.enrol(
                EnrolmentRequest(person, [InputImage(file.name, file) for file in files])
            )
            added = sum(outcome.status == "added" for outcome in enrolment.outcomes)
            _say(f"  {person}: {added} photos")


def _received(config_file: Path, port: int) -> Iterator[tuple[str, str]]:
    """Runs the daemon to the clip's end, and gives each topic and payload as it arrives."""
    command = [sys.executable, "-m", "edged", "-c", str(config_file), "run"]
    environment = {name: value for name, value in os.environ.items() if name != "EDGED_SOURCE"}
    with (
        subscription(port, "edged/#") as messages,
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, cwd=config_file.parent, env=environment, stdout=log, stderr=log) as daemon,
    ):
        try:
            while True:
                ended = daemon.poll() is not None
                try:
                    message = messages.get(timeout=0.5)
                except queue.Empty:
                    if ended:
                        break
                else:
                    yield message.topic, message.payload.decode()
        finally:
            daemon.terminate()
        if daemon.returncode:
            log.seek(0)
            raise Unavailable(f"The daemon stopped with status {daemon.returncode}:\n{log.read()}")


def _line(event: Payload) -> str:
    name = event["person"]["name"] if event["person"] else "-"
    visitor = photos.Take.at(event["frame"]).person
    truth = visitor if visitor in photos.ENROLLED else f"{visitor}, a stranger"
    return f"{event['event_type']:10}  {name:4} score {event['score']!s:6} (really {truth})"


def _play(folder: Path, work: Path) -> list[Payload]:
    config_file, events = work / "edged.toml", []
    with embedded_broker() as port:
        _say(f"Started an MQTT broker on {HOST}:{port}.")
        config_file.write_text(
            CONFIG.format(clip="../visitors.mp4") + f'[mqtt]\nhost = "{HOST}"\nport = {port}\n'
        )
        _say("\nEnrolling five people of the ORL database:")
        _enrol(config_file, folder / "photos")
        _say("\nPlaying other photos of them, and of five strangers, to `edged run`. A subscriber receives:")
        for topic, payload in _received(config_file, port):
            if topic.endswith("/event"):
                events.append(json.loads(payload))
                _say(f"  {topic:24}{_line(events[-1])}")
            elif topic.endswith("/status"):
                _say(f"  {topic:24}{payload}")
    return events


def run_demo(folder: Path) -> None:
    """A gallery or config from an earlier run is the user's by now, and is kept."""
    if folder.exists() and not (folder / MARKER).exists() and any(folder.iterdir()):
        raise UserError(f"{folder} holds other files. Give an empty or new folder with --dir.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    photos.write_people(folder / "photos")
    photos.write_clip(folder / "visitors.mp4")
    with tempfile.TemporaryDirectory(dir=folder.absolute()) as work:
        events = _play(folder, Path(work))
        if (folder / "data").exists():
            _say(f"\nThat used a fresh gallery. The one in {folder / 'data'} is as you left it.")
        else:
            shutil.move(Path(work, "data"), folder)
    if not (folder / "edged.toml").exists():
        (folder / "edged.toml").write_text(CONFIG.format(clip="visitors.mp4"))
    visits = visits_in(events)
    (folder / "demo.png").write_bytes(cv2.imencode(".png", draw(visits))[1].tobytes())
    if events:
        _say(f"\nThe first event in full:\n  {json.dumps(events[0])}")
    _say(f"\n{summary(visits)} See {folder / 'demo.png'}.")
    if wrong := faults(visits):
        raise Unavailable(f"The demo failed. {' '.join(wrong)}")
    _say(f"\n{next_steps(folder, clearest(visits))}")


def _program() -> list[str]:
    """How to start this edged: its environment may not be activated."""
    script = Path(sys.executable).with_name("edged")
    if not script.is_file():
        return [sys.executable, "-m", "edged"]
    if shutil.which("edged") == str(script):
        return ["edged"]
    with suppress(ValueError):
        return [f"./{script.relative_to(Path.cwd())}"]
    return [str(script)]


def next_steps(folder: Path, named: Take) -> str:
    def path(name: str) -> str:
        return shlex.quote(("./" if str(folder).startswith("-") else "") + str(folder / name))

    edged = f"{shlex.join(_program())} -c {path('edged.toml')}"
    known = path(f"photos/{named.person}/{named.photo}.png")
    return f"""\
Try next:
  {edged} people list
  {edged} identify {known} {path(f"photos/{STRANGERS[0]}/1.png")}
  {edged} explain {known} -o {path("explain.png")}
  {edged} eval {path("photos")} --photos 3
  {edged} run

Then your own face and camera (a device, or an rtsp:// address):
  {edged} enroll 'Your Name' --camera /dev/video0
  {edged} run --source /dev/video0"""
