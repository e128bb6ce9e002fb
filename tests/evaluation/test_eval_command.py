import json
import os
import shutil
import time

import cv2
import pytest
from bs4 import BeautifulSoup

from edged.api import UserError
from edged.gallery.templates import EVAL_KEPT_S

MARKUP = "<img src=x onerror=alert(1)> $\\frac$ Zoë"


def results(run):
    [config] = json.loads(run.stdout)["configs"]
    return config


def scores(config):
    return {
        (photo["file"], role, candidate["name"]): candidate["score"]
        for photo in config["photos"]
        for role in ("verdict", "as_stranger")
        for candidate in photo[role]["candidates"]
    }


@pytest.fixture(scope="module")
def clean(site, edged):
    return results(edged("eval", site / "people", "--photos", 3, "--json"))


@pytest.fixture
def people(site, tmp_path):
    return shutil.copytree(site / "people", tmp_path / "people")


def test_each_photo_is_tried_as_its_person_and_as_a_stranger(clean):
    assert (clean["rank_1"]["count"], clean["rank_1"]["of"], clean["cmc"]) == (4, 4, [1, 1, 1, 1])
    assert (clean["strangers_named"]["count"], clean["strangers_named"]["of"]) == (0, 4)
    assert min(clean["cpu"].values()) > 0
    for photo in clean["photos"]:
        others = {"s5", "s10", "s12", "s22"} - {photo["file"].partition("/")[0]}
        assert {candidate["name"] for candidate in photo["as_stranger"]["candidates"]} == others


def test_the_cache_changes_no_result(site, edged, clean):
    for option in ([], ["--no-cache"]):
        again = results(edged("eval", site / "people", "--photos", 3, "--json", *option))
        assert scores(again) == pytest.approx(scores(clean), abs=0.02)


def test_cache_files_cut_short_are_made_again(site, edged, clean):
    for number, file in enumerate(sorted(site.glob("data/cache/eval/*/*.npz"))):
        os.truncate(file, (0, 2, file.stat().st_size // 2)[number % 3])
    again = results(edged("eval", site / "people", "--photos", 3, "--json"))
    assert scores(again) == pytest.approx(scores(clean), abs=0.02)


def test_cached_features_expire(site, edged, clean):
    old, recent = (site / "data/cache/eval/00" / name for name in ("old.npz", "recent.npz"))
    old.parent.mkdir(exist_ok=True)
    old.touch()
    recent.touch()
    os.utime(old, (0, time.time() - EVAL_KEPT_S - 60))
    edged("eval", site / "people", "--photos", 3)
    assert (old.exists(), recent.exists()) == (False, True)


def test_a_changed_photo_is_not_taken_from_the_cache(edged, people):
    edged("eval", people, "--photos", 3)
    shutil.copyfile(people / "s10/4.png", people / "s5/4.png")
    assert results(edged("eval", people, "--photos", 3, "--json"))["rank_1"]["count"] == 3


def test_a_broken_file_is_reported_and_a_faceless_one_is_a_miss(edged, people, faces):
    (people / "s5/0.png").write_text("not a picture")
    cv2.imwrite(str(people / "s5/5.png"), faces.blank()[:100, :100])
    run = edged("eval", people, "--photos", 3, "--json")
    assert run.exit_code == 1
    assert "0.png: not a picture" in run.stderr
    found = results(run)
    assert (found["rank_1"]["count"], found["rank_1"]["of"], found["undetected"]["count"]) == (4, 5, 1)


def test_configs_stand_side_by_side_and_an_uncalibrated_one_only_ranks(site, edged, tmp_path):
    other = tmp_path / "other.toml"
    other.write_text("[matcher.vote]")
    run = edged("eval", site / "people", "--photos", 3, "--each-matcher", "--compare", other)
    lines = {line.split("  ")[0]: line for line in run.stdout.splitlines()}
    assert lines["Overall"].split()[1:] == f"asift+ps+bayes asift alone ps alone bayes alone {other}".split()
    assert lines["Ranked first"].count("/4") == 5
    assert lines["Named"].endswith("uncalibrated")


def test_the_page_shows_mistakes_and_keeps_names_as_text(edged, people, tmp_path):
    shutil.move(people / "s10/4.png", people / "s5/really-s10.png")
    (people / "s5").rename(people / MARKUP)
    (tmp_path / "labels.csv").write_text(f"person,{MARKUP}\ns12,{MARKUP}\n")
    file = tmp_path / "report.html"
    edged("eval", people, "--photos", 3, "--labels", tmp_path / "labels.csv", "--html", file)
    page = BeautifulSoup(file.read_text(), "html.parser")
    card = page.find("h3", string="Someone else ranked first").find_next(class_="card")
    shown = [image["alt"] for image in card.find_all("img")]
    assert shown == [f"{MARKUP}/really-s10.png", "s10/1.png", f"{MARKUP}/1.png"]
    assert page.find("th", string=MARKUP)
    kinds = [image["src"].partition(";")[0] for image in page.find_all("img")]
    assert set(kinds) == {"data:image/jpeg", "data:image/svg+xml"}
    assert kinds.count("data:image/svg+xml") == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--at", 1], "between 0 and 1"),
        (["--html", "nowhere/report.html"], "folder that exists"),
        (["--photos", 4], "none is left"),
        (["--enroll", "zzz"], "At least two people"),
        (["--compare", "nowhere.toml"], "nowhere.toml"),
        (["--labels", "nowhere.csv"], "nowhere.csv"),
    ],
)
def test_bad_usage_names_the_cause(site, edged, options, cause):
    with pytest.raises(UserError, match=cause):
        edged("eval", site / "people", *options)
