import io
from datetime import date

import openpyxl
import pytest

from edged.api import UserError
from edged.enrolment.roster import read_sheet
from edged.gallery import Gallery


def workbook(**sheets):
    """A cell is a value, or a value and its format."""
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            cells = [openpyxl.cell.WriteOnlyCell(sheet, v[0] if isinstance(v, tuple) else v) for v in row]
            for cell, given in zip(cells, row, strict=True):
                if isinstance(given, tuple):
                    cell.number_format = given[1]
            sheet.append(cells)
    book.save(file)
    return file.getvalue()


CLEAN = 'name,id,groups,expires,enabled\nJosé Müller,007,"staff,night",2030-06-30,yes\nBo Li,12,,,no\n'
SAVED = {
    "excel utf-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "excel windows": CLEAN.encode("cp1252"),
    "unicode text": "Name\tID\tGroups\tExpires\tEnabled\rJosé Müller\t007\tstaff;night\t30 Jun 2030\tTRUE\r"
    "Bo Li\t12\t\t\tFALSE\r".encode("utf-16"),
    "long dates": CLEAN.replace("2030-06-30", '"Sunday, June 30, 2030"').encode(),
    "workbook": workbook(
        Notes=[["From personnel"]],
        Staff=[
            ["Staff list"],
            [],
            [None, "Name", "Employee ID", "Groups", "Last day", "Active"],
            [
                None,
                "José Müller",
                (7, "000"),
                "staff\nnight",
                (date(2030, 6, 30), "dddd, mmmm d, yyyy"),
                True,
            ],
            [None, "Bo Li", 12.0, None, None, False],
        ],
    ),
    "pasted from a chat": f"```csv\n{CLEAN}-,-,,,\n```\n".encode(),
    "german, with a title and a total": "sep=;\nStaff list;;\n\nEmployee No.;First name;Surname;Group(s);"
    'Valid until;Status;Room\n="007";José;Müller;night|staff;30.06.2030;Active;4\n;;;\n'
    "12,0; Bo ;Li\u00a0;-;n/a;Inactive\nTotal;2\n".encode(),
}


def run(edged, content, *options):
    roster = edged.folder / "roster.csv"
    roster.write_bytes(content if isinstance(content, bytes) else content.encode())
    return edged("people", "import", roster, *options)


def state(edged, *keys):
    return [tuple(person[key] for key in ("name", *keys)) for person in edged.people()]


@pytest.mark.parametrize("form", SAVED)
def test_a_roster_reads_the_same_however_it_was_saved(edged, form):
    assert run(edged, CLEAN).status == 0
    assert state(edged, "external_id", "groups", "enabled") == [
        ("Bo Li", "12", [], False),
        ("José Müller", "007", ["night", "staff"], True),
    ]
    revision = edged.revision()
    ran = run(edged, SAVED[form])
    assert (ran.status, ran.out.count("unchanged"), edged.revision()) == (0, 2, revision)


def test_photos_are_found_by_cell_id_or_name_and_a_dry_run_says_the_same(edged):
    for person, name in [
        ("s5", "Sub/Ada.PNG"),
        ("s6", "2.png"),
        ("s10", "cy_young/a.png"),
        ("s6", "Eve.png"),
    ]:
        edged.photo(person, 4, f"photos/{name}")
    edged.photo("s11", 1)
    roster = "name,id,photo,pin\nAda,1,C:\\x\\sub\\ada.png,0042\nBo,2,,\nCy Young,3,,\n"
    roster += "Di,4,,\nEve,5,,\nFay,6,../s11-1.png,\n"
    options = ("--photos", edged.folder / "photos")
    edged("enroll", "Zed", edged.photo("s40", 1))
    before = edged.stored_bytes()
    dry = run(edged, roster, *options, "--dry-run")
    assert edged.stored_bytes() == before
    ran = run(edged, roster, *options)
    assert (ran.status, ran.out) == (1, dry.out)
    assert [line.split(": ")[2].split()[0] for line in ran.out.splitlines()] == ["added"] * 3 + ["failed"] * 3
    assert "row 5: Di: failed (found no photo" in ran.out and "already enrolled as Bo (2)" in ran.out
    assert edged.identified(edged.photo("s10", 4)) == ["Cy Young"]
    revision = edged.revision()
    assert (run(edged, roster, *options).out.count("unchanged"), edged.revision()) == (3, revision)
    assert Gallery(edged.data).find("Ada").check_pin("0042")


def test_only_the_missing_are_disabled_and_a_slip_is_not_missing(edged):
    run(edged, "name,id\nAda,007\nBo,2\nCy,3\n")
    ran = run(edged, "name,id,expires\nAda,7,\nBo,2,soon\n", "--disable-missing")
    assert ran.status == 1 and "'soon' is not a date" in ran.out
    assert state(edged, "enabled") == [("Ada", True), ("Bo", True), ("Cy", False)]
    assert run(edged, "name,id\n", "--disable-missing").status == 2
    assert run(edged, "name,id\nCy,3\n").out == "row 2: Cy (3): unchanged (no photo yet; disabled)\n"


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ("Ada,1,,,\nBo,1,,,", "same id but differ"),
        ("Ada,1.23E+11,,,", "power of ten"),
        ("Ada,1,01/02/2030,,", "--date-order"),
        ("Ada,1,,123,", "began with 0"),
        ("Ada,1,,,no", "not consented"),
        ("King, Ada,1,,,yes", "more cells"),
        ("#REF!,1,,,", "spreadsheet error"),
        (",1,,,", "name is empty"),
    ],
)
def test_a_doubtful_row_fails_alone_and_says_why(edged, rows, reason):
    ran = run(edged, f"name,id,expires,pin,consent\n{rows}\nZed,99,,,yes\n")
    assert ran.status == 1 and reason in ran.out
    assert edged.names() == ["Zed"]


def test_numbers_that_a_spreadsheet_reformatted_are_the_same_numbers(edged):
    run(edged, "name,id,pin,expires\nAda,1007,4711,2029-11-05 08:30\nBo,2,123456,\n")
    ran = run(edged, "name;id;pin;expires\nAda;1.007;４７１１;47427,3541666667\nBo;2;123.456;\n")
    assert (ran.status, ran.out.count("unchanged")) == (0, 2)


def test_one_clear_date_settles_the_order_of_the_rest(edged):
    assert run(edged, "name,expires\nAda,01/02/2030 12:00Z\nBo,25/02/2030\n").status == 0
    assert edged.people()[0]["expires"].startswith("2030-02-01")


def test_withdrawn_consent_disables(edged):
    run(edged, "name,consent\nAda,yes\n")
    assert "no consent" in run(edged, "name,consent\nAda,withdrawn\n").out
    assert state(edged, "enabled", "consent") == [("Ada", False, "withdrawn")]


def test_a_face_gains_an_id_or_a_new_name_only_with_its_own_photo(edged):
    edged("enroll", "Ada", edged.photo("s6", 4), edged.photo("s6", 5))
    assert "--new-id" in run(edged, "name,id\nAda,1\n").out
    edged.photo("s6", 6, "photos/Ada.png")
    edged.photo("s10", 8, "photos/Bo.png")
    assert run(edged, "name,id\nAda,1\n", "--photos", edged.folder / "photos").status == 0
    reused = run(edged, "name,id,groups\nBo,1,vault\n", "--photos", edged.folder / "photos")
    assert "the photo is not theirs" in reused.out
    assert state(edged, "external_id", "groups", "photos") == [("Ada", "1", [], 3)]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (lambda: b"x" * 21 * 2**20, "20 MB"),
        (lambda: b"name\n" + b"A\n" * 100_001, "100,000 rows"),
        (lambda: b"name\n" + b"," * 30_000, "20,000 characters"),
        (lambda: b"PK\x03\x04", "not a whole .xlsx"),
        (lambda: b"\xd0\xcf\x11\xe0", "save the sheet as CSV"),
        (lambda: workbook(Staff=[["name"], ["Ada"]], Leavers=[["name"], ["Bo"]]), "--sheet"),
        (lambda: workbook(Staff=[["name"], ["Ada"]])[:-40], "not a whole .xlsx"),
        (lambda: b"Ada,1\n", "no row of headings"),
        (lambda: b"name,id,staff no\nAda,1,2\n", "mean the same"),
        (lambda: b'name,id\n"Ada,1\nBo,2\nCy,3\n', "never closed"),
        (lambda: b'name,groups\nAda,"staff\nBo,staff\nCy,vault\n', "never closed"),
    ],
)
def test_a_file_that_cannot_be_a_roster_is_refused_whole(content, reason):
    with pytest.raises(UserError, match=reason):
        read_sheet(io.BytesIO(content()))


def numbered(*people):
    return "id,name,groups\n" + "".join(f"{n},{person}\n" for n, person in enumerate(people, 1))


STAFF = ["Ada Lee,vault", "Sam Lee,staff", "Sam Lee,night", "Cy Lee,guests"]


@pytest.mark.parametrize(
    "edited",
    [["Di Lee,staff", *STAFF], [STAFF[0], "Di,staff", *STAFF[1:]], STAFF[1:], STAFF[::-1]],
    ids=["inserted first", "inserted", "deleted", "sorted"],
)
def test_row_numbers_that_moved_pass_no_name_or_group_on(edged, edited):
    run(edged, numbered(*STAFF))
    before = edged.people()
    ran = run(edged, numbered(*edited), "--disable-missing")
    assert (ran.status, edged.people()) == (1, before) and "as row numbers do" in ran.out


def test_a_face_keeps_its_id_through_a_marriage_but_not_for_quite_another_name(edged):
    edged("enroll", "Ada Byron", edged.photo("s6", 4, "photos/ada.png"), "--id", "1")
    assert run(edged, "name,id\nAda King,1\n", "--yes").status == 0
    assert "people rename" in run(edged, "name,id,groups\nBo King,1,vault\n").out
    assert state(edged, "groups") == [("Ada King", [])]
    assert run(edged, "name,id,photo\nAugusta,1,ada.png\n", "--photos", edged.folder / "photos").status == 0
    assert edged.names() == ["Augusta"]


@pytest.mark.parametrize(
    ("row", "status", "withdrawn"),
    [
        ("Ada,1,Terminated,yes,", 0, False),
        ("Ada,1,Suspended 3 May,,", 0, False),
        ("Ada,1,Sabbatical,,", 1, False),
        ("Ada,1,Active,maybe,", 1, False),
        ("Ada,1,Terminated,,soon", 1, False),
        ("Ada,1,Active,,\nAda,1,Left,,", 1, False),
        ("Ada,77,Terminated,,", 1, False),
        ("Ada,1,Terminated, for cause,,,x", 1, False),
        ("Ada,1,Active,Withdrawn 3 May,", 0, True),
        ("Ada,1,#N/A,opt-out,soon", 0, True),
        ("Ada,2,Active,No consent,\nDi,1,Active,,", 1, True),
    ],
)
def test_a_status_or_consent_that_is_not_a_yes_closes_the_door(edged, row, status, withdrawn):
    run(edged, "name,id\nAda,1\nZed,99\n")
    assert run(edged, f"name,id,status,consent,expires\n{row}\nZed,99,Full-time.,form 3,\n").status == status
    assert state(edged, "enabled", "withdrawn") == [("Ada", False, withdrawn), ("Zed", True, False)]


def test_a_column_of_withdrawals_is_read(edged):
    run(edged, "name\nAda\nBo\nCy\n")
    assert run(edged, "name,Consent withdrawn\nAda,2027-05-03\nBo,No.\nCy,\n").status == 0
    assert state(edged, "withdrawn") == [("Ada", True), ("Bo", False), ("Cy", False)]


def test_a_cut_off_file_disables_nobody_unasked_and_clears_nothing(edged):
    whole = "name,id,groups,expires\n" + "".join(f"P{n},{n},staff,2030-01-01\n" for n in range(10, 20))
    run(edged, whole)
    before = edged.people()
    for end in (whole.index("P13"), len(whole) - 14):
        assert run(edged, whole[:end], "--disable-missing").status != 0
        assert edged.people() == before
    assert run(edged, whole[: whole.index("P13")], "--disable-missing", "--yes").out.count("not in the") == 7


def test_an_older_roster_or_export_does_not_undo_a_withdrawal(edged):
    run(edged, roster := "name,id,status,consent\nAda,1,Active,yes\n")
    edged("people", "export", edged.folder / "old")
    edged("people", "set", "Ada", "--consent", "withdrawn")
    assert "if they agree again" in run(edged, roster).out
    assert "not recognised" in edged("people", "import", edged.folder / "old").out
    assert "withdrew" in run(edged, roster.replace(",1,", ",2,")).out
    assert state(edged, "enabled", "withdrawn") == [("Ada", False, True)]


def test_a_roster_does_not_bring_back_someone_who_was_erased(edged):
    photo, options = edged.photo("s6", 4, "photos/007.png"), ("--photos", edged.folder / "photos")
    run(edged, roster := "name,id\nAda Lovelace,007\n", *options)
    edged("people", "remove", "--yes", "007")
    assert b"lovelace" not in edged.stored_bytes().lower()
    for again in [(roster, *options), ("name,id\nADA LOVELACE,7\n",), ("name\nAda Lovelace\n",)]:
        assert "was erased" in run(edged, *again).out
    assert "was erased" in run(edged, "name,id\nAda King,007\n", *options).out
    assert edged.names() == []
    assert (
        run(edged, "name,id\nAda Lovelace,8\nBo,007\n").status == 0
    )  # a namesake, and the id given out anew
    edged("people", "remove", "--yes", "007")
    edged("enroll", "Ada Lovelace", photo, "--id", "007")
    assert run(edged, roster, *options).status == 0


def test_a_workbook_s_lost_digits_and_uncalculated_formulas_change_nobody(edged):
    run(edged, "name,card,groups\nAda,1,staff\nBo,2,staff\n")
    before = edged.people()
    rows = [["name", "card", "groups"], ["Ada", 12345678901234567, "staff"], ["Bo", 2, "=C2"]]
    ran = run(edged, workbook(Old=[["name"], ["Cy"]], New=rows), "--sheet", "new")
    assert "power of ten" in ran.out and "#UNCALCULATED!" in ran.out and edged.people() == before


def test_a_badge_number_is_the_id_alone_and_the_card_beside_an_id(edged):
    assert run(edged, "Name,Badge number\nAda,1\nBo,2\n").status == 0
    assert state(edged, "external_id", "card") == [("Ada", "1", None), ("Bo", "2", None)]
    assert run(edged, "Name,Employee ID,Badge number\nAda,1,00470\nBo,2,\n").status == 0
    assert run(edged, "Name,Employee ID,Badge number\nAda,1,470.0\n").out.count("unchanged") == 1
    assert "already belongs to Ada" in run(edged, "name,id,card\nBo,2,470\n").out
    assert run(edged, "name,id,card\nBo,2,9\nCy,3,09\n").out.count("same card number") == 2
    assert state(edged, "external_id", "card") == [("Ada", "1", "00470"), ("Bo", "2", None)]


def test_only_a_first_day_that_is_still_to_come_is_stored(edged):
    ran = run(edged, "name,Start date,End date\nAda,1/3/98,\nBo,13/01/2090,\nCy,2090-01-02,2090-01-01\n")
    assert "first day is after the last" in ran.out
    assert edged("people", "list").out == "Ada: 0 photos\nBo: 0 photos; first day 2090-01-13\n"


OFFICE = "Name,ID,Groups\nAda Lovelace,1,staff\nSam Reed,2,admin\nEve Moss,5,staff\nTom Hill,6,staff\n"


def kept_out(edged):
    return [p["name"] for p in edged.people() if not p["enabled"] or (p["expires"] or "9") < "2026"]


@pytest.mark.parametrize(
    "column",
    [
        "Consent form=withdrawn",
        "Photo consent=No",
        "Consent to photo=revoked",
        "GDPR=withdrawn",
        "Concent=no",
        "Left?=Yes",
        "Staus=Terminated",
        "Leaver=x",
        "Employed=No",
        "Access=revoked",
        "Termination Date=2020-05-03",
        "Leaving Date=3 May 2020",
        "Last day of access=2020-05-03",
    ],
)
def test_a_withdrawal_or_a_leaver_under_another_heading_is_applied(edged, column):
    run(edged, OFFICE)
    heading, cell = column.split("=")
    assert run(edged, f"Name,ID,{heading}\nSam Reed,2,{cell}\nEve Moss,5,\n").status == 0
    assert kept_out(edged) == ["Sam Reed"]


@pytest.mark.parametrize(
    "column",
    ["Notes=Terminated 3 May", "=withdrawn", "Parental consent=no", "GDPR=hm", "Consent refused=yes"],
)
def test_a_column_that_may_keep_someone_out_stops_the_import_until_it_is_ignored(edged, column):
    heading, cell = column.split("=")
    ran = run(edged, roster := f"Name,{heading},ID\nEve Moss,,5\nSam Reed,{cell},2\n")
    assert (ran.status, edged.names()) == (2, []) and f"row 3 says '{cell}'" in ran.err
    assert run(edged, roster, "--ignore-column", heading).status == 0


def test_ordinary_extra_columns_close_no_door_and_clear_no_last_day(edged):
    run(edged, "Name,Last day\nAda,2090-01-01\n")
    ran = run(
        edged,
        "Name,Marital status,Marketing consent,Parking,Access,Notes,Termination date,State,Content,Hand,"
        "Last day of probation\n"
        "Ada,Single,No,No,Front door,left-handed,,Ohio,none,Left,2020-01-01\n",
    )
    assert (ran.status, ran.out.count("unchanged")) == (0, 1)


@pytest.mark.parametrize(
    "roster",
    [
        "Name,Status\nSam Red,Terminated",
        "Name,Status\nReed Sam,Terminated",
        "Name,Status\nSam Reed (left),Terminated",
        "Name,Consent\nSam Read,withdrawn",
        "Name,End date\nSam Red,2020-01-01",
        "Name,ID,Status\nReed, Sam,2,Terminated\nMoss, Eve,5,Active",
        "Name,ID,Status,Room\nReed, Sam,2,Terminated,",
        "Name,ID,Status\nSam Reed;2;Terminated\nEve Moss;5;Active",
        "Name;ID;Status\nSam Reed,2,Terminated",
        "Name,ID,Consent\nSam Reed,2,Yes (until 2025)",
    ],
)
def test_a_leaver_whose_row_is_slightly_off_is_named_and_disabled(edged, roster):
    run(edged, OFFICE)
    ran = run(edged, roster + "\n")
    assert ran.status == 1 and "Sam Reed (2) is disabled" in ran.out
    assert (kept_out(edged), len(edged.names())) == (["Sam Reed"], 4)


def test_a_leaver_is_not_taken_for_someone_who_is_listed_or_has_another_id(edged):
    run(edged, OFFICE)
    assert run(edged, "Name,ID,Status\nTom Hall,77,Left\nEve Mass,,Left\nEve Moss,5,Active\n").status == 0
    assert "may be Tom Hill" in run(edged, "Name,Status\nThomasina Hill,Left\n").out
    assert kept_out(edged) == ["Eve Mass", "Tom Hall"]


def test_a_section_title_is_nobody_and_leavers_under_one_are_not_let_in(edged):
    assert run(edged, OFFICE + "\nContractors,,\nBo Li,9,\nLeavers\n").status == 0
    assert len(edged.names()) == 5
    assert "under the title 'Leavers'" in run(edged, OFFICE + "Leavers,,\nCy Young,8,staff\n").err


def test_an_id_s_next_holder_with_a_like_name_does_not_get_the_face(edged):
    photos = ("--photos", edged.folder / "photos")
    edged("enroll", "Tom Hill", edged.photo("s6", 4, "photos/6.png"), "--id", "6", "--group", "staff")
    for row in ("Tom Baker,6,servers", "Tom Baker,6,staff", "Tom Hall,6,staff", "Tom Hills,6,servers"):
        assert "id of Tom Hill" in run(edged, f"name,id,groups\n{row}\n", "--disable-missing").out
    assert run(edged, "name,id,groups\nTom Baker,6,servers\n", *photos).status == 1
    assert state(edged, "groups") == [("Tom Hill", ["staff"])]
    assert run(edged, 'name,id,groups\n"Hill, Tom",6,lab\n').status == 0
    assert "was Hill, Tom" in run(edged, "name,id\nTom Baker,6\n", *photos).out


@pytest.mark.parametrize("row", ['"Moss, Eve",5', "Moss Éve,", "Eve Mos,5", "Eve Moss-King,005"])
def test_someone_who_was_erased_stays_so_however_the_name_is_written(edged, row):
    run(edged, OFFICE)
    edged("people", "remove", "5", "--yes")
    assert "was erased" in run(edged, f"Name,ID\n{row}\n").out


def test_a_file_cut_off_anywhere_inside_a_row_changes_nothing_unasked(edged):
    run(edged, OFFICE)
    before, start, end = edged.people(), OFFICE.index("Eve"), OFFICE.index("\nTom")
    for cut in range(start + 1, end):
        assert run(edged, OFFICE[:cut], "--disable-missing").status == 2
    assert "cut off" in run(edged, OFFICE[: end - 2]).out
    assert edged.people() == before
    assert run(edged, OFFICE[:end], "--disable-missing").status == 0  # as Google Sheets ends a file


def test_a_row_that_lets_someone_in_again_says_so(edged):
    run(edged, "name,status\nAda,Suspended\n")
    assert "lets them in again" in run(edged, "name,status\nAda,Active\n").out


def test_someone_with_an_id_and_a_pin_needs_no_photo(edged):
    (photos := edged.folder / "photos").mkdir()
    ran = run(
        edged, "name,id,pin,photo\nAda,1,2468,\nBo,2,,\nCy,,2468,\nDi,4,2468,di.jpg\n", "--photos", photos
    )
    assert [line.split(": ")[2].split()[0] for line in ran.out.splitlines()] == ["added"] + ["failed"] * 3
    assert "no photo yet" in ran.out and "leave out --photos" in ran.out
