"""Each person's last camera and time."""

import json
from dataclasses import replace

from edged.api import Identity, timestamp
from edged.runtime import Node
from edged.runtime.made_up import made_up_visit
from support.scenes import configured
from support.servers import Subscriber, until

DISCOVERY = "homeassistant/device/edged_porch/config"


def kept(broker):
    """All that the broker retains."""
    with Subscriber(broker.port) as late:
        late.publish("end", b"end")
        until(lambda: late.latest("end"))
        return b" ".join(
            each.topic.encode() + each.payload for each in late.messages if each.retained
        ).decode()


def test_entities_come_and_go_with_the_person_even_while_the_node_is_stopped(
    tmp_path, broker, subscriber, gallery
):
    def node(people):
        mqtt, camera = broker.options | {"people": people}, {"front": {"url": "mqtt:bell"}}
        return Node(configured(tmp_path, mqtt=mqtt, camera=camera, matcher={"asift": {}}))

    def announced(person, entity):
        told = [config["cmps"].get(f"person_{person.id}_camera") for config in subscriber.events(DISCOVERY)]
        return any(
            entity.items() <= each.items() and ("name" in each) == ("name" in entity) for each in told if each
        )

    def vanishes(person):
        until(lambda: announced(person, {"p": "sensor"}))
        until(lambda: person.id not in kept(broker))
        assert person.name not in kept(broker)

    ada, ben, cleo = (gallery.add(name=name) for name in ("Ada/#", "Benedict", "Cleo"))
    with node(people=True) as running:
        until(lambda: announced(ada, {"name": "Ada/# last camera"}))
        for person in (ada, ben):
            event = replace(made_up_visit(running.config, "front", "")[0], test=False)
            running.bus.event(replace(event, person=Identity(person.id, person.name)))
        seen = until(lambda: subscriber.latest(f"edged/porch/person/{ben.id}/seen"))
        assert json.loads(seen) == {"camera": "front", "time": timestamp(event.time)}
        gallery.remove(ada.id)
        vanishes(ada)
    gallery.remove(cleo.id)
    with node(people=True):
        vanishes(cleo)
        assert seen.decode() in kept(broker)
    with node(people=False):
        vanishes(ben)
