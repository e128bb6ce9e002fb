"""A node gets records from a later release."""

import json
from contextlib import closing

import pytest

from edged.api import UserError, new_id
from edged.enrolment.expiry import parse_start
from edged.gallery import Gallery, Person
from edged.gallery.record import PersonRecord
from edged.services.fleet.messages import Manifest, tag_of
from edged.services.fleet.publisher import RevisionLog

RECORD = Person(new_id(), "Ada").record()


def test_new_keys_are_kept_so_that_the_fleet_still_agrees_and_are_not_shown(tmp_path):
    person = PersonRecord.decode(json.dumps(RECORD | {"desk": 12}).encode()).person
    with closing(Gallery(tmp_path)) as gallery:
        gallery.mirror([person])
    with closing(Gallery(tmp_path)) as gallery:
        [stored] = gallery.people()
    assert stored.record() == RECORD | {"desk": 12} and tag_of(stored) == tag_of(person)
    assert "desk" not in stored.public()


def test_a_record_that_must_not_be_half_understood_is_refused():
    with pytest.raises(UserError, match="newer edged"):
        PersonRecord.decode(json.dumps(RECORD | {"format": 99}).encode())


def test_the_first_release_keeps_whoever_has_a_card_and_drops_whoever_has_a_first_day(edged):
    with closing(Gallery(edged.data)) as gallery:
        plain, carded = gallery.add(name="Ada"), gallery.add(name="Bo")
        revisions = RevisionLog(gallery, 1)
        released_header, _, released_list = revisions.manifest().encode().partition(b"\n")
        assert len(plain.record()) == 9 and json.loads(released_header).keys() == {"head", "runs"}
        carded = gallery.update(carded.id, card="0042")
        assert edged("people", "export").out.startswith('{"edged_export": 1,')
        early = gallery.add(name="Cy", starts=parse_start("2090-01-01"))
        assert edged("people", "export").out.startswith('{"edged_export": 2,')
        encoded = revisions.manifest().encode()
        assert encoded.partition(b"\n")[2] == released_list
        assert Manifest.decode(encoded).tags == {p.id: tag_of(p) for p in (plain, carded, early)}
        for person in (carded, early):
            assert PersonRecord.decode(PersonRecord(person, ()).encode()).person.record() == person.record()
