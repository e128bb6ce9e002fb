"""The installer and the unit, under a real systemd in a container. See docs/install.md for how to run it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import cv2
import pytest

from support.servers import until

TEMPLATE = os.environ.get("EDGED_TEST_ROOT")
pytestmark = [
    pytest.mark.long,
    pytest.mark.timeout(3000),
    pytest.mark.skipif(not TEMPLATE, reason="needs root, systemd-nspawn and $EDGED_TEST_ROOT"),
]
INSTALL = "/checkout/deploy/install.sh"
OFFLINE = "PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels"
METRICS = (
    """python3 -c 'import urllib.request as u; print(u.urlopen("http://localhost:9464").read().decode())'"""
)
BROKER = """
cp /checkout/deploy/mosquitto/edged.conf /etc/mosquitto/conf.d/
install -g mosquitto -m 640 /checkout/deploy/mosquitto/edged.acl /etc/mosquitto/
touch /etc/mosquitto/edged.passwd
mosquitto_passwd -b /etc/mosquitto/edged.passwd porch secret
chown root:mosquitto /etc/mosquitto/edged.passwd && chmod 640 /etc/mosquitto/edged.passwd
systemctl restart mosquitto
"""
DOOR = """
[door.main]
camera = "front"
allow = ["Ada"]
relay.use = "fake"
[liveness]
[web]
[metrics]
"""
# Inside the sandbox: the clock can be read, a device of the group gpio opens, and homes are hidden.
PROBE = """
mknod -m 660 /dev/gpiochip0 c 1 3; chgrp gpio /dev/gpiochip0
mkdir /run/systemd/system/edged.service.d
cat > /run/systemd/system/edged.service.d/probe.conf <<END
[Service]
ExecStartPost=python3 -c "import ctypes as c; assert c.CDLL(None).adjtimex(c.create_string_buffer(512)) >= 0"
ExecStartPost=sh -ec ": > /dev/gpiochip0; test ! -e /home/pi"
END
systemctl daemon-reload
"""


class Machine:
    """A copy of the template. It has the host's network until it boots, and none after that."""

    def __init__(self, root):
        self.root, self._booted = root, None
        subprocess.run(["cp", "-a", TEMPLATE, root], check=True)
        (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
        checkout = Path(__file__).parents[2]
        self._nspawn = ["systemd-nspawn", "--quiet", "--register=no", "--link-journal=no", "-D", root]
        self._nspawn += [f"--bind-ro={checkout}:/checkout", "--system-call-filter=adjtimex clock_adjtime"]
        self._nspawn += ["--keep-unit"] * (not Path("/run/systemd/system").exists())
        self._enter = [*self._nspawn, "--pipe", "--resolv-conf=copy-host"]

    def boot(self):
        command = [*self._nspawn, "--boot", "--private-network", "--console=passive"]
        self._booted = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        search = ["pgrep", "--exact", "--parent", str(self._booted.pid), "systemd"]
        init = until(lambda: subprocess.run(search, capture_output=True, text=True, check=False).stdout)
        self._enter = ["nsenter", "--all", "--target", init.strip()]
        until(lambda: self("systemctl is-system-running --wait || true") in ("running", "degraded"), 300)

    def halt(self):
        if self._booted:
            try:
                self("journalctl -u edged --no-pager")
            finally:
                self._booted.terminate()
                self._booted.wait(120)

    def __call__(self, script, status=0):
        clean = ["env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "LANG=C.UTF-8", "HF_HUB_OFFLINE=1"]
        command = [*self._enter, *clean, "sh", "-ec", script]
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        print(f"$ {script}\n{result.stdout}{result.stderr}", flush=True)
        assert result.returncode == status
        return result.stdout.strip()

    def unit(self, name):
        return self(f"systemctl show edged --value --property {name}")

    def people(self):
        return [person["name"] for person in json.loads(self("edged people list --json"))]

    def health(self):
        return json.loads(self("mosquitto_sub -u porch -P secret -t edged/porch/health -C 1 -W 60"))


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path / "root")
    yield machine
    machine.halt()


def test_from_installing_to_uninstalling(machine, faces, models):
    sh, root = machine, machine.root
    sh("apt-get update -qq; apt-get install -yqq --no-install-recommends mosquitto-clients mosquitto")
    sh("useradd --create-home pi; chmod 700 /home/pi; groupadd --system gpio")
    cv2.imwrite(str(root / "home/pi/ada.png"), faces.frame("s5", 1))
    shutil.copytree(models, root / "home/pi/models")

    # As on an SD card image: systemd is not running yet.
    sh(f"{INSTALL} --node porch --mqtt mqtt://porch:secret@localhost --camera /dev/video0")
    sh("/opt/edged/venv/bin/pip download --quiet --dest /wheels setuptools")
    machine.boot()
    until(lambda: machine.unit("ActiveState") == "active", 300)
    assert set(sh("id -nG edged").split()) >= {"video", "gpio"}
    assert sh("stat -c '%U:%G %a' /etc/edged/edged.toml /var/lib/edged") == "root:edged 640\nedged:edged 700"
    sh(BROKER)

    # sudo reaches the service's gallery, even beside another config, and leaves nothing to root.
    sh("cd /home/pi; touch edged.toml; sudo edged models fetch --from models")
    sh("sudo -u edged sh -c 'cat /var/lib/edged/models/*' > /dev/null")
    sh("cd /home/pi; sudo edged enroll Ada ada.png")
    until(lambda: machine.health()["people"] == 1)
    assert sh("find /var/lib/edged ! -user edged") == ""
    sh("cd /; sudo -u pi edged people list", status=2)
    sh("echo 'data_dir = \"/var/lib/edged\"' > /etc/edged/other.toml")
    report = sh("cd /; sudo -u pi edged -c /etc/edged/other.toml doctor", status=1)
    assert "with sudo" in report
    assert "chown" not in report  # That would take the gallery from the service.

    # The neural stages, a door and a credential all work inside the sandbox.
    sh("systemd-run --quiet python3 -m http.server --bind 127.0.0.1 --directory /home/pi 8000")
    camera = "--camera http://localhost:8000/ada.png"
    sh(f"sudo edged init --force --profile neural --mqtt mqtt://porch:secret@localhost {camera}")
    sh(PROBE)
    config = root / "etc/edged/edged.toml"
    good = config.read_text().replace('password = "secret"', 'password_file = "mqtt-password"') + DOOR
    config.write_text(good := good.replace("#rotate = 180", "frozen_after_s = 0"))
    sh("umask 077; echo secret > /etc/edged/mqtt-password; systemctl restart edged")
    status = "mosquitto_sub -u porch -P secret -t edged/porch/status -C 1 -W 60"
    until(lambda: sh(status) == "online")
    until(lambda: 'recognized"} 1' in sh(METRICS))
    report = sh("cd /home/pi; sudo edged doctor")
    assert "large and clear enough" in report
    assert "ok      service: Running as porch" in report

    # A reload keeps the process, and a bad config leaves the old one running.
    pid = machine.unit("MainPID")
    config.write_text(good + "nonsense")
    sh("systemctl reload edged")
    until(lambda: "refused" in machine.unit("StatusText"))
    config.write_text(good)
    sh("systemctl reload edged")
    until(lambda: "Reloaded" in machine.unit("StatusText") and sh(status) == "online")
    assert machine.unit("MainPID") == pid

    # The watchdog is fed while it runs, and replaces it when it hangs. The relay is released between.
    fed = machine.unit("WatchdogTimestampMonotonic")
    until(lambda: machine.unit("WatchdogTimestampMonotonic") != fed)
    sh(f"kill -STOP {pid}")
    sh(f"timeout 200 tail --pid {pid} -f /dev/null")
    until(lambda: machine.unit("NRestarts") == "1" and machine.unit("ActiveState") == "active", 300)
    assert "Door main: locked" in sh("journalctl -u edged").partition("Watchdog timeout")[2]

    # An upgrade replaces the code and nothing else.
    (stale := next(root.glob("opt/edged/venv/lib/*/site-packages/edged/errors.py"))).write_text("broken")
    sh(f"{OFFLINE} {INSTALL} upgrade")
    assert "UserError" in stale.read_text()
    assert (config.read_text(), machine.people(), machine.unit("ActiveState")) == (good, ["Ada"], "active")

    sh(f"cp -a /opt/edged /kept; {INSTALL} uninstall; {INSTALL} uninstall")
    sh("pgrep -u edged", status=1)
    assert sh("find /etc/systemd /opt /usr/local -name 'edged*'") == ""
    sh(f"mv /kept /opt/edged; {OFFLINE} {INSTALL}")  # The old environment spares a download.
    assert (config.read_text(), machine.people(), machine.unit("ActiveState")) == (good, ["Ada"], "active")
