from pathlib import Path

import pytest

from edged.api import UserError
from edged.evaluation.labels import labels_for, natural, read_label_table
from edged.evaluation.samples import Sample
from edged.evaluation.trials import Split

FOLDER = Path("people")
PHOTOS = [
    Sample(file.partition("/")[0], FOLDER / file)
    for file in ("007/a.jpg", "007/night/pan-15.jpg", "Zoë/a.jpg", "Zoë/pan+30.JPG")
]


def values(labels):
    return {name: [own.get(photo) for photo in PHOTOS] for name, own in labels.items()}


def read(tmp_path, content):
    (tmp_path / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return values(read_label_table(tmp_path / "labels.csv", FOLDER, PHOTOS))


@pytest.mark.parametrize(
    "content",
    [
        "person,team\n007,Red\nZoë,Grün\n",
        "\ufeffperson;team\r\n7;Red\r\nZOE\u0308 ; Grün\r\n",
        "Our people,\n\nperson,team\nsomeone else,Blue\n007,Red\n,\nZoë,Grün\n",
        "team\tperson\nRed\t007\nGrün\tZoë\n".encode("utf-16"),
        "person,team\n007,Red\nZoë,Grün\n".encode("cp1252"),
        "file,team\n007\\a.jpg,Red\npan-15.jpg,red\npeople/Zoë/a.jpg,Grün\n./Zoë/pan+30.jpg,Grün\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == {"team": ["Red", "Red", "Grün", "Grün"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("007,Red\nZoë,Blue\n", "no row of headings"),
        ("person,team\nnobody,Red\n", "column that names photos or people"),
        ("file,team\na.jpg,Red\n", "row 2: 'a.jpg' fits several"),
        ("person,team\n007,Red\n007,Blue\n", "row 3 gives '007' a second"),
        ("person,team\n007,Red, dark\n", "more cells than"),
        ('person,team\n007,"Red\nZoë,Blue\n', "never closed"),
        ("person,team,Team\n007,Red,Blue\n", "same heading"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, content)


def test_labels_come_from_people_folders_and_names():
    assert values(labels_for(["person", "folder", r"pan=pan([-+]\d+)"], FOLDER, PHOTOS, {})) == {
        "person": ["007", "007", "Zoë", "Zoë"],
        "folder": ["(none)", "night", "(none)", "(none)"],
        "pan": ["(none)", "-15", "(none)", "+30"],
    }


@pytest.mark.parametrize(
    ("by", "cause"),
    [("taem", "did you mean 'team'"), ("x=(", "not a regular"), ("x=zzz", "none of the photos")],
)
def test_a_bad_label_is_refused(by, cause):
    with pytest.raises(UserError, match=cause):
        labels_for([by], FOLDER, PHOTOS, {"team": {}})


def test_numbers_sort_by_value():
    for ordered in (["-45", "−30", "-15", "+0", "5", "+30"], ["s2", "s10"], ["IMG-2.jpg", "IMG-10.jpg"]):
        assert sorted(ordered[1:] + ordered[:1], key=natural) == ordered


def test_the_enrolled_photos_are_never_tested_with():
    assert Split.of(PHOTOS, None, 1) == ({"007": PHOTOS[:1], "Zoë": PHOTOS[2:3]}, PHOTOS[1::2])
    assert Split.of(PHOTOS, "pan*.jpg", None).probes == PHOTOS[::2]
    with pytest.raises(UserError, match="none is left"):
        Split.of(PHOTOS, None, 2)
    with pytest.raises(UserError, match="At least two people"):
        Split.of(PHOTOS, "night/*", None)


def test_a_pattern_does_not_match_the_folders_above():
    inside = [Sample(photo.person, "pans" / photo.path) for photo in PHOTOS]
    assert Split.of(inside, "pan*", None).probes == inside[::2]
