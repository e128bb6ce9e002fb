import base64
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from edged.api import UserError
from edged.cli.people import set_details
from edged.clock import written_day
from edged.enrolment.expiry import parse_expiry, parse_start, parse_when
from edged.gallery import Gallery


@pytest.fixture
def ada(edged):
    assert edged("enroll", "Ada", edged.photo("s6", 4), "--id", "007", "--group", "staff").status == 0


def test_details_are_set_and_cleared(edged, ada):
    options = ["--add-group", "night", "--expires", "2030-01-01T08:00Z", "--consent", "form 12", "--disable"]
    assert edged("people", "set", "007", *options, "--pin", typed="0123\n").status == 0
    wanted = {"groups": ["night", "staff"], "expires": "2030-01-01T08:00:00.000Z", "consent": "form 12"}
    assert edged.people()[0].items() >= {**wanted, "enabled": False, "has_pin": True}.items()
    person = Gallery(edged.data).find("Ada")
    assert person.check_pin("0123") and not person.check_pin("123")
    assert "scrypt" not in json.dumps(edged.people())
    edged("people", "set", "Ada", "--remove-group", "STAFF", "--expires", "never", "--enable", "--no-pin")
    assert edged("people", "list").out == "Ada (007): 1 photo; groups: night\n"
    assert edged("people", "set", "Ada", "--pin", typed="12\n").status == 2


def test_removal_asks_first_and_erases(edged, ada):
    assert "did you mean 'Ada'" in edged("people", "remove", "--yes", "Adda").err
    edged("people", "rename", "Ada", "Ada Lovelace")
    assert edged("people", "remove", "Ada Lovelace", typed="").status == 2
    assert b"Lovelace" in edged.stored_bytes() and b"JFIF" in edged.stored_bytes()
    assert edged("people", "remove", "Ada Lovelace", typed="y\n").status == 0
    assert b"Lovelace" not in edged.stored_bytes() and b"JFIF" not in edged.stored_bytes()


def test_an_export_carries_people_to_another_node(edged, elsewhere, ada):
    edged("people", "set", "Ada", "--pin", "--expires", "2030-01-01", typed="4711\n")
    file = edged.folder / "people.edged"
    assert edged("people", "export", file).status == 0
    assert file.stat().st_mode & 0o777 == 0o600
    assert "Ada (007): added" in elsewhere("people", "import", file, "--dry-run").out
    assert not elsewhere.data.exists()
    assert elsewhere("people", "import", file).status == 0
    assert elsewhere.people() == [{**edged.people()[0], "revision": 1}]
    assert elsewhere.identified(edged.photo("s6", 4)) == ["Ada"]
    assert elsewhere("people", "import", file)[:2] == (0, "line 2: Ada (007): unchanged\n")


def test_an_import_does_not_merge_two_people_who_share_only_a_name(edged, elsewhere):
    edged("enroll", "Sam", edged.photo("s5", 1))
    elsewhere("enroll", "Sam", elsewhere.photo("s6", 1))
    edged("people", "export", edged.folder / "out")
    ran = elsewhere("people", "import", edged.folder / "out")
    assert ran.status == 1 and "someone else is named Sam" in ran.out
    assert [person["photos"] for person in elsewhere.people()] == [1]


FORMAT_1 = Path(__file__).parents[1] / "format1"
"""Written by the first release, from the bundled faces. Never write these files again."""


def assert_holds_the_people_of_format_1(edged):
    ada = Gallery(edged.data).find("007")
    assert ada.check_pin("4711") and (ada.name, ada.groups, ada.consent) == ("Ada", ("staff",), "form 12")
    assert ada.expires == datetime(2030, 1, 1, 8, tzinfo=timezone.utc)
    assert [(p["name"], p["enabled"], p["photos"]) for p in edged.people()] == [
        ("Ada", True, 2),
        ("Иван", False, 1),
    ]
    assert edged.identified(edged.photo("s6", 4), edged.photo("s5", 1)) == ["Ada", "Иван"]
    assert edged("people", "remove", "--yes", "Ada").status == 0


def test_a_gallery_of_format_1_opens(edged):
    edged.data.mkdir()
    shutil.copy(FORMAT_1 / "gallery.db", edged.data)
    assert_holds_the_people_of_format_1(edged)


def test_an_export_of_format_1_opens(edged):
    assert edged("people", "import", FORMAT_1 / "people.edged").status == 0
    assert_holds_the_people_of_format_1(edged)


def altered_export(version=1, people=1, **changed):
    person = json.loads((FORMAT_1 / "people.edged").read_bytes().splitlines()[1])
    person["photos"][0] |= changed
    lines = [{"edged_export": version, "people": people}, person, {"end": True}]
    return "".join(json.dumps(line) + "\n" for line in lines)


HUGE_PICTURE = b"P5 9000 9000 255 "
BAD_EXPORTS = {
    "newer edged": lambda: altered_export(version=2),
    "100,000 people": lambda: altered_export(people=100_001),
    "limit for one person": lambda: altered_export(jpeg="A" * 15 * 2**20),
    "limit of 100 kB": lambda: altered_export(jpeg="A" * 200_000),
    "megapixels": lambda: altered_export(jpeg=base64.b64encode(HUGE_PICTURE).decode()),
    "not a picture": lambda: altered_export(jpeg="AAAA"),
    "photos.0.box": lambda: altered_export(box=[0, 0, 0, 0]),
    "cut short": lambda: altered_export()[:500],
}


@pytest.mark.parametrize("reason", BAD_EXPORTS)
def test_a_bad_export_is_refused_with_the_reason(edged, reason):
    (edged.folder / "bad").write_text(BAD_EXPORTS[reason]())
    ran = edged("people", "import", edged.folder / "bad")
    assert ran.status in (1, 2) and reason in ran.out + ran.err
    assert edged.people() == []


CAPPED = """
import re, resource
import edged.enrolment.roster, edged.enrolment.transfer, bs4
from edged.cli import main
size = int(re.search(r"VmData:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024 + 200 * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (size, size))
main()
"""


@pytest.mark.parametrize("start", [b'{"edged_export": 1, "people": 1}\n', b"name,id\n"])
def test_an_import_of_many_gigabytes_is_refused_within_200_mb(edged, start):
    with (edged.folder / "huge").open("wb") as file:
        file.write(start)
        file.truncate(50 * 2**30)
    command = [sys.executable, "-c", CAPPED, "-c", edged.config, "people", "import", file.name]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode and "larger than the limit" in ran.stdout + ran.stderr


BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    "text",
    ["2027-06-30", "2027/6/30", "30.06.2027", "6/30/27", "30 June 2027", "Jun 30th, 2027", "30-Jun-27",
     "46568", "20270630", "2027-07-01 00:00:00", "1 July 2027 12:00 AM", "2027-06-30T22:00:00Z",
     "2027-07-01 00:00+02:00", "Wednesday, June 30, 2027", "Wednesday, 30 June 2027", "Wed 30/06/2027",
     "Thursday, July 1, 2027 12:00:00\u202fAM", "2027-07-01 00:00 UTC+2", "30. 6. 2027", "2027 June 30"],
)  # fmt: skip
def test_a_date_lasts_to_the_end_of_its_day(text):
    assert parse_expiry(text, zone=BERLIN) == datetime(2027, 6, 30, 22, tzinfo=timezone.utc)


def test_an_ambiguous_date_is_not_guessed():
    with pytest.raises(UserError, match="day first or month first"):
        parse_expiry("01/02/2027")
    assert [parse_expiry("01/02/2027 12:00", order).month for order in ("dmy", "mdy")] == [2, 1]


@pytest.mark.parametrize(
    ("text", "order"),
    [("June 2027", None), ("30 June", None), ("Monday", None), ("12:00", None), ("32/01/27", None),
     ("Monday, June 30, 2027", None), ("25/02/2030", "mdy"), ("2/25/2030", "dmy"), ("2027-13-01", "dmy"),
     ("2027-06-30 12:00 IST", None), ("010227", "dmy"), ("2027-02-30", None), ("2027", None)],
)  # fmt: skip
def test_no_part_of_a_date_is_filled_in_or_swapped(text, order):
    with pytest.raises(UserError, match="not a date"):
        parse_expiry(text, order)


def test_a_leading_year_and_a_short_one_are_read_as_meant():
    assert parse_start("2027-01-02", "dmy", timezone.utc) == datetime(2027, 1, 2, tzinfo=timezone.utc)
    assert (parse_expiry("30/12/99").year, parse_start("30/12/99").year) == (2099, 1999)


@pytest.mark.parametrize(
    ("text", "end", "local"),
    [("today", False, "07-01 00:00"), ("Yesterday", True, "07-01 00:00"), ("3h", False, "06-30 22:00"),
     ("2 days", True, "06-29 01:00"), ("2027-06-01", True, "06-02 00:00"), ("08:30", True, "07-01 08:30")],
)  # fmt: skip
def test_a_search_includes_the_days_at_its_ends(text, end, local):
    now = datetime(2027, 7, 1, 1, tzinfo=BERLIN)
    assert f"{parse_when(text, end, BERLIN, now).astimezone(BERLIN):%m-%d %H:%M}" == local


@given(st.text("0123456789-/.: TZ+apmjun²٣", max_size=24))
def test_any_text_is_a_date_or_a_clear_error(text):
    try:
        moment = parse_expiry(text)
    except UserError as error:
        assert "date" in str(error)
    else:
        assert moment is None or moment.utcoffset() is not None


@example(int(datetime(2027, 10, 31, 1, 30, tzinfo=timezone.utc).timestamp()))  # the hour that comes twice
@example(int(datetime(2027, 7, 1, tzinfo=BERLIN).timestamp()))
@given(st.integers(10**9, 4 * 10**9))
def test_an_expiry_is_printed_in_a_form_that_means_the_same_when_typed(seconds):
    moment = datetime.fromtimestamp(seconds, timezone.utc)
    assert parse_expiry(written_day(moment, BERLIN, last=True), zone=BERLIN) == moment
    assert parse_start(written_day(moment, BERLIN), zone=BERLIN) == moment


def test_a_last_day_is_listed_as_it_was_given(edged, ada):
    assert "expires 2090-06-30\n" in edged("people", "set", "Ada", "--expires", "2090-06-30").out


def test_groups_added_at_the_same_time_are_all_kept(edged, ada):
    context, groups = SimpleNamespace(obj=edged.config), [f"g{n}" for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda group: set_details(context, "Ada", add_group=[group]), groups))
    assert edged.people()[0]["groups"] == [*groups, "staff"]


DOOR = """[camera.front]
url = "rtsp://camera.invalid/sub"
[door.main]
camera = "front"
allow = ["Ada", "Eve", "staff"]
without_liveness = true
"""


def test_a_new_name_changes_nobodys_access_unasked(edged, ada):
    edged.config.write_text(edged.config.read_text() + DOOR)
    (roster := edged.folder / "roster.csv").write_text("name,id\nAda King,007\nBo,2\n")
    assert "Ada (007) would lose" in edged("people", "import", roster).out
    assert "Ada (007) would lose" in edged("people", "rename", "Ada", "Ada King").err
    assert "Eve (2) would gain" in edged("people", "rename", "Bo", "Eve").err
    assert edged.names() == ["Ada", "Bo"]
    assert edged("people", "rename", "Ada", "ADA").status == edged("people", "rename", "Bo", "Cy").status == 0
    assert edged("people", "rename", "Ada", "Ada King", "--yes").status == 0
    assert edged.names() == ["Ada King", "Cy"]


def test_a_group_named_like_a_person_takes_their_access_only_when_asked(edged, ada):
    edged.config.write_text(edged.config.read_text() + DOOR)
    edged("enroll", "Bo", photo := edged.photo("s10", 4))
    (roster := edged.folder / "roster.csv").write_text("name,groups\nBo,ada\nCy,ada\n")
    before = edged.people()
    assert edged("people", "import", roster).out.count("Ada (007) would lose") == 2
    assert "Ada (007) would lose" in edged("people", "set", "Bo", "--add-group", "ada").err
    assert "Ada (007) would lose" in edged("enroll", "Bo", photo, "--group", "ada").err
    assert edged.people() == before
    assert edged("people", "set", "Bo", "--add-group", "ada", "--yes").status == 0
    assert "Ada (007) would gain" in edged("people", "set", "Bo", "--remove-group", "ada").err


def test_one_persons_data_is_exported_exactly(edged, elsewhere, ada):
    edged("enroll", "Bo Li", edged.photo("s10", 4))
    for name in ("ada", "007", "Adda", "Bo Li", "ada.csv", "bo_li.edged"):
        assert "--person" in edged("people", "export", name).err and not Path(name).exists()
    assert edged("people", "export", "--person", "").status == 2
    assert edged("people", "export", file := edged.folder / "Ada", "--person", "007").status == 0
    assert (elsewhere("people", "import", file).status, elsewhere.names()) == (0, ["Ada"])
    log = edged("audit", "--csv", "--person", "Bo Li").out
    assert "Bo Li" in log and "Ada" not in log and edged.people()[0]["id"] not in log


def test_a_staff_number_enrols_its_holder(edged, ada):
    assert edged("enroll", "007", edged.photo("s6", 5)).status == 0
    assert [(person["name"], person["photos"]) for person in edged.people()] == [("Ada", 2)]
    gallery = Gallery(edged.data)
    namesake = gallery.add(name="007")
    gallery.close()
    assert namesake.id in edged("people", "remove", "--yes", "007").err and len(edged.people()) == 2


def test_the_right_face_replaces_the_wrong_one_and_a_photo_can_be_erased(edged, faces):
    pair = edged.save("pair.png", np.hstack([faces.photo("s6", 4), faces.photo("s10", 4)]))
    edged("enroll", "Ada", pair, "--face", "2")
    assert "+1 photo, -1 photo" in edged("enroll", "Ada", pair, "--face", "1").out
    assert "unchanged" in edged("enroll", "Ada", pair, "--face", "1").out
    assert edged.identified(edged.photo("s6", 4), edged.photo("s10", 4)) == ["Ada", None]
    [photo] = json.loads(edged("people", "photos", "Ada", "--json", "--save", edged.folder / "crops").out)
    assert photo["learned"] is False and (edged.folder / "crops" / f"{photo['key']}.jpg").exists()
    assert edged("people", "photos", "Ada", "--remove", "0" * 32).status == 2
    assert edged("people", "photos", "Ada", "--remove", photo["key"], "--json").out == "[]\n"
    assert b"JFIF" not in edged.stored_bytes()


def test_frigates_unsorted_faces_are_nobodys(edged):
    edged.photo("s6", 4, "faces/Ada/1.png")
    edged.photo("s10", 4, "faces/train/1.png")
    assert "Frigate" in edged("enroll", "--folder", edged.folder / "faces").err
    assert edged.names() == ["Ada"]
