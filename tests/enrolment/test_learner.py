import io
from contextlib import closing
from datetime import datetime, timedelta, timezone
from functools import cache

import pytest

from edged import samples
from edged.api import Face, UserError
from edged.config import parse_config
from edged.enrolment.learner import MAX_LEARNED, Learner
from edged.enrolment.transfer import write_export
from edged.gallery import Gallery, GalleryIndex, Photo
from edged.gallery.record import PersonRecord
from edged.recognition import Recogniser
from edged.recognition.index import LEARNED_DISCOUNT

ADA, BEN, STRANGER = "s5", "s22", "s40"


@pytest.fixture(scope="module")
def seen(models, tmp_path_factory):
    """`seen(person, photo)` is a face, and `seen.recogniser` the one that found it."""
    tables = {"detector": {"use": "yunet"}, "matcher": {"sface": {}}, "models_dir": str(models)}
    config = parse_config(tables, tmp_path_factory.mktemp("learner"))
    recogniser = Recogniser(config, config.context())
    seen = cache(lambda who, number: recogniser.find_faces(samples.frame(who, number))[0])
    seen.recogniser = recogniser
    return seen


class Site:
    def __init__(self, gallery, seen):
        self.gallery, self.seen, self.index = gallery, seen, GalleryIndex(gallery, seen.recogniser)
        self.now, self.visits = datetime(2027, 1, 4, tzinfo=timezone.utc), 0
        self.learner = Learner(self.index, clock=lambda: self.now)
        self.ada = gallery.add([self.crop(ADA, 1)], name="Ada")

    def crop(self, who, number):
        source = f"{who[1:]}{number}".zfill(64)
        return Photo.cut(self.seen(who, number), source, self.seen.recogniser.detector_fingerprint)

    def visit(self, *faces, camera="front", by_pin=False):
        """A visit that went by Ada's name."""
        self.index.refresh()
        self.visits += 1
        faces = [face if isinstance(face, Face) else self.seen(*face) for face in faces]
        return self.learner.learn(self.ada.id, faces, camera, f"v{self.visits}", by_pin)

    def score(self, who, number):
        self.index.refresh()
        return self.index.identify(self.seen(who, number)).score

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.gallery.path.parent.rglob("*") if path.is_file())


@pytest.fixture
def site(seen, tmp_path):
    with closing(Gallery(tmp_path)) as gallery:
        yield Site(gallery, seen)


def test_a_clear_look_is_learned_once_and_helps_the_next(site):
    before = site.score(ADA, 7)
    assert site.visit((ADA, 1)) is None, "it is the enrolled photo"
    assert site.visit((ADA, 10)).vouchers == site.ada.photos
    assert site.visit((ADA, 10)) is None
    assert site.score(ADA, 7) > before


def test_a_learned_photo_counts_for_less_than_the_same_one_enrolled(site):
    site.visit((ADA, 10))
    learned = site.score(ADA, 7)
    site.gallery.unlearn(site.gallery.learned())
    site.gallery.update(site.ada.id, [site.crop(ADA, 10)])
    assert site.score(ADA, 7) - learned == pytest.approx(LEARNED_DISCOUNT, abs=0.01)


def test_a_face_that_takes_over_a_named_track_is_not_learned(site):
    assert site.visit((STRANGER, 1), (BEN, 2)) is None
    assert site.visit((STRANGER, 1), by_pin=True) is None
    entry = site.visit((STRANGER, 1), (ADA, 10))
    assert site.gallery.photo(entry.key).jpeg == site.crop(ADA, 10).jpeg


def test_a_learned_photo_vouches_for_no_other(site):
    wrong = site.crop(BEN, 1)
    entry = site.visit((ADA, 10))
    site.gallery.learn(wrong, entry._replace(key=wrong.key), [entry])
    assert site.score(BEN, 2) > site.index.identify(site.seen(BEN, 2)).threshold
    assert site.visit((BEN, 2)) is None

    site.gallery.add([site.crop(BEN, 3)], name="Ben")
    site.learner.recheck()
    assert site.gallery.learned() == []


def test_a_pin_stands_in_for_the_margin_unless_learned_photos_disagree(site):
    site.index.refresh()
    verdict = site.index.identify(site.seen(ADA, 7))
    site.learner = Learner(site.index, rate=1e-3 / 10 ** (verdict.score - verdict.threshold + 0.3))
    assert verdict.person and site.visit((ADA, 7)) is None, "named, but short of the margin"
    entry, other = site.visit((ADA, 7), by_pin=True), site.crop(BEN, 1)
    site.gallery.learn(other, entry._replace(key=other.key), [entry])
    assert site.visit((ADA, 7), by_pin=True) is None
    assert site.visit((ADA, 10)), "a look beyond doubt needs no second opinion"


def test_enrolling_someone_else_leaves_the_right_photos(site):
    entry = site.visit((ADA, 10))
    site.gallery.add([site.crop(BEN, 3)], name="Ben")
    site.learner.recheck()
    assert site.gallery.learned() == [entry]


def test_a_look_with_a_bystander_beside_it_is_not_stored(site):
    crowded = samples.frame(STRANGER, 1, (430, 200), 0.9, samples.frame(ADA, 10))
    ada = site.seen.recogniser.find_faces(crowded)[0]
    site.index.refresh()
    assert site.learner.vouched(ada, site.ada.id)
    assert site.visit(ada) is None


def test_they_stay_few_and_are_renewed_once_a_day_at_the_busiest_cameras_cost(site):
    first = site.visit((ADA, 10), camera="back")
    for _ in range(MAX_LEARNED - 1):
        filler = site.crop(ADA, 1)
        site.gallery.learn(filler, first._replace(key=filler.key, camera="front"))
    full = site.gallery.learned()
    assert site.visit((ADA, 3)) is None
    site.now += timedelta(days=1)
    newest = site.visit((ADA, 3))
    assert site.gallery.learned() == [first, *full[2:], newest]


ERASURES = {
    "removed": lambda gallery, ada, entry: gallery.remove(ada.id),
    "withdrawn": lambda gallery, ada, entry: gallery.update(ada.id, consent="withdrawn"),
    "its voucher removed": lambda gallery, ada, entry: gallery.remove_photo(ada.id, ada.photos[0]),
    "itself removed": lambda gallery, ada, entry: gallery.remove_photo(ada.id, entry.key),
    "its visit corrected": lambda gallery, ada, entry: gallery.unlearn_visit(entry.visit),
    "removed by the fleet": lambda gallery, ada, entry: gallery.mirror(removed=[ada.id]),
}


@pytest.mark.parametrize("how", ERASURES)
def test_no_file_keeps_a_learned_photo_or_its_template(site, how):
    entry = site.visit((ADA, 10))
    site.index.refresh()
    template = site.index.load(site.seen.recogniser.lead, [entry.key])[0]["vector"].tobytes()
    traces = [site.gallery.photo(entry.key).jpeg[2000:2032], template[:32]]
    assert all(trace in site.stored_bytes() for trace in traces)
    ERASURES[how](site.gallery, site.ada, entry)
    assert site.gallery.learned() == []
    assert not any(trace in site.stored_bytes() for trace in traces)


def test_a_photo_whose_voucher_has_just_gone_is_not_stored(site):
    entry, late = site.visit((ADA, 10)), site.crop(ADA, 3)
    site.gallery.remove_photo(site.ada.id, site.ada.photos[0])
    assert not site.gallery.learn(late, entry._replace(key=late.key))


def test_nothing_is_learned_from_a_visit_that_was_corrected_before_it_ended(site):
    site.gallery.unlearn_visit("v1")
    assert site.visit((ADA, 10)) is None
    assert site.visit((ADA, 10)).visit == "v2"


def test_a_follower_learns_and_neither_its_records_nor_its_exports_change(site):
    def shared():
        write_export(site.gallery, file := io.BytesIO())
        person = site.gallery.get(site.ada.id)
        return person, PersonRecord.of(person, site.gallery).encode(), file.getvalue()

    site.gallery.store_settings(authority="office")
    before, entry = shared(), site.visit((ADA, 10))
    assert shared() == before
    site.gallery.mirror([site.ada.changed({"name": "Ada King"})])
    assert site.gallery.learned() == [entry]
    site.gallery.remove_photo(site.ada.id, entry.key)
    assert site.gallery.learned() == []
    with pytest.raises(UserError, match="follows a fleet"):
        site.gallery.remove_photo(site.ada.id, site.ada.photos[0])
