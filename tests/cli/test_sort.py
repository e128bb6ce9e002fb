"""`edged sort`, and enrolling from group photos."""

import json

import numpy as np
import pytest

from support.nodes import NodeFolder


@pytest.fixture
def edged(tmp_path, faces, models):
    edged = NodeFolder(tmp_path, faces)
    edged.config.write_text('[detector]\nuse = "yunet"\n[matcher.sface]\n')
    return edged


def group(edged, name, number, *people):
    """Shoulder to shoulder, from the left."""
    row = np.hstack([edged.faces.photo(person, number) for person in people])
    return edged.save(
        name, np.pad(row, ((40, 40), (40, 40), (0, 0)), constant_values=45).repeat(2, 0).repeat(2, 1)
    )


def test_an_album_is_sorted_by_person_into_folders_that_enrol(edged):
    group(edged, "album/party.png", 1, "s5", "s22", "s40")
    group(edged, "album/2026/party.png", 2, "s22", "s5")
    edged.photo("s5", 3, "album/ada.png")
    (edged.folder / "album/broken.jpg").write_text("hello")
    out = edged.folder / "album/sorted"
    ran = edged("sort", edged.folder / "album", edged.folder / "album/ada.png", "--out", out)
    assert ran.status == 1 and "broken.jpg: " in ran.err
    assert {folder.name: sorted(crop.name for crop in folder.iterdir()) for folder in out.iterdir()} == {
        "person-1": ["ada-1.jpg", "party-2.jpg", "party-3.jpg"],
        "person-2": ["party-1.jpg", "party-4.jpg"],
        "single-3": ["party-5.jpg"],
    }
    assert "not empty" in edged("sort", edged.folder / "album", "--out", out).err
    ran = edged("enroll", "--folder", out)
    assert ran.status == 2 and "person-1 and 2 more: skipped as unnamed" in ran.err
    (out / "person-1").rename(out / "Ada")
    (out / "person-2").rename(out / "Ben")
    ran = edged("enroll", "--folder", out)
    assert ran.status == 0 and "single-3: skipped as unnamed" in ran.err
    assert [person["name"] for person in json.loads(edged("people", "list", "--json").out)] == ["Ada", "Ben"]
    assert edged.identified(edged.photo("s5", 4), edged.photo("s22", 4)) == ["Ada", "Ben"]


def test_slips_are_named_and_change_nothing(edged):
    out = edged.folder / "sorted"
    assert "albm: no such file" in edged("sort", edged.folder / "albm", "--out", out).err and not out.exists()
    edged("enroll", "Zoë Quillfeather", edged.photo("s5", 1))
    assert "did you mean 'Zoë Quillfeather'?" in edged("people", "remove", "zoe", "--yes").err
    assert "ends before it begins" in edged("visits", "--since", "today", "--until", "yesterday").err


def test_enroll_picks_someone_out_of_a_group_by_the_number_that_identify_gives(edged):
    party, others = (
        group(edged, "party.png", 2, "s22", "s40", "s5"),
        group(edged, "others.png", 3, "s22", "s40"),
    )
    ran = edged("enroll", "Ada", party, others, edged.photo("s5", 1))
    assert (ran.status, ran.out) == (1, "Ada: added (+2 photos)\n")
    assert all(
        said in ran.err for said in ("party.png: used face 3", "others.png: refused", "s5-1.png: used\n")
    )
    assert "none stands out as like their other photos" in ran.err
    edged("enroll", "Ben", edged.photo("s22", 1))
    assert "party.png: used face 1" in edged("enroll", "Ben", party).err
    assert "party.png: used before" in edged("enroll", "Ben", party).err
    assert edged("enroll", "Cy", party, "--face", 2).status == 0
    found = json.loads(edged("identify", "--json", party).out)["faces"]
    assert {face["number"]: face["person"]["name"] for face in found} == {1: "Ben", 2: "Cy", 3: "Ada"}
    assert "face 1: Ben" in edged("identify", party).out


def test_an_id_that_nobody_has_is_pointed_out(edged):
    edged("enroll", "Ada", edged.photo("s5", 1), "--id", "1002")
    assert "Nobody has" not in edged("enroll", "1002", edged.photo("s5", 2)).err
    assert "Nobody has the id 1003" in edged("enroll", "1003", edged.photo("s22", 1)).err
