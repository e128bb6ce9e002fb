"""Whether a door's scene can tell a person from a picture that fills the view."""

from collections.abc import Iterator, Sequence

from edged.api import Pixels, UserError
from edged.config import Config
from edged.doctor.finding import Finding, advice, failed, ok
from edged.services.door.backdrop import Backdrop, shrink
from edged.services.door.scene import BARE, BARE_FIX, SceneFile


def _scene(part: str, file: SceneFile | None, pictures: Sequence[Pixels]) -> Iterator[Finding]:
    try:
        stored = file.read() if file else []
    except UserError as error:
        yield failed(part, f"{error}, so the door denies everyone", file.relearn if file else "")
        return
    if stored:
        backdrop = stored[0]
    elif pictures:
        first, last = (Backdrop.of(shrink(bgr[..., 1])) for bgr in (pictures[0], pictures[-1]))
        backdrop = last.only(last.matching(first))
    else:
        return
    if backdrop.bare:
        yield advice(part, BARE, BARE_FIX)
    else:
        when = "is learned" if stored else "will be learned from the first seconds with nobody in view"
        yield ok(part, f"its scene has enough detail, and {when}")


def check_scenes(config: Config, camera: str, pictures: Sequence[Pixels]) -> Iterator[Finding]:
    """Of this camera's doors. Its `pictures` stand in for a scene that is not learned yet."""
    for name, door in config.door.items():
        if door.camera == camera and door.scene:
            file = SceneFile(config.data_dir, name) if config.camera[camera].live else None
            yield from _scene(f"door {name}", file, pictures)
        elif door.camera == camera:
            yield advice(
                f"door {name}", "a picture that fills the view can open it", "remove `scene = false`"
            )
