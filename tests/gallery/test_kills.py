import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from edged.gallery import Gallery

CHURN = """
import sys
from pathlib import Path
from edged import samples
from edged.api import Box, Face
from edged.config import load_config
from edged.enrolment.enroller import Enroller, EnrolmentRequest
from edged.enrolment.images import InputImage
from edged.gallery import Gallery, GalleryIndex
from edged.recognition import Recogniser

config = load_config(Path(sys.argv[1]))
gallery = Gallery(config.data_dir)
enroller = Enroller(GalleryIndex(gallery, Recogniser(config, config.context())))
shots = [InputImage("", Face(samples.photo("s5", n), Box(5, 20, 82, 82))) for n in (1, 2, 3)]
for number in range(10**6):
    enroller.enrol(EnrolmentRequest(f"Person<{sys.argv[2]}-{number}>", shots), force=True)
    print("stored", f"Person<{sys.argv[2]}-{number}>", flush=True)
    for person in gallery.people()[:-3]:
        gallery.remove(person.id)
"""


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("kills", [2, pytest.param(100, marks=pytest.mark.long)])
def test_kills_leave_nobody_half_written_or_half_erased(edged, kills):
    chance = random.Random(1)
    for attempt in range(kills):
        command = [sys.executable, "-c", CHURN, edged.config, str(attempt)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as churn:
            said = churn.stdout.readline()
            time.sleep(chance.uniform(0, 0.4))
            churn.kill()
            last_stored = (said + churn.stdout.read()).split()[-1]
        with closing(Gallery(edged.data)) as gallery:
            people = gallery.people()
            keys = {key for person in people for key in person.photos}
            assert last_stored in [person.name for person in people]
            assert len(keys) == 3 * len(people) and all(gallery.photo(key) for key in keys)
        for name, query in [
            ("gallery.db", "key FROM photos"),
            ("cache/templates.db", "photo FROM templates"),
        ]:
            with closing(sqlite3.connect(edged.data / name)) as db:
                assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                assert {row[0] for row in db.execute(f"SELECT {query}")} <= keys
        assert edged.stored_bytes().count(b"Person<") == len(people)
