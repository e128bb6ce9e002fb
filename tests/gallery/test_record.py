"""A node gets records from a later release."""

import json
from contextlib import closing

import pytest

from edged.api import Message, UserError, new_id
from edged.enrolment.expiry import parse_start
from edged.gallery import Gallery, Person
from edged.gallery.record import PersonRecord
from edged.services.fleet.messages import tag_of
from tests.services.fleet.network import Network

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


def test_the_first_release_keeps_whoever_has_a_card_and_drops_whoever_has_a_first_day():
    network = Network()
    gallery, follower = network.authority.gallery, network.follower()
    people = gallery.add(name="Ada"), gallery.add(name="Bo")
    network.run(5)

    def as_released():
        """That release refuses a record with any key that it does not know."""
        opened = {t: follower.channel.read(Message(t, sent, True)) for t, sent in network.retained.items()}
        listed = opened[follower.channel.manifest].partition(b"\n")[2]
        return listed, [opened[follower.channel.record(person.id)] for person in people]

    before = as_released()
    gallery.update(people[1].id, card="0042")
    early = gallery.add(name="Cy", starts=parse_start("2090-01-01"))
    network.run(5)
    assert as_released() == before
    assert follower.contents() == network.authority.contents() and not follower.role.stale()
    assert PersonRecord.decode(PersonRecord(early, ()).encode()).person.record() == early.record()
    with pytest.raises(UserError, match="newer edged"):
        PersonRecord(early, ()).with_keys({"format": 99})
