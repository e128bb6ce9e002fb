import shutil

import pytest

from edged.config import load_config
from edged.gallery import Applicant, Enroller, Gallery, Shot, Watchlist
from edged.recognition import Recogniser


class Counting(Watchlist):
    built = 0

    def templates_of(self, key, face, stages):
        self.built += 1
        return super().templates_of(key, face, stages)


class Unwritable(Gallery):
    def cache_templates(self, entries):
        return False


@pytest.fixture
def recogniser(edged):
    config = load_config(edged.config)
    return Recogniser(config, config.context())


def enrol(edged, recogniser, *people):
    gallery = Gallery(edged.data)
    for person in people:
        Enroller(Watchlist(gallery, recogniser)).enrol(
            Applicant(person, [Shot("", edged.faces.photo(person, 4))])
        )
    gallery.close()


def named(watchlist, faces, person):
    verdict = watchlist.judge(watchlist.recogniser.find_faces(faces.photo(person, 4))[0])
    return verdict.person and verdict.person.name


def test_it_follows_another_process_and_builds_nothing_twice(edged, recogniser, faces):
    watchlist = Counting(Gallery(edged.data), recogniser)
    assert (watchlist.refresh(), watchlist.refresh()) == (True, False)
    enrol(edged, recogniser, "s5", "s6")
    edged("people", "rename", "s5", "Ada")
    edged("people", "remove", "s6", "--yes")
    assert watchlist.refresh()
    assert (named(watchlist, faces, "s5"), named(watchlist, faces, "s6"), watchlist.built) == ("Ada", None, 0)


def test_a_removal_does_not_wait_for_a_long_build(edged, recogniser):
    enrol(edged, recogniser, "s5", "s6", "s10")
    shutil.rmtree(edged.data / "cache")
    watchlist = Counting(Gallery(edged.data), recogniser)
    watchlist.refresh(within_s=0)
    assert watchlist.behind and [person.identity.name for person in watchlist.index.people] == ["s10"]
    edged("people", "remove", "s10", "--yes")
    watchlist.refresh(within_s=0)
    assert [person.identity.name for person in watchlist.index.people] == ["s6"]
    watchlist.refresh()
    assert (watchlist.behind, len(watchlist.index.people), watchlist.built) == (False, 2, 3)


@pytest.mark.parametrize("kind", [Gallery, Unwritable])
def test_recognition_survives_a_damaged_cache_and_a_full_disk(edged, recogniser, faces, kind):
    enrol(edged, recogniser, "s5")
    (edged.data / "cache" / "templates.db").write_bytes(b"rubbish" * 999)
    watchlist = Counting(kind(edged.data), recogniser)
    watchlist.refresh()
    assert (named(watchlist, faces, "s5"), watchlist.built) == ("s5", 1)
