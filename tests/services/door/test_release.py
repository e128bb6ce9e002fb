from typer.testing import CliRunner

from edged.cli import build_app

CONFIG = """
misspelt = true
[door.broken.relay]
use = "gpiod"
chip = "no-such-chip"
line = 17
active_low = false
[door.main]
relay = { use = "fake", file = "relay.log" }
[door.plain]
"""


def test_every_relay_is_locked_whatever_else_is_wrong(tmp_path):
    (tmp_path / "edged.toml").write_text(CONFIG)
    result = CliRunner().invoke(build_app(), ["-c", str(tmp_path / "edged.toml"), "door", "release"])
    assert (tmp_path / "relay.log").read_text().split()[1:] == ["locked"]
    assert (result.exit_code, result.stdout) == (1, "Door main: locked\n")
    assert result.stderr.startswith("Door broken: ")
