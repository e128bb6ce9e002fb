import json
import unicodedata
from contextlib import closing

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from edged.api import Frame, Unavailable
from edged.config import load_config
from edged.engine import Engine
from edged.enrolment.consistency import alike, belonging
from edged.enrolment.enroller import Enroller, EnrolmentRequest
from edged.enrolment.images import InputImage, capture
from edged.gallery import Gallery, GalleryIndex
from edged.gallery.photo import MAX_FACE_PX
from edged.recognition import Recogniser


def pair(faces, second_scale):
    left = faces.frame("s5", 1, centre=(170, 240))
    return faces.frame("s6", 1, centre=(480, 240), scale=second_scale, scene=left)


def test_enrolling_names_the_person_and_repeating_changes_nothing(edged):
    photos = [edged.photo("s6", number) for number in (1, 4, 5)]
    first = edged("enroll", "Ada", *photos, photos[0], "--group", "staff, night")
    assert (first.status, first.out) == (0, "Ada: added (groups, +3 photos)\n")
    assert str(edged.data / "gallery.db") in first.err
    revision = edged.revision()
    assert edged("enroll", "ada", *photos, "--group", "night", "--group", "staff")[:2] == (
        0,
        "Ada: unchanged\n",
    )
    assert edged.revision() == revision
    assert edged.identified(edged.photo("s6", 6), edged.photo("s40", 1)) == ["Ada", None]


class _Overtaken(Gallery):
    """Lets another command run once, just before or after the details are checked."""

    rivals = None

    def check_details(self, old, details):
        self.rivals.pop("before", lambda: None)()
        super().check_details(old, details)
        self.rivals.pop("after", lambda: None)()


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize(("other", "status", "stored"), [(1, "unchanged", 1), (4, "added", 2)])
def test_someone_whom_another_command_enrols_meanwhile_is_one_person(edged, moment, other, status, stored):
    request = EnrolmentRequest("Ada", [InputImage("a", edged.photo("s6", 1))])
    with Engine(edged.config) as engine, closing(_Overtaken(edged.data)) as gallery:
        gallery.rivals = {moment: lambda: edged("enroll", "Ada", edged.photo("s6", other))}
        done = Enroller(GalleryIndex(gallery, engine.recogniser)).enrol(request)
    assert [outcome.status for outcome in done.outcomes] == [status]
    assert (edged.names(), len(done.person.photos), done.created) == (["Ada"], stored, False)


def test_identify_names_both_entries_of_someone_enrolled_twice(edged):
    for name in ("Ada", "Ada King"):
        edged("enroll", name, edged.photo("s6", 1), "--force")
    said = edged("identify", edged.photo("s6", 4)).out
    assert "too close" in said and "Ada at " in said and "Ada King at " in said


def _sideways(image, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, "JPEG", exif=exif, quality=95)


FORMS = {
    "sideways.jpg": _sideways,
    "sideways without a tag.png": lambda image, path: image.transpose(Image.Transpose.ROTATE_270).save(path),
    "phone.HEIC": lambda image, path: pillow_heif.from_pillow(image).save(path, quality=90),
    "rgba.png": lambda image, path: image.convert("RGBA").save(path),
    "grey.jpg": lambda image, path: image.convert("L").save(path, quality=95),
    "deep.png": lambda image, path: cv2.imwrite(str(path), np.asarray(image)[..., 0].astype(np.uint16) * 257),
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path, quality=95),
    "palette.gif": lambda image, path: image.save(path),
    "no extension": lambda image, path: image.save(path, "JPEG", quality=95),
    "48mp.jpg": lambda image, path: image.resize((8000, 6000), Image.Resampling.BILINEAR).save(path),
    "Фото #1+é.v2.jpg": lambda image, path: image.save(path, quality=95),
}


@pytest.mark.parametrize("name", FORMS)
def test_any_form_of_photo_enrols_like_a_clean_one(edged, faces, name):
    FORMS[name](Image.fromarray(faces.frame("s5", 1)), edged.folder / name)
    assert edged("enroll", "Ada", edged.folder / name).status == 0
    assert edged.identified(edged.save("clean.png", faces.frame("s5", 1))) == ["Ada"]


@pytest.mark.parametrize("scale", [2.5, 14])
def test_a_large_photo_keeps_all_the_detail_that_a_crop_holds(edged, faces, scale):
    scene = np.full((3000, 2300, 3), 45, np.uint8)
    cv2.imwrite(str(edged.folder / "large.jpg"), faces.frame("s5", 1, (1100, 1400), scale, scene))
    assert edged("enroll", "Ada", edged.folder / "large.jpg").status == 0
    gallery = Gallery(edged.data)
    assert gallery.photo(gallery.find("Ada").photos[0]).box.side == pytest.approx(MAX_FACE_PX, abs=1)


def test_a_face_that_fills_the_picture_is_found(edged, faces):
    close = cv2.resize(faces.photo("s6", 4)[14:], None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC)
    assert edged("enroll", "Ada", edged.save("close.png", close)).status == 0
    assert edged.identified(edged.photo("s6", 4)) == ["Ada"]


def test_any_name_works_and_reaches_no_path(edged, faces):
    names = ["José Ñ. O'Neil", "../a/b", "C++ #1", "Иван Петров", "=1+1 <b>%s</b> [red]", "李雷"]
    for name, person in zip(names, faces.people, strict=False):
        assert edged("enroll", name, edged.photo(person, 1)).status == 0
    assert sorted(edged.names()) == sorted(names)
    assert {path.name.split("-")[0] for path in edged.data.rglob("*")} == {
        "gallery.db",
        ".gallery.created",
        "cache",
        "templates.db",
    }
    typed_on_a_mac = unicodedata.normalize("NFD", " josé ñ.  O’Neil")
    assert edged("people", "remove", "--yes", typed_on_a_mac).out == "José Ñ. O'Neil: removed\n"


@pytest.mark.parametrize("name", ["", " ", "Ada\x1b[2J", "A" * 201, "bad\udcff"])
def test_a_name_that_cannot_be_shown_is_refused(edged, name):
    ran = edged("enroll", name, edged.photo("s5", 1))
    assert (ran.status, edged.people()) == (2, [])
    assert "the name" in ran.err and "\x1b" not in ran.err


def test_a_photo_with_no_face_is_refused_unless_forced(edged, faces):
    empty = edged.save("wall.png", faces.blank())
    ran = edged("enroll", "Ada", empty)
    assert (ran.status, edged.people()) == (1, [])
    assert "no face" in ran.err and "--force" in ran.err
    assert edged("enroll", "Ada", empty, "--force").status == 0


def test_two_faces_of_similar_size_need_a_choice(edged, faces):
    both = edged.save("both.png", pair(faces, 1.9))
    ran = edged("enroll", "Ada", both)
    assert (ran.status, edged.people()) == (1, [])
    assert "2 faces" in ran.err and "--face" in ran.err
    assert "no face 3" in edged("enroll", "Ada", both, "--face", 3).err
    assert (
        edged("enroll", "Ada", both, "--face", 1).status
        == edged("enroll", "Bo", both, "--face", 2).status
        == 0
    )
    alone = [edged.save(f"{person}.png", faces.frame(person, 1)) for person in ("s5", "s6")]
    assert edged.identified(*alone) == ["Ada", "Bo"]


def test_a_small_bystander_is_ignored(edged, faces):
    assert edged("enroll", "Ada", edged.save("both.png", pair(faces, 0.8))).status == 0
    alone = [edged.save(f"{person}.png", faces.frame(person, 1)) for person in ("s5", "s6")]
    assert edged.identified(*alone) == ["Ada", None]


def _beside(faces, *, blur=0, side=(540, 240), subject=(280, 240), scale=1.7):
    """s5, and s6 nearer the picture's edge."""
    scene = faces.frame("s6", 1, centre=side, scale=scale)
    return faces.frame("s5", 1, subject, 1.6, cv2.GaussianBlur(scene, (0, 0), blur) if blur else scene)


@pytest.mark.parametrize("bystander", [{"blur": 3.5}, {"side": (520, 425)}])
def test_a_bystander_who_is_out_of_focus_or_cut_off_is_ignored(edged, faces, bystander):
    both = edged.save("both.png", _beside(faces, **bystander))
    assert len(json.loads(edged("identify", "--json", both).out)["faces"]) == 2
    assert edged("enroll", "Ada", both).status == 0
    alone = [edged.save(f"{person}.png", faces.frame(person, 1)) for person in ("s5", "s6")]
    assert edged.identified(*alone) == ["Ada", None]


@pytest.mark.parametrize(
    "doubt",
    [
        {},
        {"blur": 3.5, "subject": (120, 240)},
        {"blur": 6, "side": (510, 240), "subject": (270, 240), "scale": 3},
    ],
)
def test_a_second_face_that_could_be_the_subject_is_asked_about(edged, faces, doubt):
    ran = edged("enroll", "Ada", edged.save("both.png", _beside(faces, **doubt)))
    assert (ran.status, "it shows 2 faces" in ran.err) == (1, True)


def test_someone_already_enrolled_is_refused_under_another_name(edged):
    edged("enroll", "Ada", *(edged.photo("s6", number) for number in (1, 4, 5)))
    ran = edged("enroll", "Eve", edged.photo("s6", 6))
    assert (ran.status, edged.names()) == (1, ["Ada"])
    assert "already enrolled as Ada" in ran.err
    assert edged("enroll", "Eve", edged.photo("s6", 6), "--force").status == 0


def test_a_photo_of_clearly_someone_else_is_left_out_even_if_it_comes_first(edged):
    ran = edged("enroll", "Ada", edged.photo("s10", 8), edged.photo("s6", 1), edged.photo("s6", 4))
    assert (ran.status, ran.out) == (1, "Ada: added (+2 photos)\n")
    assert "s10-8.png: refused: it clearly shows a different person" in ran.err
    assert edged("enroll", "Ada", edged.photo("s10", 8)).status == 1
    assert edged("enroll", "Ada", edged.photo("s10", 8), "--force").out == "Ada: updated (+1 photo)\n"


def test_a_photo_is_welcome_through_a_chain_of_likenesses():
    known_then_new = np.array([[0, 9, 5, 0], [5, 5, 9, 0], [0, 0, 0, 9]], bool)
    assert belonging(known_then_new).tolist() == [True, True, False]


def test_a_low_score_counts_less_in_another_pose_and_an_abstention_not_at_all(edged):
    config = load_config(edged.config)
    scores, yaws = np.array([0.02, 0.02, 0.001, -np.inf]), np.array([0.1, -0.7, 0.4, 0])
    assert alike(Recogniser(config, config.context()), scores, yaws).tolist() == [False, True, False, True]


def test_the_neural_profile_welcomes_all_of_a_persons_photos_and_no_other(edged, models):
    edged.config.write_text(f'models_dir = "{models}"\n[detector]\nuse = "yunet"\n[matcher.sface]\n')
    assert edged("enroll", "Ada", *(edged.photo("s6", number) for number in range(1, 11))).status == 0
    edged("enroll", "Bo", edged.photo("s5", 1))
    strangers = [edged.photo(person, 1) for person in ("s11", "s22", "s40")]
    assert edged("enroll", "Bo", *strangers).err.count("different person") == 3


def test_a_folder_is_done_despite_its_broken_files_and_doubles(edged):
    for name, person, number in [("Ada", "s6", 4), ("Ada", "s6", 5), ("Bo", "s5", 1), ("Eve", "s6", 6)]:
        edged.photo(person, number, f"all/{name}/{number}.png")
    whole = edged.photo("s5", 2).read_bytes()
    for name, content in {
        "Bo/cut.png": whole[:900],
        "Bo/empty.jpg": b"",
        "Ada/.DS_Store": b"x",
        "Ada/Thumbs.db": b"x",
    }.items():
        (edged.folder / "all" / name).write_bytes(content)
    ran = edged("enroll", "--folder", edged.folder / "all")
    assert (ran.status, ran.out) == (1, "Ada: added (+2 photos)\nBo: added (+1 photo)\n")
    assert all(
        text in ran.err for text in ("cut.png: damaged", "empty.jpg: not a picture", "enrolled as Ada")
    )
    assert "DS_Store" not in ran.err and "Thumbs" not in ran.err


def test_a_missing_photo_fails_alone(edged):
    ran = edged("enroll", "Ada", edged.folder / "gone.jpg", edged.photo("s5", 1))
    assert (ran.status, edged.names()) == (1, ["Ada"])
    assert "gone.jpg: No such file" in ran.err


@pytest.mark.parametrize("words", [[], ["Ada"], ["Ada", "--folder", "."], ["--camera", "front"]])
def test_incomplete_usage_says_what_is_expected(edged, words):
    ran = edged("enroll", *words)
    assert ran.status == 2 and "enroll NAME PHOTO" in ran.err


def test_namesakes_are_told_apart_by_their_external_ids(edged):
    assert edged("enroll", "Sam", edged.photo("s5", 1), "--id", "1").status == 0
    assert edged("enroll", "Sam", edged.photo("s6", 1), "--id", "2").status == 0
    assert "Sam (1), Sam (2)" in edged("enroll", "Sam", edged.photo("s6", 4)).err
    assert "belongs to Sam" in edged("enroll", "Bo", edged.photo("s10", 1), "--id", "2").err
    assert edged("people", "remove", "--yes", "Sam").status == 2
    assert edged("people", "remove", "--yes", "Sam", "--id", "1").status == 0
    assert [person["external_id"] for person in edged.people()] == ["2"]


def test_matchers_are_swapped_without_enrolling_again(edged):
    edged("enroll", "Ada", *(edged.photo("s6", number) for number in (1, 4, 5)))
    edged("enroll", "Bo", edged.photo("s5", 1))
    revision, probe = edged.revision(), edged.photo("s6", 6)
    for chain in ("[matcher.ps]\n", "[matcher.asift]\n[matcher.bayes]\nshortlist = 1\n"):
        edged.config.write_text(chain)
        face = json.loads(edged("identify", "--json", probe).out)["faces"][0]
        assert face["candidates"][0]["name"] == "Ada"
    assert (edged.identified(probe), edged.revision()) == (["Ada"], revision)


@pytest.mark.parametrize("step", [1, -1])
def test_detectors_are_swapped_without_enrolling_again(edged, models, step):
    before, after = [
        "[detector]\n",
        f'models_dir = "{models}"\n[detector]\nuse = "yunet"\n[matcher.sface]\n',
    ][::step]
    edged.config.write_text(before)
    edged("enroll", "Ada", *(edged.photo("s6", number) for number in (1, 4, 5)))
    edged("enroll", "Bo", edged.photo("s5", 1))
    edged.config.write_text(after)
    face = json.loads(edged("identify", "--json", edged.photo("s6", 6)).out)["faces"][0]
    assert [candidate["name"] for candidate in face["candidates"]] == ["Ada", "Bo"]


def test_a_camera_gives_spaced_looks_at_one_person_or_says_why_not(edged, faces):
    config = load_config(edged.config)
    recogniser = Recogniser(config, config.context())

    def shots(pictures):
        frames = (Frame(bgr, index / 4, index) for index, bgr in enumerate(pictures))
        return [shot.label for shot in capture(frames, recogniser, patience_s=1)]

    assert shots([pair(faces, 2)] + [faces.frame("s5", 1)] * 9) == ["frame 1", "frame 3"]
    with pytest.raises(Unavailable, match="several people"):
        shots([pair(faces, 2), faces.blank()])
    with pytest.raises(Unavailable, match="no face"):
        shots([faces.blank()])


def test_a_camera_that_sends_nothing_is_not_blamed_on_the_face():
    with pytest.raises(Unavailable, match="the camera sent no picture"):
        list(capture([], None, 1))
