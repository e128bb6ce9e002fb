"""Home Assistant's device discovery: one device for the node, with its cameras, doors and people."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

from edged.services.mqtt.options import Topics

Components = dict[str, dict[str, Any]]

_PLATFORMS = {
    "visit": "event",
    "person": "sensor",
    "occupancy": "binary_sensor",
    "online": "binary_sensor",
    "snapshot": "image",
}
_LAST_SEEN = {
    "camera": {"name": "last camera", "icon": "mdi:cctv"},
    "time": {"name": "last seen", "device_class": "timestamp"},
}
_ON_OFF = {"payload_on": "online", "payload_off": "offline"}


def config_topic(prefix: str, node: str) -> str:
    return f"{prefix}/device/edged_{node}/config"


def _available(*topics: str) -> dict[str, Any]:
    return {"availability": [{"topic": topic} for topic in topics], "availability_mode": "all"}


def _camera(topics: Topics, camera: str, snapshots: bool) -> Components:
    event, status = topics.camera(camera, "event"), topics.camera(camera, "status")
    node_up = _available(topics.status)
    entities: Components = {
        # Not tied to the camera's status: a `left` is sent just as a camera goes offline.
        "visit": node_up | {"state_topic": event, "event_types": ["recognized", "unknown", "left"], "qos": 1},
        "person": node_up
        | {
            "state_topic": event,
            "value_template": "{{ value_json.person.name if value_json.person else 'Someone unknown' }}",
            "icon": "mdi:face-recognition",
        },
        "occupancy": _available(topics.status, status)
        | {"state_topic": topics.camera(camera, "occupancy"), "device_class": "occupancy"},
        "online": node_up
        | _ON_OFF
        | {"state_topic": status, "device_class": "connectivity", "entity_category": "diagnostic"},
    }
    if snapshots:
        picture = {"image_topic": topics.camera(camera, "snapshot"), "content_type": "image/jpeg"}
        entities["snapshot"] = node_up | picture
    return {
        f"{camera}_{kind}": {
            "p": _PLATFORMS[kind],
            "name": f"{camera} {kind.replace('person', 'last person')}",
        }
        | entity
        for kind, entity in entities.items()
    }


def without_camera(camera: str) -> Components:
    """Home Assistant deletes an entity that is given with only its platform."""
    return {f"{camera}_{kind}": {"p": platform} for kind, platform in _PLATFORMS.items()}


def without_people(ids: Iterable[str]) -> Components:
    return {f"person_{person_id}_{key}": {"p": "sensor"} for person_id in ids for key in _LAST_SEEN}


def device(
    node: str, cameras: Iterable[str], doors: Iterable[str], snapshots: bool, people: Mapping[str, str]
) -> dict[str, Any]:
    """The discovery payload. `people` has names by id."""
    topics = Topics(node)
    components: Components = {
        "health": _available(topics.status)
        | {
            "p": "binary_sensor",
            "name": "Health",
            "device_class": "problem",
            "entity_category": "diagnostic",
            "state_topic": topics.health,
            "value_template": "{{ 'OFF' if value_json.ok else 'ON' }}",
            "json_attributes_topic": topics.health,
        }
    }
    for camera in cameras:
        components |= _camera(topics, camera, snapshots)
    for door in doors:
        components[f"{door}_door"] = _available(topics.status) | {
            "p": "event",
            "name": f"{door} door",
            "state_topic": topics.door(door),
            "event_types": ["granted", "denied"],
        }
    for person_id, name in people.items():
        for key, sensor in _LAST_SEEN.items():
            components[f"person_{person_id}_{key}"] = sensor | {
                "p": "sensor",
                "name": f"{name} {sensor['name']}",
                "state_topic": topics.person(person_id),
                "value_template": f"{{{{ value_json.{key} }}}}",
            }
    for key, entity in components.items():
        entity["unique_id"] = f"edged/{node}/{key}"
    release = version("edged")
    return {
        "dev": {"ids": [f"edged_{node}"], "name": node, "mdl": "edged", "sw": release},
        "o": {"name": "edged", "sw": release},
        "cmps": components,
    }
