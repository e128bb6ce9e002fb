from dataclasses import replace

import pytest

from edged.gallery import Gallery
from edged.gallery.consent import agrees

NOTES = {
    False: "no|N|FALSE|0,0|Withdrawn 3 May|No consent|opt-out|Opted out|not given|signed, revoked 4 June"
    "|doesn’t agree|Widerrufen|retiré|pending|consent_withdrawn|ＮＯ|no 3 May|declined by email"
    "|changed her mind",
    True: "yes|✔️|form 12|form of 3 May|Form no. 12|2027-05-03|3 May 2027|03.05.27|verbal|opt-in"
    "|signed; may be withdrawn at any time|agreed, no expiry|signed by Noah Dennis|given until revoked",
    None: "maybe|?|form sent|ask HR|yes?|banana|2",
}


@pytest.mark.parametrize("meaning", NOTES)
def test_a_note_says_yes_no_or_neither(meaning):
    assert [note for note in NOTES[meaning].split("|") if agrees(note) is not meaning] == []


def test_withdrawal_stops_recognition_until_they_agree_again(edged):
    edged("enroll", "Ada", edged.photo("s6", 4), edged.photo("s6", 5))
    edged("enroll", "Bo", edged.photo("s10", 4))
    probe = edged.photo("s6", 6)
    assert edged.identified(probe) == ["Ada"]
    assert "not recognised" in edged("people", "set", "Ada", "--consent", "Withdrawn 3 May").out
    assert (edged.identified(probe), edged.people()[0]["enabled"]) == ([None], False)
    assert edged("people", "set", "Ada", "--enable").status == 2
    assert edged("people", "set", "Ada", "--consent", "see HR").status == 2
    assert edged("enroll", "Ada", probe).status == 1
    assert edged("people", "set", "Ada", "--consent", "form of 9 June", "--enable").status == 0
    assert (edged.identified(probe), edged.people()[0]["enabled"]) == (["Ada"], True)


def test_a_note_stored_by_the_first_release_or_sent_by_a_fleet_stops_recognition(edged):
    edged("enroll", "Ada", photo := edged.photo("s6", 4))
    edged("enroll", "Bo", edged.photo("s10", 4))
    gallery = Gallery(edged.data)
    gallery.mirror([replace(gallery.find("Ada"), consent="opt-out")])
    gallery.close()
    assert edged.identified(photo) == [None]


@pytest.mark.parametrize(
    "note", ["has had second thoughts", "Yes (until 2025)", "signed, valid to 3 May 2020"]
)
def test_a_command_stores_no_note_that_is_unclear_or_has_run_out(edged, note):
    assert edged("enroll", "Ada", photo := edged.photo("s6", 4), "--consent", note).status == 2
    assert edged("enroll", "Ada", photo, "--consent", "form of 3 May, until 2090").status == 0
    ran = edged("people", "set", "Ada", "--consent", note)
    assert ran.status == 2 and note in ran.err
    assert edged.people()[0]["consent"] == "form of 3 May, until 2090"
