"""A running node whose files, disk or ports fail it."""

import shutil
import socket
import sqlite3
import subprocess
import sys
import urllib.request
from contextlib import closing

import pytest

from edged.api import UserError
from edged.gallery import Gallery
from edged.runtime import Node
from edged.storage.database import CONTENTS
from support.scenes import Scripted, ScriptedView, configured, said, view
from support.servers import until, write_video
from tests.gallery.harm import HARMS
from tests.services.web.site import running


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A node's folder after it has let Ada in."""
    with running(folder := tmp_path_factory.mktemp("whole")) as site:
        site.enrol("Ada", "s5")
        site.visit("s5", "granted")
    return folder


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("gallery.db", "emptied"),
        ("doors.db", "deleted"),
        ("audit.db", "overwritten"),
        ("web.db", "zeroed"),
    ],
)
def test_a_node_starts_with_a_damaged_file_and_only_its_door_is_shut(whole, tmp_path, name, harm):
    shutil.copytree(whole, tmp_path, dirs_exist_ok=True)
    if harm == "deleted":  # as in a folder that the first release wrote
        (tmp_path / "data/.doors.created").unlink()
        with closing(sqlite3.connect(tmp_path / "data/audit.db")) as db:
            db.execute("DROP TABLE retention")
    HARMS[harm](tmp_path / "data" / name)
    with running(tmp_path, signed_in=False) as site:
        assert f"edged reset {name}" in site.node.health().troubles[name]
        site.visit("s5", "denied")
        heard = until(lambda: ("left" in dict(said(site.events))) and dict(said(site.events)))
    assert "granted" not in heard
    assert ("unknown" in heard) if name == "gallery.db" else (heard["recognized"] == "Ada")


@pytest.mark.parametrize(
    ("name", "harm"), [("gallery.db", "overwritten"), ("doors.db", "emptied"), ("audit.db", "deleted")]
)
def test_damage_under_a_running_node_is_found(whole, tmp_path, name, harm):
    shutil.copytree(whole, tmp_path, dirs_exist_ok=True)
    with running(tmp_path) as site:
        assert not CONTENTS.keys() & site.node.health().troubles.keys()
        HARMS[harm](tmp_path / "data" / name)
        until(lambda: name in site.node.health().troubles)
        site.visit("s5", "denied")
        assert "granted" not in dict(said(site.events))
        assert site.node.health().people == (name != "gallery.db")


def test_a_change_soon_needs_no_journal_to_survive(tmp_path):
    config, copy = configured(tmp_path), tmp_path / "copy"
    with Node(config) as node:
        node.gallery.add(name="Ada")
        until(lambda: not (config.data_dir / "gallery.db-wal").stat().st_size)
        copy.mkdir()
        shutil.copy(config.data_dir / "gallery.db", copy)
    assert [person.name for person in Gallery(copy).people()] == ["Ada"]


def test_a_second_daemon_is_refused_and_a_recording_is_not(tmp_path):
    stage, clip = ScriptedView(), write_video(tmp_path / "clip.mp4", [view()])
    with Node(configured(tmp_path)):
        with pytest.raises(UserError, match="already running on"):
            Node(configured(tmp_path, node="other", camera={"front": Scripted(script=stage)})).start()
        with Node(configured(tmp_path, camera={"front": {"url": str(clip)}})) as player:
            assert player.wait(60)
    assert stage.opened == 0
    with Node(configured(tmp_path)) as successor:
        assert successor.health().ok


def test_a_console_that_cannot_listen_stops_no_camera_and_listens_once_it_can(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        config = configured(tmp_path, camera={"front": Scripted(script=ScriptedView())}, web={"port": port})
        with Node(config) as node:
            assert "cannot listen" in node.health().troubles["web"]
            until(lambda: node.newest("front"))
            taken.close()
            until(lambda: node.health().ok)
            assert urllib.request.urlopen(f"http://127.0.0.1:{port}/").status == 200


def test_a_certificate_that_cannot_be_used_is_reported_and_nothing_is_served(tmp_path):
    with Node(configured(tmp_path, web={"port": 0, "tls_cert": "gone", "tls_key": "gone"})) as node:
        assert "cannot use" in node.health().troubles["web"]


ON_A_FULL_DISK = """
import resource, signal, sys
from contextlib import suppress
from pathlib import Path
from edged.api import UserError
from edged.runtime import Node
from support.scenes import configured
from support.servers import until

with Node(configured(Path(sys.argv[1]))) as node:
    if sys.argv[2] == "full":
        with suppress(OSError):
            (filler := Path(sys.argv[1], "filler")).write_bytes(bytes(2**22))
    else:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, -1))
        with suppress(UserError):
            node.gallery.add(name="Ada")
    print(*until(lambda: node.health().troubles).values())
    filler.unlink() if sys.argv[2] == "full" else resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    until(lambda: node.health().ok)
"""


@pytest.mark.parametrize("disk", ["full", pytest.param("over its quota", marks=pytest.mark.long)])
def test_a_disk_that_takes_no_more_shows_in_health_until_it_does(tmp_path, disk):
    mounted = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=2m none "$0" && exec "$@"', tmp_path]
    if disk != "full":
        mounted = []
    elif not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace of its own")
    command = [*mounted, sys.executable, "-c", ON_A_FULL_DISK, tmp_path, disk]
    assert "is full" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
