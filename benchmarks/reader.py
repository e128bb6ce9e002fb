"""Real faces before a door that is an OSDP reader of libosdp's controller. It wants idle cores.

    python -m benchmarks.reader

Needs $EDGED_NUAA, $EDGED_DATA, $EDGED_MODELS and the `osdp` extra.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.door import PRINT_FRAMES, Recording, enrol_crowd, pixels, recordings
from benchmarks.doorway import Doorway, doorway
from benchmarks.markdown import DOCS, regenerate, table
from support.controller import Controller
from support.servers import until


@contextmanager
def wired(controller: Controller, live: bool) -> Iterator[tuple[Doorway, list[Recording]]]:
    """A door with a crowd enrolled, each with a card number, and the visits of those who can come."""
    own = {"camera": "front", "allow": ["all"], "cooldown_s": 0, "scene": False, "reader": controller.table}
    with doorway("neural", real_time=live, door={"main": own}, learning={"enabled": False}) as door:
        _, visits = enrol_crowd(door)
        for number, person in enumerate(door.node.gallery.people(), 1):
            door.node.gallery.update(person.id, card=str(number))
        if live:
            controller.start()
            until(lambda: controller.secure)
        yield door, visits


def trial(
    label: str, door: Doorway, controller: Controller, visits: Iterable[Recording], took_s: list[float]
) -> list[object]:
    """A table row. Adds to `took_s` the time that each number took."""
    owner = {int(person.card): person.name for person in door.node.gallery.people()}
    count = presented = wrong = 0
    for visit in visits:
        controller.cards.clear()
        door.play(takewhile(lambda _: not controller.cards, pixels(visit)))
        count, presented = count + 1, presented + len(controller.cards)
        wrong += sum(owner.get(card.number) != visit[0].person for card in controller.cards)
        took_s += [card.monotonic_s - door.first_look_s for card in controller.cards]
    return [label, count, presented, wrong]


def measure() -> str:
    prints = {r[0].person: r[:PRINT_FRAMES] for r in reversed(recordings(False))}.values()
    took_s: list[float] = []
    with TemporaryDirectory() as folder, Controller(Path(folder)) as controller:
        with wired(controller, live=True) as (door, visits):
            one_each = {visit[0].person: visit for visit in reversed(visits)}
            rows = [
                trial("Live and enrolled", door, controller, visits, took_s),
                trial("Their prints, for 5 s", door, controller, prints, []),
            ]
            for name in one_each:
                door.node.gallery.remove(door.node.gallery.find(name).id)
            rows.append(trial("Live, and not enrolled", door, controller, one_each.values(), []))
        controller.start()
        with wired(controller, live=False) as (door, _):
            rows.append(trial("A recording of the enrolled", door, controller, one_each.values(), []))
    median, most, longest = np.percentile(took_s, [50, 95, 100])
    return (
        f"{table(['Before the camera', 'Visits', 'Numbers presented', 'Of another person'], rows)}\n\n"
        f"From the first good look to the number at the controller: median {median:.2f} s, 95th percentile "
        f"{most:.2f} s, longest {longest:.2f} s. {sum(s < 1 for s in took_s)} of {len(took_s)} took "
        "under 1 s."
    )


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    regenerate(DOCS / "door-measurements.md", {"controller": measure})
