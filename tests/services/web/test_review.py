"""Unknown visitors' pictures, their groups, and corrections, through the API and in a browser."""

import shutil
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from support.servers import until
from tests.gallery.harm import HARMS
from tests.services.web.site import Scene, SceneCamera, running
from tests.services.web.test_browser import expect, go, open_page, press, sign_in  # noqa: F401

CALLER, OTHER = "s10", "s27"
FAR_EAST = "Pacific/Kiritimati"


def come(site, face, number=1, **placement):
    before = len(site.events)
    site.show(face, number, **placement)
    visit = until(lambda: site.events[before:])[0].visit
    site.clear()
    until(lambda: any(e.visit == visit and e.event_type == "left" for e in site.events))
    return visit


def names(site):
    return {v["id"]: v["person"] and v["person"]["name"] for v in site.api.get("/visits").json()}


def groups(site):
    return [{visit["id"] for visit in group} for group in site.api.get("/review").json()["groups"]]


def pictures(folder):
    return list((folder / "data/visitors").glob("*"))


@pytest.fixture(scope="module")
def called(tmp_path_factory):
    """The folder of a node that kept pictures of a caller who came twice, and of another stranger."""
    folder = tmp_path_factory.mktemp("called")
    with running(folder, door=None) as site:
        site.enrol("Ada", "s5")
        site.api.put("/review/pictures", json={"keep_unknown_h": 48}).raise_for_status()
        return folder, {come(site, CALLER, 1), come(site, CALLER, 2)}, come(site, OTHER)


@pytest.fixture
def calls(called, tmp_path):
    shutil.copytree(called[0], tmp_path, dirs_exist_ok=True)
    return called[1:]


def test_naming_a_group_names_all_its_visits_and_is_undone_whole_after_a_restart(calls, tmp_path):
    callers, other = calls
    with running(tmp_path, door=None) as site:
        assert groups(site) == [callers, {other}]
        done = site.api.post("/corrections", json={"visits": list(callers), "name": "Eve"}).json()
        assert names(site) == dict.fromkeys(callers, "Eve") | {other: None} and done["photos"] == 2
        until(lambda: done["person_id"] in site.node.gallery_index.index.row_of)
        later = come(site, CALLER)
        assert names(site)[later] == "Eve"
        assert site.api.get(f"/people/{done['person_id']}").json()["attendance"]["visits"] == 3
    with running(tmp_path, door=None) as site:
        assert site.api.delete(f"/corrections/{done['correction']}").status_code == 204
        assert site.api.delete(f"/corrections/{done['correction']}").status_code == 404
        assert [person.name for person in site.node.gallery.people()] == ["Ada"]
        assert names(site) == dict.fromkeys([*callers, other, later])
        assert groups(site) == [callers, {other}]
        assert site.api.get("/visits?limit=1").json()[0]["score"] is None


def test_a_correction_from_a_stale_page_replaces_no_other(calls, start):
    site, stale = start(door=None), {"visits": list(calls[0]), "was": dict.fromkeys(calls[0])}
    done = site.api.post("/corrections", json=stale | {"name": "Eve"}).json()
    for answer in ({"name": "Evelyn"}, {"dismiss": True}, {}):
        refused = site.api.post("/corrections", json=stale | answer)
        assert refused.status_code == 409 and "Eve," in refused.json()["detail"]
    assert {names(site)[visit] for visit in calls[0]} == {"Eve"} and groups(site) == [{calls[1]}]

    # One that is taken out again is like the photo that stays.
    visit = min(calls[0])
    body = {"was": {visit: done["correction"]}}
    again = site.api.post(f"/visits/{visit}/correction", json=body).json()
    site.api.delete(f"/corrections/{again['correction']}").raise_for_status()
    near = site.api.get("/review").json()["near_misses"]
    assert [(each["id"], each["likely"]["name"]) for each in near] == [(visit, "Eve")]


@pytest.mark.long
def test_an_open_review_page_shows_new_visits_and_names_none_twice(start, open_page):  # noqa: F811
    site = start(door=None, web={"keep_unknown_h": 1})
    site.enrol("Ada", "s5")
    page = open_page(f"{site.url}/#/review")
    sign_in(page)
    expect(page.get_by_text("No unknown visitor")).to_be_visible()
    visit = come(site, CALLER)
    press(page, "Name this visitor")
    page.get_by_label("Someone new").check()
    page.get_by_label("Name", exact=True).fill("Evelyn")
    site.api.post("/corrections", json={"visits": [visit], "name": "Eve"}).raise_for_status()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Someone has meanwhile named this visitor Eve")
    press(page, "Cancel")
    press(page, "Show what is new")
    expect(page.get_by_role("listitem")).to_contain_text("Eve")
    assert names(site) == {visit: "Eve"}


def test_pictures_of_someone_enrolled_later_become_near_misses_and_go_with_them(calls, start, tmp_path):
    callers, other = calls
    site = start(door=None)
    eve = site.enrol("Eve", CALLER)
    near = site.api.get("/review").json()["near_misses"]
    assert {visit["id"] for visit in near if visit["likely"]["name"] == "Eve"} == callers
    assert site.api.get(f"/people/{eve}").json()["attendance"] == {
        "last_seen": None,
        "visits": 0,
        "near_misses": 2,
    }
    site.api.delete(f"/people/{eve}")
    assert [path.name for path in pictures(tmp_path)] == [other]
    site.api.put("/review/pictures", json={"keep_unknown_h": 0})
    assert pictures(tmp_path) == [] and len(names(site)) == 3


def test_with_no_picture_a_near_miss_names_the_likely_person_and_is_confirmed(start, tmp_path):
    site = start(door=None, decision={"false_match_rate": 1e-9})
    ada = site.enrol("Ada", "s5")
    visit = come(site, "s5", 2)
    [near] = site.api.get("/review").json()["near_misses"]
    assert (near["id"], near["has_picture"], pictures(tmp_path)) == (visit, False, [])
    assert near["why"] == "Camera front was not quite sure that it was Ada."
    done = site.api.post("/corrections", json={"visits": [visit], "person_id": ada}).json()
    assert (done["photos"], names(site)) == (0, {visit: "Ada"})
    seen = site.api.get(f"/people/{ada}").json()["attendance"]
    assert seen == {"last_seen": near["ended"], "visits": 1, "near_misses": 1}


@pytest.mark.long
def test_a_face_far_in_the_background_is_listed_only_on_request(start, tmp_path):
    camera = SceneCamera(url="scene", scene=(scene := Scene()), min_face_px=24, frozen_after_s=0)
    site = start(door=None, camera={"front": camera}, web={"keep_unknown_h": 1})
    site.scene = scene
    visit = come(site, OTHER, scale=0.38)
    assert list(names(site)) == [visit] and pictures(tmp_path) == []
    assert site.api.get("/visits?distant=false").json() == []


def test_a_changed_config_overrules_the_switch_and_expired_pictures_go_at_the_start(calls, tmp_path):
    assert len(pictures(tmp_path)) == 3
    with running(tmp_path, door=None, web={"keep_unknown_h": 1e-9}, signed_in=False):
        assert pictures(tmp_path) == []


@pytest.mark.long
def test_a_wrong_name_points_to_the_correction_that_caused_it(calls, start):
    other, site = calls[1], start(door=None)
    [ada] = site.node.gallery.people()
    site.api.post(f"/visits/{other}/correction", json={"person_id": ada.id, "force": True})
    site.node.gallery_index.refresh()
    later = come(site, OTHER)
    assert names(site)[later] == "Ada"
    causes = site.api.post(f"/visits/{later}/correction", json={}).json()["causes"]
    assert [cause["visit"] for cause in causes] == [other]
    site.api.post("/corrections", json={"visits": [other], "dismiss": True})
    assert site.node.gallery.photo_keys(site.node.gallery.get(ada.id)) == ada.photos


def test_a_damaged_history_is_reported_and_shuts_no_door(calls, start, tmp_path):
    HARMS["overwritten"](tmp_path / "data/history.db")
    site = start()
    assert site.visit("s5", "granted").person.name == "Ada"
    assert "edged reset history.db" in site.node.health().troubles["history.db"]
    assert site.api.get("/people").json()[0]["attendance"] is None
    assert site.api.get("/visits").status_code == 400 and pictures(tmp_path) == []


@pytest.mark.long
def test_in_a_browser_name_a_group_confirm_near_misses_undo_and_search(calls, start, open_page):  # noqa: F811
    site = start(door=None)
    site.enrol("Eve", CALLER)
    page = open_page(f"{site.url}/#/review", 375, 700)
    sign_in(page)
    page.get_by_label("All that are probably Eve").check()
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 375
    press(page, "Confirm")
    expect(page.get_by_text("No near misses")).to_be_visible()
    press(page, "Name this visitor")
    page.get_by_label("Someone new").check()
    page.get_by_label("Name", exact=True).fill("Bo")
    press(page, "Save")
    expect(page.get_by_text("No unknown visitor")).to_be_visible()
    assert sorted(names(site).values()) == ["Bo", "Eve", "Eve"]
    press(page.get_by_role("listitem").filter(has_text="Bo"), "Undo")
    expect(page.get_by_role("dialog")).to_contain_text("If it enrolled Bo")
    assert "Bo" in names(site).values()
    press(page, "Undo it")
    expect(page.get_by_role("button", name="Name this visitor")).to_be_visible()
    page.get_by_role("switch").uncheck()
    press(page, "Delete")
    expect(page.get_by_alt_text("The visitor")).to_have_count(0)

    go(page, "Visits")
    expect(page.get_by_role("listitem")).to_have_count(3)
    page.get_by_label("Person").select_option(label="Eve")
    expect(page.get_by_role("listitem")).to_have_count(2)
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export (CSV)").click()
    assert download.value.path().read_text(encoding="utf-8").count('"Eve"') == 2
    page.get_by_label("To", exact=True).fill("2020-01-01")
    expect(page.get_by_text("No visit matches.")).to_be_visible()


def test_a_receptionist_looks_visits_up_by_day_and_page_but_corrects_none(calls, start):
    site = start(door=None)
    token = site.console.accounts.issue("api", "desk", role="receptionist")
    site.api.headers["Authorization"] = f"Bearer {token}"
    first, *rest = site.api.get("/visits").json()
    assert site.api.get("/visits", params={"before": first["id"]}).json() == rest
    there = datetime.fromisoformat(first["started"].replace("Z", "+00:00")).astimezone(ZoneInfo(FAR_EAST))
    day = {"since": f"{there:%F}", "until": f"{there:%F}", "timezone": FAR_EAST}
    assert f'"{there:%F %T}"' in site.api.get("/visits.csv", params=day).text
    assert site.api.get("/visits?timezone=Mars").status_code == 422
    assert site.api.get("/visits?since=today&until=2020-01-01").status_code == 400
    assert site.api.get("/review").status_code == 403
    assert site.api.post("/corrections", json={"visits": [first["id"]]}).status_code == 403
