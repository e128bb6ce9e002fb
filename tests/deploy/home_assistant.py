"""A real Home Assistant with MQTT, a phone and the blueprint. It runs in Home Assistant's own environment.

Arguments: FOLDER BROKER_PORT HTTP_PORT PUSH_URL CAMERA_ENTITY. It keeps every entity's state in
FOLDER/states.json, and logs warnings to stderr.
"""

import asyncio
import json
import logging
import shutil
import sys
from pathlib import Path

from aiohttp import ThreadedResolver
from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.helpers import aiohttp_client, device_registry
from homeassistant.setup import async_setup_component

BLUEPRINT = Path(__file__).parents[2] / "deploy/home-assistant/visitor_notification.yaml"


async def add_entry(hass, domain, data):
    await hass.config_entries.async_add(
        config_entries.ConfigEntry(
            domain=domain,
            title=data.get("device_name", domain),
            data=data,
            options={},
            source="user",
            unique_id=None,
            version=1,
            minor_version=1,
            discovery_keys={},
            subentries_data=None,
        )
    )


async def main(folder, broker_port, http_port, push_url, camera):
    (folder / "blueprints/automation").mkdir(parents=True)
    shutil.copy(BLUEPRINT, folder / "blueprints/automation")
    (folder / "configuration.yaml").touch()
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    hass.data[aiohttp_client.DATA_RESOLVER] = ThreadedResolver()  # Its own would join the network's mDNS.
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    config = {"http": {"server_host": "127.0.0.1", "server_port": int(http_port)}}
    for domain in ("homeassistant", "http", "notify", "mobile_app"):
        assert await async_setup_component(hass, domain, config), domain

    user = await hass.auth.async_create_user("owner")
    phone = dict.fromkeys(["app_id", "app_name", "app_version", "manufacturer", "model", "os_name"], "test")
    phone |= {"device_id": "phone", "device_name": "Phone", "os_version": "1", "webhook_id": "phone"}
    phone |= {"user_id": user.id, "supports_encryption": False}
    await add_entry(hass, "mobile_app", phone | {"app_data": {"push_token": "t", "push_url": push_url}})
    login = {"username": "homeassistant", "password": "secret"}
    await add_entry(hass, "mqtt", {"broker": "127.0.0.1", "port": int(broker_port), "protocol": "5", **login})

    entry = hass.config_entries.async_entries("mobile_app")[0]
    device = device_registry.async_entries_for_config_entry(device_registry.async_get(hass), entry.entry_id)[
        0
    ]
    blueprint = {"path": BLUEPRINT.name, "input": {"camera": camera, "phone": device.id}}
    automation = {"automation": [{"alias": "visitors", "use_blueprint": blueprint}]}
    assert await async_setup_component(hass, "automation", automation)
    await hass.async_start()
    while True:
        states = {state.entity_id: state.state for state in hass.states.async_all()}
        (folder / "draft").write_text(json.dumps(states))
        (folder / "draft").replace(folder / "states.json")
        await asyncio.sleep(0.1)


logging.basicConfig(format="%(levelname)s %(name)s %(message)s")
asyncio.run(main(Path(sys.argv[1]), *sys.argv[2:]))
