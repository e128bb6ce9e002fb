"""The broker, the sinks, the clock, the disk and the service."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from edged.api import Unavailable, UserError
from edged.config import Config
from edged.doctor.finding import Finding, advice, failed, ok
from edged.services.mqtt import discovery
from edged.services.mqtt.connection import guest_connection
from edged.services.mqtt.options import encoded
from edged.storage.database import CONTENTS, examine

_FIXES = {
    "not trusted": "set `ca_file` to the authority that signed the certificate, and `host` to a name in it",
    "refused this node": "check `username` and `password` in [mqtt] against the broker's accounts",
    "no answer in MQTT": "port 8883 usually needs `tls = true`, and port 1883 `tls = false`",
}
_OTHERWISE = (
    "check `host`, `port` and `tls` in [mqtt], and that the broker runs. "
    "Mosquitto serves only its own machine until it is given a `listener`: see deploy/mosquitto"
)
RECOVERY = 'docs/daemon.md gives the steps, under "Damaged files"'
_LEAST_FREE_MB, _AMPLE_FREE_MB = 50, 500
_FORGETFUL = {
    "tmpfs": "in memory, so a reboot erases the gallery",
    "overlay": "on an overlay, which a reboot or a new container may erase",
}


def check_broker(config: Config) -> Finding:
    options, node = config.mqtt, config.node
    if options is None:
        return ok("broker", "none: there is no [mqtt] table")
    try:
        with guest_connection(options, node) as connection:
            try:
                connection.deliver(f"edged/{node}/doctor", b"")
            except (Unavailable, UserError) as error:
                fix = f"let it write edged/{node}/#. With deploy/mosquitto's ACL, `username` must be {node!r}"
                return failed("broker", str(error), fix)
            if options.home_assistant:
                topic = discovery.config_topic(options.discovery_prefix, node)
                # The true description, since an empty message would remove the device. It is not retained.
                device = discovery.device(node, config.camera, config.door, options.snapshots, {})
                try:
                    connection.deliver(topic, encoded(device))
                except (Unavailable, UserError) as error:
                    fix = (
                        f"add `topic write {topic}` to this account's ACL (Mosquitto 2.1 does not match "
                        "`edged_%u`) and restart the broker, or set `home_assistant = false` in [mqtt]"
                    )
                    return failed("broker", f"Home Assistant cannot discover this node: {error}", fix)
    except UserError as error:
        return failed("broker", str(error), "supply that file, or correct its path in [mqtt]")
    except Unavailable as error:
        fix = next((fix for sign, fix in _FIXES.items() if sign in str(error)), _OTHERWISE)
        return failed("broker", str(error).removeprefix("broker "), fix)
    host, port = options.address
    return ok("broker", f"{host}:{port} took a message, {'with' if options.encrypted else 'without'} TLS")


def check_sinks(config: Config) -> Iterator[Finding]:
    for name, options in config.sink.items():
        try:
            options.check_settings()
        except UserError as error:
            yield failed(f"sink {name}", str(error), f"correct [sink.{name}], then try `edged test-event`")


def check_clock(config: Config, synchronised: bool) -> Finding:
    if synchronised:
        return ok("clock", "synchronised with network time")
    fix = "run `sudo timedatectl set-ntp true`, and let the node reach a time server"
    doors = [name for name, door in config.door.items() if door.schedule and not door.trust_clock]
    if doors:
        text = f"not synchronised, so the door {', '.join(doors)} denies everyone who has a schedule"
        return failed("clock", text, f"{fix}; with a battery-backed clock, set `trust_clock = true`")
    return advice("clock", "not synchronised, so events may carry a wrong time", fix)


def nearest_folder(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.path.isdir(folder))  # noqa: PTH112


def file_system(folder: Path) -> str | None:
    """Its type, where Linux tells."""
    mounts, device = Path("/proc/self/mountinfo"), folder.stat().st_dev
    for line in mounts.read_text(errors="replace").splitlines() if mounts.exists() else ():
        if line.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            return line.partition(" - ")[2].split()[0]
    return None


def check_disk(data_dir: Path, free_bytes: int, kind: str | None) -> Finding:
    free_mb = free_bytes // 10**6
    text = f"{free_mb:,} MB free for {data_dir}"
    if free_mb < _AMPLE_FREE_MB:
        level = failed if free_mb < _LEAST_FREE_MB else advice
        return level("disk", f"only {text}", "free some; `sudo journalctl --vacuum-size=50M` often helps")
    if kind in _FORGETFUL:
        return advice("disk", f"{data_dir} is {_FORGETFUL[kind]}", "put `data_dir` on a disk or a volume")
    return ok("disk", text)


def check_databases(data_dir: Path) -> Iterator[Finding]:
    """All but the gallery, which has a check of its own."""
    for name in sorted(CONTENTS.keys() - {"gallery.db"}):
        try:
            examine(data_dir / name)
        except UserError as error:
            yield failed(name, str(error), RECOVERY)


def check_service() -> Iterator[Finding]:
    if not Path("/run/systemd/system").is_dir():
        return
    command = ["systemctl", "show", "edged", "--property=ActiveState,SubState,UnitFileState,StatusText"]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    unit = dict(line.split("=", 1) for line in lines)
    if unit.get("ActiveState") != "active":
        fix = "`journalctl -u edged -n 20` says why; then run `sudo systemctl restart edged`"
        yield failed("service", f"not running ({unit.get('SubState', 'unknown')})", fix)
    elif unit["UnitFileState"] != "enabled":
        yield advice("service", "running, but it will not start at boot", "run `sudo systemctl enable edged`")
    else:
        yield ok("service", unit["StatusText"])
