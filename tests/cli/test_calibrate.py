import pytest

from edged.calibration.store import OUTDATED, Calibration
from edged_plugins.matchers import CALIBRATION
from support.nodes import NodeFolder


@pytest.fixture
def site(tmp_path, faces):
    site = NodeFolder(tmp_path, faces)
    for person in faces.people[3:]:
        for number in (1, 2, 3, 4):
            site.photo(person, number, f"people/{person}/{number}.png")
    return site


def test_a_changed_option_names_nobody_until_it_is_calibrated(site):
    site.config.write_text("[matcher.bayes]\nrounds = 2\n")
    assert site("enroll", "Ada", *(site.photo("s5", n) for n in (1, 2, 3))).status == 0
    probes = site.photo("s5", 2), site.photo("s6", 2), site.photo("s10", 2)
    assert site.identified(*probes) == [None, None, None]
    ran = site("calibrate", site.folder / "people")
    assert ran.status == 0
    assert "on 10 people" in ran.out
    assert "down to 0.67" in ran.out
    assert site.identified(*probes) == ["Ada", None, None]


def test_a_few_people_cannot_relax_what_ships(site):
    assert site("calibrate", site.folder / "people").status == 0
    ((key, own),) = Calibration.read(site.data / "calibration.json").fits.items()
    shipped = Calibration.read(CALIBRATION).fits[key]
    assert all(mine >= theirs for mine, theirs in zip(own.knots, shipped.knots, strict=True))


@pytest.mark.long
def test_an_outdated_calibration_stays_strict_and_is_reported_until_renewed(site, caplog):
    assert site("enroll", "Ada", *(site.photo("s5", n) for n in (1, 2, 3))).status == 0
    probe, path = site.photo("s5", 4), site.data / "calibration.json"
    assert site.identified(probe) == ["Ada"]
    assert site("calibrate", site.folder / "people").status == 0
    ((key, own),) = Calibration.read(path).fits.items()
    stricter = own.no_looser(knot + 10 for knot in own.knots).model_dump_json()
    changed = key.rpartition("-")[2]
    path.write_text(f'{{"format": 1, "fits": {{"{key}": {stricter}}}}}'.replace(changed, "0" * 12))
    assert site.identified(probe) == [None]
    assert OUTDATED in caplog.text
    assert site("calibrate", site.folder / "people").status == 0
    assert list(Calibration.read(path).fits) == [key]
    caplog.clear()
    site.identified(probe)
    assert OUTDATED not in caplog.text


def test_too_few_photos_are_refused_with_the_number_needed(site):
    for person in ("s5", "s6"):
        site.photo(person, 1, f"few/{person}/1.png")
    ran = site("calibrate", site.folder / "few")
    assert ran.status == 2
    assert "about 40 usable photos" in ran.err
    assert not (site.data / "calibration.json").exists()
