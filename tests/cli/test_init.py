import os
import re
import stat
import subprocess
import sys
import time
from urllib.parse import quote

import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from edged.cli import build_app
from edged.config import load_config, parse_config
from edged.config.starter import broker_table, starter
from edged.errors import UserError
from edged.recognition import Recogniser

TOP = {"node": "porch", "data_dir": "data"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "site" / "edged.toml"


@pytest.fixture
def init(path):
    def run(*arguments, models=None):
        env = {"HF_HUB_OFFLINE": "1", "EDGED_MODELS": models and str(models)}
        command = ["-c", str(path), "init", *map(str, arguments)]
        return CliRunner().invoke(build_app(), command, env=env, catch_exceptions=False)

    return run


def test_without_models_it_writes_classic_and_says_why(init, path):
    result = init()
    assert result.exit_code == 0
    assert re.search("Profile: classic.*HF_HUB_OFFLINE", result.stdout)
    config = load_config(path)
    assert (config.detector.use, list(config.matcher)) == ("haar", ["asift", "ps", "bayes"])
    assert (config.camera, config.mqtt) == ({}, None)
    assert Recogniser(config, config.context()).warnings == []


def test_the_config_written_without_models_becomes_neural_once_they_are_fetched(init, path, models_dir):
    assert "will not know people on another day" in init().stdout
    command = ["-c", str(path), "models", "fetch", "yunet", "sface", "--from", str(models_dir)]
    assert CliRunner().invoke(build_app(), command).exit_code == 0
    config = load_config(path)
    assert (config.detector.use, list(config.matcher)) == ("yunet", ["sface"])


def test_classic_that_was_asked_for_stays_classic(init, path, models_dir):
    assert "will not know people on another day" in init("--profile", "classic", models=models_dir).stdout
    assert load_config(path, {"models_dir": str(models_dir)}).detector.use == "haar"


def test_with_models_it_writes_neural(init, path, models_dir):
    assert "Profile: neural" in init(models=models_dir).stdout
    config = load_config(path)
    assert (config.detector.use, list(config.matcher)) == ("yunet", ["sface"])


def test_neural_without_models_is_written_with_the_way_to_get_them(init, path):
    result = init("--profile", "neural")
    assert result.exit_code == 1
    assert "models fetch" in result.stdout
    assert load_config(path).detector.use == "yunet"


def test_passwords_are_kept_private_and_never_shown(init, path):
    camera = 'rtsp://admin:s3"cr\\et#{x}@127.0.0.1/main'
    result = init("--camera", camera, "--mqtt", "mqtts://porch:hun/ter@2@127.0.0.1", "--node", "porch")
    config = load_config(path)
    assert tomli.loads(path.read_text())["camera"]["front"]["url"] == camera
    assert (config.node, config.mqtt.address, config.mqtt.encrypted) == ("porch", ("127.0.0.1", 8883), True)
    assert config.mqtt.password.get_secret_value() == "hun/ter@2"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert not re.search("s3.cr|hun/ter", result.output)


def test_a_password_that_is_left_out_is_asked_for(path):
    keyboard, terminal = os.openpty()
    command = [sys.executable, "-m", "edged", "-c", path, "init", "--profile", "classic"]
    command += ["--mqtt", "mqtt://porch@127.0.0.1"]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE, start_new_session=True) as process:
        while process.poll() is None:  # The prompt discards whatever is typed before it.
            os.write(keyboard, b"a%41 @/\n")
            time.sleep(0.1)
    os.close(keyboard)
    os.close(terminal)
    assert load_config(path).mqtt.password.get_secret_value() == "a%41 @/"


def test_a_config_is_replaced_only_on_request_and_nothing_is_lost(init, path):
    path.parent.mkdir()
    path.write_text(old := 'node = "gate"\ndata_dir = "elsewhere"\n')
    with pytest.raises(UserError, match="--force"):
        init()
    assert path.read_text() == old
    init("--force")
    init("--force")
    assert path.with_suffix(".toml.old1").read_text() == old
    assert path.with_suffix(".toml.old2").exists()
    assert (load_config(path).node, load_config(path).data_dir) == ("gate", path.parent / "elsewhere")


def test_a_recording_is_found_from_wherever_the_config_lies(init, path, tmp_path, monkeypatch):
    (tmp_path / "clip.mp4").touch()
    monkeypatch.chdir(tmp_path)
    init("--camera", "clip.mp4")
    assert load_config(path).camera["front"].url == str(tmp_path / "clip.mp4")


@pytest.mark.parametrize(
    "arguments",
    [
        ("--camera", "admin:hunter2@camera/stream"),
        ("--camera", "gopher://admin:hunter2@camera"),
        ("--camera", ""),
        ("--mqtt", "ws://u:hunter2@broker"),
        ("--mqtt", "mqtt://u:hunter2@broker:99999"),
        ("--mqtt", "mqtt://u:hunter2"),
        ("--mqtt", "mqtt://u:hunter2@broker/topic"),
        ("--mqtt", "mqtt://:hunter2@broker"),
        ("--mqtt", "mqtt://u:hunter2\udcff@broker"),
        ("--mqtt", ""),
        ("--node", "a/b"),
    ],
)
def test_bad_input_writes_nothing(init, path, arguments):
    with pytest.raises(UserError) as raised:
        init(*arguments)
    assert "hunter2" not in str(raised.value)
    assert not path.parent.exists()


@pytest.mark.parametrize(
    ("url", "table"),
    [
        ("broker", {"host": "broker"}),
        (" MQTT://broker:1884/ ", {"host": "broker", "port": 1884}),
        ("tcp://[::1]:1883", {"host": "::1", "port": 1883}),
        ("u:100%@broker", {"host": "broker", "username": "u", "password": "100%"}),
        ("u:a://b%40@broker", {"host": "broker", "username": "u", "password": "a://b%40"}),
    ],
)
def test_broker_addresses_as_people_type_them(url, table):
    assert broker_table(url) == table


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_text_comes_back_from_the_file_unchanged(url, password):
    broker = broker_table(f"mqtt://u:{quote(password, safe='')}@broker")
    tables = tomli.loads(starter(TOP, "classic", url, broker))
    assert tables["camera"] == {"front": {"url": url}}
    assert tables["mqtt"] == {"host": "broker", "username": "u", "password": password}


def test_the_options_in_comments_work_once_turned_on(tmp_path):
    text = re.sub(r"(?m)^#(?=\S)", "", starter(TOP, "neural", None, None))
    config = parse_config(tomli.loads(text), tmp_path)
    assert (config.camera["front"].rotate, config.mqtt.snapshots) == (180, True)


@pytest.mark.parametrize("url", ["frigate://127.0.0.1:5000/porch", "mqtt:bell/snapshot"])
def test_a_camera_that_needs_a_broker_is_not_written_without_one(init, path, url):
    with pytest.raises(UserError, match="add --mqtt URL"):
        init("--camera", url)
    assert not path.exists()
    assert init("--camera", url, "--mqtt", "mqtt://127.0.0.1", "--profile", "classic").exit_code == 0
