"""A node gets records from a later release."""

import json
from contextlib import closing

import pytest

from edged.api import UserError, new_id
from edged.gallery import Gallery, Person
from edged.gallery.record import PersonRecord
from edged.services.fleet.messages import tag_of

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
