"""The commands that the demo suggests at its end."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from edged.demo.photos import STRANGERS, Take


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


def next_commands(folder: Path, named: Take) -> str:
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
