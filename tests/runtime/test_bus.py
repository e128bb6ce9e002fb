"""The stream that services follow, as a plugin's service gets it."""

from typing import Any

from edged.api import Frame, Service, ServiceOptions
from edged.runtime import Node
from support.scenes import Scripted, configured, enrol, view, visit


class Recorder(ServiceOptions, Service):
    use = "recorder"
    seen: Any

    def build(self, context):
        return self

    def on_visit(self, update):
        self.seen.append(update)


class Broken(ServiceOptions, Service):
    use = "broken"

    def build(self, context):
        return self

    def on_visit(self, update):
        raise RuntimeError("broken")


class Recorded(Scripted):
    live = False


class Doorbell(Recorded):
    continuous = False


def updates_of(folder, source, pictures):
    seen = []
    camera = source(script=lambda: (Frame(bgr, n / 10, n) for n, bgr in enumerate(pictures)))
    config = configured(folder, camera={"front": camera}, service={"a": Broken(), "b": Recorder(seen=seen)})
    enrol(config, "Ada")
    with Node(config) as node:
        assert node.wait(60)
        assert "broken" in node.faults.current()["service a"]
    return seen


def test_a_visit_is_started_looked_at_identified_and_ended_in_that_order(tmp_path):
    updates = updates_of(tmp_path, Recorded, visit("Ada"))
    assert list(dict.fromkeys(update.kind for update in updates)) == [
        "started",
        "look",
        "identified",
        "ended",
    ]
    assert [event.event_type for update in updates for event in update.events] == ["recognized", "left"]
    assert updates[-1].best.verdict.person == updates[-1].person and updates[-1].best.templates["ps"]


def test_a_single_picture_is_a_whole_visit_with_its_best_look(tmp_path):
    updates = updates_of(tmp_path, Doorbell, [view("Ada")])
    assert [update.kind for update in updates] == ["started", "look", "identified", "ended"]
    assert updates[-1].best.face.box.side > 80
