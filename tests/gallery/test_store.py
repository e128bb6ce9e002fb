import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timezone

import numpy as np
import pytest

from edged.api import UserError
from edged.gallery import Gallery
from edged.gallery.templates import KEPT_FINGERPRINTS, pack, unpack
from edged.storage.files import hand_over
from tests.gallery.crops import crop


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_removed_person_is_in_no_file_while_a_daemon_holds_them_open(gallery):
    """Many small rows, removed in a random order, are what makes SQLite leave stale copies about."""
    daemon, chance = Gallery(gallery.path.parent), random.Random(1)
    marks = {}
    for number in range(150):
        mark = f"<{number}>".encode()
        photo = crop((b"crop" + mark) * chance.choice([1, 9, 400]))
        person = gallery.add([photo], name=f"first{mark.decode()}", external_id=f"id{mark.decode()}")
        gallery.update(person.id, name=f"name{mark.decode()}")
        template = {"values": np.frombuffer((b"template" + mark) * chance.choice([1, 9, 400]), np.uint8)}
        assert daemon.cache_templates([("matcher", photo.key, template)])
        marks[person.id] = [kind + mark for kind in (b"first", b"name", b"id", b"crop", b"template")]
    for person_id in chance.sample(sorted(marks), 140):
        gallery.remove(person_id)
        stored = on_disk(gallery.path.parent)
        assert [mark for mark in marks.pop(person_id) if mark in stored] == []
    assert all(mark in stored for kept in marks.values() for mark in kept[1:])
    assert {person.id for person in daemon.people()} == set(marks)


def test_a_template_finished_after_its_person_was_removed_is_not_stored(gallery):
    photo = crop(b"crop")
    gallery.remove(gallery.add([photo], name="Ada").id)
    gallery.cache_templates([("matcher", photo.key, {"values": np.ones(3)})])
    assert gallery.templates.get("matcher", [photo.key]) == {}


def test_another_process_sees_each_change_even_after_the_log_was_pruned(gallery):
    other = Gallery(gallery.path.parent)
    ada, bo = gallery.add(name="Ada"), gallery.add(name="Bo")
    assert other.people() == [ada, bo]
    gallery.remove(ada.id)
    bo = gallery.update(bo.id, name="Ada", enabled=False)
    gallery.forget_changes(datetime.max.replace(tzinfo=timezone.utc, year=9000))
    assert (other.people(), other.named("ada"), other.named("Bo")) == ([bo], [bo], [])


def test_changes_are_logged_with_their_actor_and_no_name(gallery):
    ada = gallery.add([crop(b"1")], name="Ada", actor="web:admin")
    gallery.update(ada.id, name="Ada King", groups=["staff"], actor="web:admin")
    gallery.update(ada.id, groups=["staff"])
    gallery.remove(ada.id, actor="web:root")
    assert [change[2:] for change in gallery.changes()] == [
        ("web:admin", "enrolled", ada.id, "1 photo added"),
        ("web:admin", "changed", ada.id, "Renamed; Put in staff"),
        ("web:root", "removed", ada.id, ""),
    ]


def test_a_refused_edit_stores_nothing(gallery):
    gallery.add(name="Ada", external_id="7")
    gallery.add(name="Ada")
    photo = crop(b"1")
    for details in ({"name": "Bo", "external_id": "7"}, {"name": "ADA"}):
        with pytest.raises(UserError):
            gallery.add([photo], **details)
    assert (len(gallery.people()), gallery.photo(photo.key), gallery.revision) == (2, None, 2)


def test_files_are_private_and_reading_creates_none(tmp_path):
    assert Gallery(tmp_path / "none", create=False).people() == []
    gallery = Gallery(tmp_path / "data")
    gallery.remove(gallery.add([crop(b"1")], name="Ada").id)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_every_file_to_the_service_user_and_follows_no_link(edged):
    edged.data.mkdir()
    os.chown(edged.data, 4321, 4321)
    (edged.data / "models").mkdir()
    (edged.data / "models" / "converted.onnx").touch()
    assert edged("enroll", "Ada", edged.photo("s5", 1)).status == 0
    assert {(path.stat().st_uid, path.stat().st_gid) for path in edged.data.rglob("*")} == {(4321, 4321)}
    (edged.data / "soft").symlink_to(edged.folder)
    (edged.data / "hard").hardlink_to(edged.config)
    hand_over(edged.data)
    assert edged.folder.stat().st_uid == edged.config.stat().st_uid == 0


def test_a_newer_or_damaged_gallery_is_refused_and_left_alone(gallery, tmp_path):
    with closing(sqlite3.connect(gallery.path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="newer edged"):
        Gallery(gallery.path.parent)
    (tmp_path / "gallery.db").write_bytes(b"not a database" * 99)
    with pytest.raises(UserError, match="damaged"):
        Gallery(tmp_path)
    assert (tmp_path / "gallery.db").read_bytes() == b"not a database" * 99


def test_a_disk_that_takes_no_more_gives_a_clear_error_and_loses_nothing(edged):
    edged("enroll", "Ada", edged.photo("s6", 4))
    limited = (
        "import resource as r; from edged.cli import main; r.setrlimit(r.RLIMIT_FSIZE, (33_000,) * 2); main()"
    )
    photos = [edged.save(f"{number}.png", edged.faces.frame("s5", number)) for number in (1, 2, 3)]
    command = [sys.executable, "-c", limited, "-c", edged.config, "enroll", "Bo", *photos]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 2 and "disk is full" in ran.stderr and "Traceback" not in ran.stderr
    assert edged.names() == edged.identified(edged.photo("s6", 4)) == ["Ada"]


ON_A_FULL_DISK = """
import sys
from pathlib import Path
from edged.api import UserError
from edged.gallery import Gallery

data, filler = Path(sys.argv[1]), Path(sys.argv[1], "filler")
first = Gallery(data)
first.add(name="Ada")
first.close()
try:
    filler.write_bytes(bytes(2**21))
except OSError:
    gallery = Gallery(data)
print(*(person.name for person in gallery.people()))
try:
    gallery.add(name="Bo")
except UserError as error:
    print(error)
filler.unlink()
gallery.add(name="Cy")
print(*(person.name for person in gallery.people()))
"""


def test_a_gallery_opens_on_a_full_disk_and_is_writable_once_there_is_room(tmp_path):
    mounted = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=1m none "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace of its own")
    command = [*mounted, sys.executable, "-c", ON_A_FULL_DISK, tmp_path]
    before, refusal, after = subprocess.check_output(command, text=True).splitlines()
    assert (before, after) == ("Ada", "Ada Cy") and "disk is full" in refusal


def test_templates_keep_their_types_and_shapes():
    template = {
        "a": np.arange(6, dtype=np.float16).reshape(2, 3).T,
        "none": np.empty((0, 8), np.uint8),
        "one": np.array(3),
    }
    restored = unpack(pack(template))
    assert all(np.array_equal(restored[k], v) and restored[k].dtype == v.dtype for k, v in template.items())


def test_templates_of_matchers_long_out_of_use_are_dropped(gallery):
    for number in range(KEPT_FINGERPRINTS + 1):
        gallery.templates.put([(f"matcher{number}", "key", None)])
    assert [gallery.templates.get(f"matcher{number}", ["key"]) for number in (0, 1)] == [{}, {"key": None}]
