import re
import subprocess
from pathlib import Path

import pytest

from support.servers import MOSQUITTO, Broker

SHIPPED = Path(__file__).parents[2] / "deploy/mosquitto"


@pytest.fixture
def shipped_broker(tmp_path):
    """Mosquitto on the shipped config and ACL, moved to loopback. Every account's password is `secret`."""
    if not MOSQUITTO:
        pytest.skip("needs mosquitto")
    passwords = tmp_path / "edged.passwd"
    passwords.write_text("office:secret\nporch:secret\nhomeassistant:secret\n")
    subprocess.run(["mosquitto_passwd", "-U", passwords], check=True)
    # Mosquitto 2.1 never matches a pattern whose %u or %c is only a part of a level, so no version gets one.
    rules = re.sub(r"(?m)^pattern .*([^/ ]%[uc]|%[uc][^/\n]).*$", "", (SHIPPED / "edged.acl").read_text())
    (tmp_path / "edged.acl").write_text(rules)
    settings = (SHIPPED / "edged.conf").read_text().replace("/etc/mosquitto", str(tmp_path))
    with Broker(tmp_path, settings.replace("\nlistener 1883\n", "\n")) as broker:
        yield broker
