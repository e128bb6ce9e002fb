"""Three daemons with different matchers, each watching a camera."""

import json
import statistics
import time
from collections.abc import Callable, Iterable

from benchmarks.fleet.site import NEURAL, premises
from benchmarks.markdown import table
from edged import samples
from support.scenes import ScriptedView, jpeg, view
from support.servers import Daemon, HttpCamera, Subscriber, until

PEOPLE = samples.people[:8]
CHAINS = {"office": "[matcher.asift]\n", "porch": NEURAL, "gate": ""}


def _times(nodes: Iterable[str], reached: Callable[[str], object]) -> dict[str, float]:
    began_s, times = time.monotonic(), dict.fromkeys(nodes, 0.0)

    def everywhere() -> bool:
        for node in times:
            times[node] = times[node] or (time.monotonic() - began_s if reached(node) else 0)
        return all(times.values())

    until(everywhere)
    return times


def delays() -> str:
    stage, named, forgotten = ScriptedView(), [], []
    with HttpCamera(lambda: jpeg(view(stage.who))) as camera:
        tables = {
            node: f'{chain}[camera.front]\nurl = "{camera.url}/mjpeg"\n' for node, chain in CHAINS.items()
        }
        with premises(tables["office"]) as site:
            office, heard = site.office, site.enter(Subscriber(site.broker.port, "edged/#"))
            for node in (office, *(site.follower(name, tables[name]) for name in ("porch", "gate"))):
                site.enter(Daemon(node.config)).ready()

            def said(node: str, kind: str) -> bool:
                return any(event["event_type"] == kind for event in heard.events(f"edged/{node}/+/event"))

            def knows_nobody(node: str) -> bool:
                return json.loads(heard.latest(f"edged/{node}/health") or "{}").get("people") == 0

            for person in PEOPLE:
                heard.messages.clear()
                assert office("enroll", person, office.save("photo.png", view(person))).status == 0
                stage.who = person
                named.append(_times(CHAINS, lambda node: said(node, "recognized")))
                stage.who = None
                _times(CHAINS, lambda node: said(node, "left"))
                heard.messages.clear()
                assert office("people", "remove", "--yes", person).status == 0
                forgotten.append(_times(CHAINS, knows_nobody))
                stage.who = person
                _times(CHAINS, lambda node: said(node, "unknown"))
                stage.who = None
                _times(CHAINS, lambda node: said(node, "left"))
                assert not any(said(node, "recognized") for node in CHAINS)

    def row(title: str, rounds: list[dict[str, float]]) -> list[str]:
        columns = ([times[node] for times in rounds] for node in CHAINS)
        return [title, *(f"{statistics.median(own):.2f} / {max(own):.2f} s" for own in columns)]

    return table(
        [
            f"Median / worst of {len(PEOPLE)}",
            "Authority, `asift`",
            "Follower, `neural`",
            "Follower, `classic`",
        ],
        [
            row("From the end of `enroll` to `recognized`", named),
            row("From the end of `people remove` to an index without them", forgotten),
        ],
    )
