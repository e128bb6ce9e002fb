import os
import pwd
import stat
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from edged.cli import build_app
from edged.config import load_config
from edged.doctor import examine
from edged.doctor.cameras import check_cameras
from edged.doctor.framing import SampleFrame, appraise, best_frame
from edged.doctor.machine import check_broker, check_clock, check_disk, file_system
from edged.doctor.permissions import check_permissions
from edged.doctor.recognition import check_gallery
from edged.recognition import Recogniser
from edged.runtime import Node
from support.scenes import Scripted, ScriptedView, configured, enrol, jpeg, view
from support.servers import Broker, HttpCamera, free_port, needs_mosquitto, until

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture(scope="module")
def recogniser(tmp_path_factory):
    config = configured(tmp_path_factory.mktemp("node"))
    return Recogniser(config, config.context())


def failures(folder, text):
    (path := folder / "edged.toml").write_text(text)
    found = [finding for finding in examine(path, folder, 0) if finding.level == "FAILED"]
    assert all(finding.fix for finding in found)
    return {finding.part: f"{finding.text} {finding.fix}" for finding in found}


def test_a_sound_node_passes_and_a_marked_frame_is_saved(tmp_path):
    path = tmp_path / "edged.toml"
    command = ["-c", path, "doctor", "--frames", tmp_path, "--seconds", "0.2"]
    with HttpCamera(lambda: jpeg(view("Ada"))) as camera, Broker(tmp_path) as broker:
        path.write_text(f'[camera.front]\nurl = "{camera.url}/mjpeg"\n{broker.table}')
        enrol(load_config(path), "Ada")
        result = CliRunner().invoke(build_app(), map(str, command), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    for part in ("config", "permissions", "models", "calibration", "broker"):
        assert f"ok      {part}: " in result.output
    assert "1 enrolled" in result.output
    assert "large and clear enough" in result.output
    marked = cv2.imread(str(saved := tmp_path / "edged-doctor-front.jpg")).astype(int)
    assert (marked[..., 1] - marked[..., 2] > 60).sum() > 300  # green, in a grey scene
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


def test_a_broken_config_fails_with_the_key(tmp_path):
    (path := tmp_path / "edged.toml").write_text("[mqtt]\nhots = 'x'")
    result = CliRunner().invoke(build_app(), ["-c", str(path), "doctor"])
    assert result.exit_code == 1
    assert "did you mean 'host'" in result.output


def test_every_fault_is_found_in_one_run_and_no_password_is_shown(tmp_path):
    (tmp_path / "data").mkdir(0o700)
    (tmp_path / "data/gallery.db").write_bytes(b"not a database" * 100)
    found = failures(
        tmp_path,
        f"""
        models_dir = "empty"
        detector.use = "yunet"
        camera.dead.url = "rtsp://admin:hunter2@127.0.0.1:{free_port()}/hunter2"
        camera.usb.url = "/dev/v4l/by-id/unplugged"
        camera.clip.url = "gone.mp4"
        mqtt = {{ host = "127.0.0.1", port = {free_port()}, username = "u", password = "hunter2" }}
        """,
    )
    assert set(found) == {"models", "gallery", "broker", "camera dead", "camera usb", "camera clip"}
    assert "edged models fetch" in found["models"]
    assert "hunter2" not in str(found)


def test_a_node_that_can_name_nobody_fails(tmp_path):
    assert "edged calibrate" in failures(tmp_path, "[matcher.vote]")["calibration"]


def test_a_damaged_calibration_fails(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/calibration.json").write_text("{")
    assert set(failures(tmp_path, "")) == {"calibration"}


def test_a_camera_that_the_daemon_holds_is_not_opened_again(tmp_path, recogniser):
    stage = ScriptedView("Ada")
    config = configured(tmp_path, camera={"front": Scripted(script=stage)})
    with Node(config) as node:
        until(lambda: node.newest("front"))
        found = list(check_cameras(config, recogniser, tmp_path, 0))
    assert [finding.level for finding in found] == ["ok", "ok"]
    assert stage.opened == 1


@pytest.mark.parametrize(
    ("scene", "options", "expected"),
    [
        ("small", {}, "people will often be missed"),
        ("plain", {"min_face_px": 300}, "lower `min_face_px`"),
        ("plain", {"zones": [[[0, 0], [0.1, 0], [0, 0.1]]]}, "outside the zones"),
        ("sideways", {}, "rotate = 90"),
        ("sideways", {"rotate": 270}, "rotate = 0"),
        ("squeezed", {}, 'aspect = "4:3"'),
        ("half width", {}, "a 960x1080 picture is nearly always stretched"),
        ("black", {}, "almost black"),
        ("empty", {}, "stand where visitors will"),
        ("large", {}, "substream for about 1280x720"),
    ],
)
def test_advice_on_the_picture(tmp_path, recogniser, faces, scene, options, expected):
    bgr = {
        "plain": view("Ada"),
        "small": faces.frame("s5", 1, (160, 120), 0.55, view()),
        "sideways": np.ascontiguousarray(np.rot90(view("Ada"))),
        "squeezed": cv2.resize(faces.frame("s5", 1), (320, 480)),
        "half width": faces.frame("s5", 1, (400, 500), 1.1, np.full((1080, 960, 3), 45, np.uint8)),
        "black": view() // 10,
        "empty": view(),
        "large": faces.frame("s5", 1, (900, 500), 4, np.full((1080, 1920, 3), 45, np.uint8)),
    }[scene]
    source = configured(tmp_path, camera={"c": {"url": "rtsp://127.0.0.1/main", **options}}).camera["c"]
    found = appraise("c", best_frame([SampleFrame(bgr)], recogniser, source), source, recogniser, fps=15)
    (said,) = [f"{finding.text} {finding.fix}" for finding in found if finding.level == "advice"]
    assert expected in said


@needs_mosquitto
def test_a_refused_login_and_a_refused_topic_are_told_apart(tmp_path):
    (acl := tmp_path / "acl").write_text(
        "topic write edged/porch/#\ntopic write edged/hall/#\n"
        "topic write homeassistant/device/edged_porch/config\n"
    )
    with (
        Broker(tmp_path, "allow_anonymous false") as shut,
        Broker(tmp_path, f"allow_anonymous true\nacl_file {acl}") as strict,
    ):

        def check(node, broker):
            return check_broker(
                configured(tmp_path, node=node, mqtt={"host": "127.0.0.1", "port": broker.port})
            )

        assert "`password`" in check("porch", shut).fix
        assert "edged/gate/#" in check("gate", strict).fix
        assert check("porch", strict).level == "ok"
        assert "`topic write homeassistant/device/edged_hall/config`" in check("hall", strict).fix


def test_an_unset_clock_fails_only_where_a_door_depends_on_it(tmp_path):
    def level(synchronised, **door):
        door |= {"camera": "c", "allow": ["staff"], "without_liveness": True, "timezone": "UTC"}
        return check_clock(
            configured(tmp_path, camera={"c": {"url": "0"}}, door={"d": door}), synchronised
        ).level

    hours = {"staff": ["mon-fri 08:00-12:00"]}
    assert level(False, schedule=hours) == "FAILED"
    assert level(False, schedule=hours, trust_clock=True) == level(False) == "advice"
    assert level(True, schedule=hours) == "ok"


@pytest.mark.parametrize(
    ("free_mb", "kind", "level"),
    [(10, "ext4", "FAILED"), (200, "ext4", "advice"), (900, "overlay", "advice"), (900, "ext4", "ok")],
)
def test_the_disk(free_mb, kind, level):
    assert check_disk(Path("data"), free_mb * 10**6, kind).level == level


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs Linux")
def test_the_kind_of_file_system():
    assert file_system(Path("/proc/self")) == "proc"


def test_a_gallery_and_a_password_that_everyone_can_read(tmp_path):
    config = configured(tmp_path, mqtt={"username": "u", "password": "p"})
    config.data_dir.mkdir()
    for path in (config.data_dir, config.data_dir / "gallery.db", config_path := tmp_path / "edged.toml"):
        path.touch()
        path.chmod(0o755)
    gallery, secret = check_permissions(config, config_path, is_service=False)
    assert (gallery.level, secret.level) == ("FAILED", "advice")
    assert "chmod 700" in gallery.fix
    assert str(config_path) in secret.fix


@needs_root
def test_root_checks_on_behalf_of_the_owner_of_the_data():
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # pytest's own folders are closed to others.
        (folder := Path(name)).chmod(0o755)
        config = configured(folder, mqtt={"username": "u", "password_file": "secret"})
        config.data_dir.mkdir(0o700)
        os.chown(config.data_dir, nobody := pwd.getpwnam("nobody").pw_uid, -1)
        files = [config.data_dir / "gallery.db", folder / "secret"]
        for path in files:
            path.touch(0o600)
        said = [finding.text for finding in check_permissions(config, None, is_service=False)]
        assert said == [f"nobody cannot write {files[0]}", f"nobody cannot read {files[1]}"]
        for path in files:
            os.chown(path, nobody, -1)
        assert [finding.level for finding in check_permissions(config, None, is_service=False)] == ["ok"]


@pytest.mark.parametrize("chip", ["/dev/gpiochip99", "no-such-label"])
def test_a_relay_without_its_chip_fails(tmp_path, chip):
    pytest.importorskip("gpiod")
    relay = {"use": "gpiod", "chip": chip, "line": 17, "active_low": False}
    door = {"camera": "c", "allow": ["staff"], "without_liveness": True, "relay": relay}
    config = configured(tmp_path, camera={"c": {"url": "0"}}, door={"main": door})
    found = {finding.part: finding for finding in check_permissions(config, None, is_service=False)}
    assert found["door main relay"].level == "FAILED" and chip in found["door main relay"].text


@pytest.mark.parametrize(
    ("setting", "holder"), [('urls_file = "urls"', "urls"), ('urls = ["json://127.0.0.1/a"]', "edged.toml")]
)
def test_notification_urls_are_secrets(tmp_path, setting, holder):
    (path := tmp_path / "edged.toml").write_text(f'data_dir = "data"\n[sink.apprise]\n{setting}')
    (tmp_path / "urls").write_text("json://127.0.0.1/a")
    (tmp_path / holder).chmod(0o644)
    texts = [finding.text for finding in check_permissions(load_config(path), path, False)]
    assert texts == [f"every user can read the secret in {tmp_path / holder}"]


def test_an_empty_follower_is_not_told_to_enrol(edged, elsewhere):
    for node, name in ((edged, "lobby"), (elsewhere, "yard")):
        node.config.write_text(f'node = "{name}"\n[mqtt]\nhost = "127.0.0.1"\nport = {free_port()}\n')
    edged("fleet", "init")
    (invitation := edged.folder / "invitation").write_text(edged("fleet", "invite").out)
    assert elsewhere("fleet", "join", invitation).status == 0
    assert check_gallery(load_config(elsewhere.config)).fix == "run `edged run` here and on lobby"
