"""A follower with a door and a console, on the Mosquitto config and ACL that ship."""

import json

from edged.config import load_config
from edged.runtime import Node
from support.nodes import NodeFolder
from support.servers import until
from tests.deploy.conftest import shipped_broker  # noqa: F401
from tests.services.web.site import png, running


def test_a_followers_door_obeys_the_authority_and_its_console_changes_nobody(tmp_path, faces, shipped_broker):  # noqa: F811
    office, porch = (NodeFolder(tmp_path / name, faces) for name in ("office", "porch"))
    for site in (office, porch):
        name = site.folder.name
        site.config.write_text(
            f'node = "{name}"\n{shipped_broker.table}username = "{name}"\npassword = "secret"\n'
        )
    office("fleet", "init")
    porch("fleet", "join", "-", typed=office("fleet", "invite").out)
    office("enroll", "Ada", office.save("ada.png", faces.frame("s5", 1)), "--group", "staff")
    with running(porch.folder, mqtt=load_config(porch.config).mqtt) as door, Node(load_config(office.config)):
        ada = until(door.node.gallery.people)[0]
        until(lambda: door.node.gallery_index.index.people and not door.node.fleet.stale())
        assert door.visit("s5", "granted").person.name == "Ada"

        revision, person = door.node.gallery.revision, f"/people/{ada.id}"
        visit = door.api.get("/visits").json()[0]["id"]
        for answer in [
            door.api.post("/people", json={"name": "Bo"}),
            door.api.patch(person, json={"groups": ["vault"]}),
            door.api.post(f"{person}/photos", content=png(faces.frame("s5", 2))),
            door.api.post(f"{person}/capture?camera=front"),
            door.api.delete(f"{person}/photos/{ada.photos[0]}"),
            door.api.post(f"/visits/{visit}/correction", json={"name": "Bo"}),
            door.api.delete(person),
        ]:
            assert answer.is_client_error and "on its authority, office" in answer.text, answer.url
        assert door.node.gallery.revision == revision

        def lags(fleet):
            return [(node["node"], node["lag"]) for node in fleet["nodes"]] == [("office", 0), ("porch", 0)]

        until(lambda: lags(door.api.get("/health").json()["fleet"]))
        until(lambda: lags(json.loads(office("fleet", "status", "--json").out)))

        office("people", "set", "Ada", "--disable")
        until(lambda: not door.node.gallery.get(ada.id).enabled)
        assert door.visit("s5", "denied").person.name == "Ada"
        office("people", "remove", "--yes", "Ada")
        until(lambda: not door.node.gallery_index.index.people)
        assert door.visit("s5", "denied").person is None
