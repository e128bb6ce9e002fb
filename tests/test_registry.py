import os
import subprocess
import sys


def test_a_plugin_that_fails_to_import_stops_only_a_config_that_needs_it(tmp_path):
    (tmp_path / "broken.py").write_text("import something_missing")
    (info := tmp_path / "broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[edged]\nbroken = broken\n")

    def edged(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-m", "edged", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    listed = edged("plugins")
    assert listed.returncode == 0
    assert "asift" in listed.stdout
    assert "something_missing" in listed.stderr
    (tmp_path / "edged.toml").write_text("")
    assert edged("people", "list").returncode == 0
    (tmp_path / "edged.toml").write_text("[matcher.theirs]")
    needed = edged("people", "list")
    assert needed.returncode == 2
    assert "something_missing" in needed.stderr


def test_importing_edged_turns_telemetry_off():
    code = (
        "import edged, os; print(os.environ['ORT_DISABLE_TELEMETRY'], os.environ['HF_HUB_DISABLE_TELEMETRY'])"
    )
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "1 1\n"
