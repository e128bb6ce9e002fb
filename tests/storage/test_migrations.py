import sqlite3
from contextlib import closing

import pytest

from edged.storage.database import Damaged, Database, TooNew

SCHEMA = ("CREATE TABLE things (name TEXT)",)
COLOUR = ("ALTER TABLE things ADD COLUMN colour TEXT DEFAULT 'red'",)
SIZE = ("ALTER TABLE things ADD COLUMN size INTEGER", "UPDATE things SET size = length(name)")


@pytest.fixture
def opened(tmp_path):
    def database(*migrations):
        return closing(Database(tmp_path / "things.db", SCHEMA, migrations, checked=["things"]))

    with database() as first, first.write() as db:
        db.execute("INSERT INTO things VALUES ('brick')")
    return database


def test_a_file_takes_each_step_that_it_lacks_once_and_keeps_its_checksum(opened):
    for _ in range(2):
        with opened(COLOUR, SIZE) as database:
            assert database.read("SELECT * FROM things") == [("brick", "red", 5)]
            database.verify()


def test_an_older_release_refuses_a_migrated_file(opened):
    with opened(COLOUR), opened() as older, pytest.raises(TooNew, match="Upgrade edged"):
        older.require()


def test_a_step_that_fails_leaves_the_file_as_it_was(opened):
    with opened(COLOUR, ("UPDATE missing SET x = 1",)) as broken, pytest.raises(Damaged):
        broken.require()
    with opened() as database:
        assert database.read("SELECT * FROM things") == [("brick",)]


def test_a_migration_does_not_hide_damage(opened, tmp_path):
    path = tmp_path / "things.db"
    path.write_bytes(path.read_bytes().replace(b"brick", b"brink"))
    with opened(COLOUR) as database, pytest.raises(Damaged, match="checksum"):
        database.require()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchall() == [(1,)]
