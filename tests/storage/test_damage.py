"""Whatever happens to a file, it reads as it was stored or not at all."""

import os
import random
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edged.api import UserError
from edged.gallery import Gallery
from edged.gallery.templates import EVAL_FOLDER, EVAL_KEPT_S, TemplateCache
from edged.history import Filter, HistoryStore, VisitRecord
from edged.services.audit import AuditLog
from edged.services.door.store import DoorStore, GroupAccess
from edged.services.web.accounts import Accounts
from edged.storage.database import CONTENTS, Damaged, examine
from support.servers import until
from tests.gallery.crops import crop
from tests.gallery.harm import HARMS

RELEASED = Path(__file__).parents[1] / "format1/gallery.db"
READERS = {
    "gallery.db": (Gallery, lambda gallery: (gallery.people(), gallery.setting("authority"))),
    "doors.db": (DoorStore, lambda store: store.access("main")),
    "history.db": (HistoryStore, lambda store: store.page(Filter(), 9)),
    "web.db": (Accounts, lambda accounts: accounts.tokens()),
    "audit.db": (lambda folder: AuditLog(Gallery(folder)), lambda log: log.entries()),
}


def read(folder, name):
    make, ask = READERS[name]
    with closing(make(folder)) as store:
        return ask(store)


@pytest.fixture
def data(edged):
    with closing(Gallery(edged.data)) as gallery, closing(AuditLog(gallery)) as log:
        for name in ("Ada", "Bo", "Cy"):
            gallery.update(gallery.add([crop(name.encode() * 900)], name=name).id, groups=["cleaners"])
        log.entries()
    with closing(DoorStore(edged.data)) as store, closing(Accounts(edged.data)) as accounts:
        for hours in ("mon 08:00-09:00", "mon 18:00-20:00"):
            store.set_access("main", GroupAccess("cleaners", (hours,), "UTC"))
            accounts.issue("kiosk", "porch", "main")
    with closing(HistoryStore(edged.data)) as history:
        history.put(VisitRecord("v", "front", 0, 1))
    return edged.data


@pytest.mark.parametrize("name", CONTENTS)
@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_file_is_refused_and_left_alone_until_it_is_restored(data, name, harm):
    path, before = data / name, read(data, name)
    whole = path.read_bytes()
    HARMS[harm](path)
    harmed = path.exists() and path.read_bytes()
    for attempt in (lambda: examine(path), lambda: read(data, name)):
        with pytest.raises(Damaged, match=f"edged reset {name}"):
            attempt()
    assert (path.exists() and path.read_bytes()) == harmed
    path.write_bytes(whole)
    assert read(data, name) == before


def flipped(whole, chance):
    """One bit, of a byte that is in use."""
    harmed = np.frombuffer(whole, np.uint8).copy()
    harmed[chance.choice(np.flatnonzero(harmed))] ^= 1 << chance.randrange(8)
    return harmed.tobytes()


FLIPS = pytest.mark.parametrize("flips", [100, pytest.param(5000, marks=pytest.mark.long)])


@FLIPS
@pytest.mark.parametrize("name", ["gallery.db", "doors.db", "web.db"])
def test_no_flipped_bit_changes_who_may_enter(data, name, flips):
    before, whole, chance, refused = read(data, name), (data / name).read_bytes(), random.Random(1), 0
    for _ in range(flips):
        for journal in data.glob(f"{name}-*"):
            journal.unlink()
        (data / name).write_bytes(flipped(whole, chance))
        try:
            assert read(data, name) == before
        except UserError:
            refused += 1
    assert refused


@FLIPS
def test_no_flipped_bit_changes_a_cached_template(tmp_path, flips):
    path, chance, lost = tmp_path / "templates.db", random.Random(1), 0
    stored = {key: np.random.default_rng(0).random(128) + number for number, key in enumerate("abc")}
    with closing(TemplateCache(path)) as cache:
        cache.put([("matcher", key, {"values": values}) for key, values in stored.items()])
    whole = path.read_bytes()
    for _ in range(flips):
        path.write_bytes(flipped(whole, chance))
        with closing(TemplateCache(path)) as cache:
            found = cache.get("matcher", list(stored))
        assert all(np.array_equal(template["values"], stored[key]) for key, template in found.items())
        lost += len(found) < len(stored)
    assert lost


def test_a_changed_template_is_made_again_from_its_crop(edged):
    edged("enroll", "Ada", edged.photo("s6", 4))
    before = edged("identify", "--json", probe := edged.photo("s6", 5)).out
    with closing(sqlite3.connect(edged.data / "cache/templates.db")) as db, db:
        [(packed,)] = db.execute("SELECT arrays FROM templates")
        db.execute("UPDATE templates SET arrays = ?", (packed[:200] + bytes(len(packed) - 200),))
    assert edged("identify", "--json", probe).out == before


def test_two_processes_share_a_cache_that_one_began_again(tmp_path):
    daemon, command = (TemplateCache(tmp_path / "templates.db") for _ in range(2))
    daemon.put([("matcher", "old", None)])
    command.discard()
    command.put([("matcher", "a", None)])
    daemon.put([("matcher", "b", None)])
    assert daemon.missing("matcher", ["a", "b"]) == command.missing("matcher", ["a", "b"]) == set()


def test_a_changed_crop_is_found_and_the_rest_can_still_be_read(data):
    path = data / "gallery.db"
    path.write_bytes(path.read_bytes().replace(b"AdaAda", b"AdaAdb", 1))
    with pytest.raises(Damaged, match="photos"):
        examine(path)
    assert len(read(data, "gallery.db")[0]) == 3


def test_writes_by_a_program_that_keeps_no_checksums_are_not_damage(data):
    with closing(sqlite3.connect(data / "doors.db", isolation_level=None)) as db:
        db.execute("REPLACE INTO access VALUES ('main', 'cleaners', 'cleaners', NULL, 'Europe/Rome')")
        db.execute("VACUUM")
    examine(path := data / "doors.db")
    assert read(data, "doors.db") == [GroupAccess("cleaners", None, "Europe/Rome")]
    path.write_bytes(path.read_bytes().replace(b"Rome", b"Riga"))
    with pytest.raises(Damaged):
        read(data, "doors.db")


def test_a_released_gallery_opens_and_is_checked_from_then_on(tmp_path):
    path = Path(shutil.copy(RELEASED, tmp_path))
    examine(path)
    assert read(tmp_path, "gallery.db")[0]
    path.write_bytes(path.read_bytes().replace(b'"name": "', b'"name":"x'))
    with pytest.raises(Damaged):
        Gallery(tmp_path)


@pytest.mark.parametrize("harm", ["emptied", "deleted"])
def test_a_gallery_is_missed_in_a_released_folder_too(data, harm):
    for marker in data.glob(".*.created"):
        marker.unlink()
    HARMS[harm](data / "gallery.db")
    with pytest.raises(Damaged):
        Gallery(data, create=False)


@pytest.mark.parametrize("left", ["gallery.db", ".new-x/gallery.db"])
def test_what_a_kill_leaves_during_creation_is_a_fresh_start(tmp_path, left):
    (tmp_path / left).parent.mkdir(exist_ok=True)
    (tmp_path / left).touch()
    examine(tmp_path / "gallery.db")
    with closing(Gallery(tmp_path)) as gallery:
        gallery.add(name="Ada")
    assert [person.name for person in read(tmp_path, "gallery.db")[0]] == ["Ada"]


def test_several_that_create_a_gallery_at_once_share_one(tmp_path):
    def add(number):
        with closing(Gallery(tmp_path / "data")) as gallery:
            gallery.add(name=f"Person {number}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(6)))
    assert len(read(tmp_path / "data", "gallery.db")[0]) == 6


@pytest.mark.parametrize("name", CONTENTS)
def test_reset_empties_only_a_damaged_file_and_only_when_told_to(edged, data, name):
    assert "not damaged" in edged("reset", name, "--yes").err
    others = {other: read(data, other) for other in CONTENTS.keys() - {name, "audit.db"}}
    HARMS["truncated"](data / name)
    assert edged("reset", name, typed="n\n").status == 2
    assert f"edged reset {name}" in edged("doctor").out
    assert edged("reset", name, "--yes").status == 0
    assert "edged reset" not in edged("doctor").out
    assert read(data, "audit.db")[0][3:8:4] == ("reset", name)
    assert name == "audit.db" or read(data, name) in ([], ([], None))
    assert others == {other: read(data, other) for other in others}


@pytest.mark.parametrize("read_by_backup", ["gallery.db", "cache/templates.db"])
def test_a_removal_during_a_backup_holds_nobody_up_and_is_erased_later(edged, data, read_by_backup, caplog):
    with closing(Gallery(data)) as gallery:
        gallery.templates.missing("matcher", ["opens it"])
    with closing(Gallery(data)) as gallery, closing(sqlite3.connect(data / read_by_backup)) as backup:
        ada, bo = gallery.find("Ada"), gallery.find("Bo")
        gallery.cache_templates([("matcher", ada.photos[0], {"values": np.frombuffer(b"AdaAda", np.uint8)})])
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM sqlite_master").fetchall()
        (removal := threading.Thread(target=gallery.remove, args=[ada.id])).start()
        until(lambda: gallery.get(ada.id) is None)
        gallery.store_settings(written=True)
        assert gallery.get(bo.id) == bo and removal.is_alive()
        removal.join()
        assert "backup" in caplog.text
        backup.rollback()
        gallery.finish_erasing()
        assert b"AdaAda" not in edged.stored_bytes()


def test_templates_of_eval_expire_whatever_runs_next(edged, data):
    (folder := data / EVAL_FOLDER / "ab").mkdir(parents=True)
    for name, age_s in {"old": EVAL_KEPT_S + 60, "new": 60, "ahead": -365 * 86400}.items():
        (folder / f"{name}.npz").touch()
        os.utime(folder / f"{name}.npz", (0, time.time() - age_s))
    edged.people()
    assert [path.stem for path in folder.iterdir()] == ["new"]
