"""`edged bench`."""

from pathlib import Path
from typing import Annotated

import typer


def bench(
    context: typer.Context,
    recordings: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[VIDEO]...", exists=True, help="Recordings of your cameras. Default: made-up scenes."
        ),
    ] = None,
    width: Annotated[int, typer.Option(min=160, max=3840, help="Of the made-up scenes.")] = 1280,
    height: Annotated[int, typer.Option(min=120, max=2160)] = 720,
    fps: Annotated[int, typer.Option(min=1, max=60, help="Frames a second that each camera sends.")] = 10,
    people: Annotated[int, typer.Option(min=12, max=10_000, help="The size of the gallery.")] = 50,
) -> None:
    """Measure this machine under this config, and say how many cameras it can serve."""
    from tempfile import TemporaryDirectory

    from edged.bench.capacity import HEADROOM, cost, look_cost, scenes, with_gallery
    from edged.bench.footage import Player
    from edged.config import load_config
    from edged.gallery import printable
    from edged.parallel import cores

    config = load_config(context.obj)
    player = with_gallery(Player(config), people)
    size = width - width % 2, height - height % 2
    print(f"{config.detector.use} with {', '.join(config.matcher)}; {people} people; {cores()} cores.")
    print(f"One look at a face: {look_cost(player)}.", flush=True)
    print(f"CPU for each frame{'' if recordings else f' of {size[0]}x{size[1]} H.264'}, at {fps} a second:")
    with TemporaryDirectory() as folder:
        given = [(printable(str(path)), path) for path in recordings or ()]
        for title, path in given or scenes(Path(folder), size, fps):
            found = cost(player, path)
            print(
                f"  {title}: {found.whole}, of which decoding {found.decoding}. "
                f"Cameras like this: {found.cameras(fps, cores())}.",
                flush=True,
            )
    print(f"The counts leave {1 - HEADROOM:.0%} of the cores free. Plan with the busiest scene.")


def register(app: typer.Typer) -> None:
    app.command()(bench)
