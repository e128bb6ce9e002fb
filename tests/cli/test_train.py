import pytest

from support.nodes import NodeFolder


@pytest.fixture
def site(tmp_path, faces):
    site = NodeFolder(tmp_path, faces)
    site.config.write_text("")
    for person in faces.people[3:]:
        for number in (1, 2, 3, 4):
            site.photo(person, number, f"people/{person}/{number}.png")
    return site


@pytest.mark.long
def test_trained_parameters_rank_people_and_name_them_once_calibrated(site):
    output = site.folder / "my ps.npz"
    ran = site("train", "ps", site.folder / "people", "-o", output)
    assert ran.status == 0
    assert "from 40 photos of 10 people" in ran.out
    (advice,) = [line for line in ran.out.splitlines() if line.startswith("parameters")]
    site.config.write_text(f"[matcher.ps]\n{advice}\n")
    assert site("enroll", "Ada", *(site.photo("s5", n) for n in (1, 2, 3))).status == 0
    probes = site.photo("s5", 2), site.photo("s6", 2)
    assert site.identified(*probes) == [None, None]
    assert site("calibrate", site.folder / "people").status == 0
    assert site.identified(*probes) == ["Ada", None]


def test_a_broken_photo_is_reported_and_the_rest_is_used(site):
    output = site.folder / "ps.npz"
    site.config.write_text('[matcher.ps]\nparameters = "ps.npz"\n')
    (site.folder / "people" / "s12" / "broken.png").write_bytes(b"nothing")
    ran = site("train", "ps", site.folder / "people", "-o", output)
    assert (ran.status, output.exists()) == (1, True)
    assert "broken.png" in ran.err


def test_an_existing_file_is_kept(site):
    output = site.folder / "ps.npz"
    output.write_text("mine")
    assert site("train", "ps", site.folder / "people", "-o", output).status == 2
    assert output.read_text() == "mine"


@pytest.mark.parametrize(
    ("matcher", "message"),
    [("ps", "needs 5 people"), ("asift", "nothing to train"), ("sface", "no [matcher.sface]")],
)
def test_what_cannot_be_trained_is_refused(tmp_path, faces, matcher, message):
    site = NodeFolder(tmp_path, faces)
    site.config.write_text("")
    site.photo("s5", 1, "people/s5/1.png")
    ran = site("train", matcher, site.folder / "people", "-o", tmp_path / "out.npz")
    assert (ran.status, (tmp_path / "out.npz").exists()) == (2, False)
    assert message in ran.err
