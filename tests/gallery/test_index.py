import shutil

import pytest

from edged.config import load_config
from edged.enrolment.enroller import Enroller, EnrolmentRequest
from edged.enrolment.images import InputImage
from edged.gallery import Gallery, GalleryIndex
from edged.recognition import Recogniser


class Counting(GalleryIndex):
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
        Enroller(GalleryIndex(gallery, recogniser)).enrol(
            EnrolmentRequest(person, [InputImage("", edged.faces.photo(person, 4))])
        )
    gallery.close()


def named(gallery_index, faces, person):
    verdict = gallery_index.identify(gallery_index.recogniser.find_faces(faces.photo(person, 4))[0])
    return verdict.person and verdict.person.name


def test_it_follows_another_process_and_builds_nothing_twice(edged, recogniser, faces):
    gallery_index = Counting(Gallery(edged.data), recogniser)
    assert (gallery_index.refresh(), gallery_index.refresh()) == (True, False)
    enrol(edged, recogniser, "s5", "s6")
    edged("people", "rename", "s5", "Ada")
    edged("people", "remove", "s6", "--yes")
    assert gallery_index.refresh()
    assert (named(gallery_index, faces, "s5"), named(gallery_index, faces, "s6"), gallery_index.built) == (
        "Ada",
        None,
        0,
    )


def test_a_removal_does_not_wait_for_a_long_build(edged, recogniser):
    enrol(edged, recogniser, "s5", "s6", "s10")
    shutil.rmtree(edged.data / "cache")
    gallery_index = Counting(Gallery(edged.data), recogniser)
    gallery_index.refresh(within_s=0)
    assert gallery_index.behind and [person.identity.name for person in gallery_index.index.people] == ["s10"]
    edged("people", "remove", "s10", "--yes")
    gallery_index.refresh(within_s=0)
    assert [person.identity.name for person in gallery_index.index.people] == ["s6"]
    gallery_index.refresh()
    assert (gallery_index.behind, len(gallery_index.index.people), gallery_index.built) == (False, 2, 3)


@pytest.mark.parametrize("kind", [Gallery, Unwritable])
def test_recognition_survives_a_damaged_cache_and_a_full_disk(edged, recogniser, faces, kind):
    enrol(edged, recogniser, "s5")
    (edged.data / "cache" / "templates.db").write_bytes(b"rubbish" * 999)
    gallery_index = Counting(kind(edged.data), recogniser)
    gallery_index.refresh()
    assert (named(gallery_index, faces, "s5"), gallery_index.built) == ("s5", 1)
