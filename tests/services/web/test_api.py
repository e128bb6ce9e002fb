import base64
import csv
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from edged import samples
from edged.api import load_photo
from edged.gallery.erased import was_erased
from support.servers import until
from tests.services.web.site import png, running


@pytest.fixture(scope="module")
def ada(site):
    return site.enrol("Ada", "s5")


def test_details_change_one_at_a_time_and_the_doors_answer_follows(site, ada):
    def change(**body):
        return site.api.patch(f"/people/{ada}", json=body).json()

    changed = change(expires="2001-01-01", pin="2468")
    assert (changed["doors"], changed["has_pin"], changed["groups"]) == ({"main": "expired"}, True, ["staff"])
    assert "scrypt" not in site.api.get("/people").text
    changed = change(expires=None, pin=None)
    assert (changed["doors"], changed["has_pin"]) == ({"main": "allowed"}, False)
    assert site.api.get("/audit", params={"limit": 1}).json()[0]["actor"] == "api:tests"


@pytest.mark.parametrize(
    "body",
    [
        b'{"name": " "}',
        b'{"name": null}',
        b'{"name": "\\ud800"}',
        b'{"name": "ada"}',
        b'{"name": "B", "pin": "12"}',
        b'{"name": "B", "expires": "soon"}',
        b'{"name": "B", "groups": "staff"}',
        b'{"name": "B", "\\ud800": 1}',
        b"[" * 5000,
        b"\xff",
    ],
    ids=lambda body: body[:32],
)
def test_bad_details_get_a_sentence_and_store_nothing(site, ada, body):
    before = site.node.gallery.revision
    answer = site.api.post("/people", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code in (400, 422) and isinstance(answer.json()["detail"], str)
    assert site.node.gallery.revision == before


def test_a_doubtful_photo_is_refused_with_the_reason(site, ada, faces):
    bob = site.api.post("/people", json={"name": "Bob"}).json()["id"]

    def upload(content, **query):
        return site.api.post(f"/people/{bob}/photos", content=content, params=query).json()

    two = png(faces.frame("s6", 1, (480, 240), scene=faces.frame("s5", 1, (160, 240))))
    assert "Not a picture" in upload(b"hello")["detail"]
    refusals = [
        upload(content)["refusal"] for content in (png(faces.blank()), two, png(faces.frame("s5", 1)))
    ]
    assert refusals == ["no face", "several faces", "someone else"]
    assert upload(two, face=1, force=True)["status"] == "added"
    assert upload(two)["refusal"] == "several faces", "so that the wrong face can be replaced"
    assert upload(two, face=2)["status"] == "added"
    [key] = site.api.get(f"/people/{bob}").json()["photo_keys"]
    assert load_photo(site.api.get(f"/people/{bob}/photos/{key}").content).shape[0] <= 200
    assert site.api.get(f"/people/{ada}/photos/{key}").status_code == 404
    site.api.delete(f"/people/{bob}/photos/{key}")
    assert site.api.get("/people", params={"q": "BO"}).json()[0]["photos"] == 0


def test_the_console_sees_names_and_a_kiosk_does_not(site, ada):
    site.show("s5")
    until(lambda: any(face["person"] for face in site.api.get("/cameras/front/view").json()["faces"]))
    view = site.api.get("/kiosk").json()["view"]
    assert [list(face) for face in view["faces"]] == [["box"]]
    assert load_photo(base64.b64decode(view["picture"].partition(",")[2])).shape == (480, 640, 3)
    site.clear()


def test_hours_set_in_the_console_deny_at_the_door(site, ada):
    def access(**body):
        return site.api.put("/doors/main/access", json={"group": "staff", "timezone": "UTC", **body})

    assert "24-hour" in access(hours=["weekdays 9 to 5"]).json()["detail"]
    assert access(hours=["mon"], timezone=None).status_code == 400
    access(hours=[])
    assert site.visit("s5", "denied").reason in ("outside hours", "clock not synchronised")
    assert site.api.delete("/doors/main/access", params={"group": "staff"}).status_code == 409
    access(hours=None)
    assert site.visit("s5", "granted").person.id == ada


def test_an_unknown_visitor_leaves_no_picture_by_default(site, ada):
    visit = site.visit("s40", "unknown").visit
    listed = site.api.get("/visits").json()[0]
    assert (listed["id"], listed["reason"], listed["has_picture"]) == (visit, "below the threshold", False)
    assert site.api.get(f"/visits/{visit}/picture").status_code == 404
    assert site.api.post(f"/visits/{visit}/correction", json={"name": "Eve"}).status_code == 404


def test_a_kept_visitor_can_be_named_and_is_forgotten_with_the_person(start):
    site = start(web={"keep_unknown_h": 1}, door=None)
    site.enrol("Ada", "s5")
    unknown = site.visit("s40", "unknown").visit
    assert site.api.post(f"/visits/{unknown}/correction", json={"name": "ada"}).status_code == 400
    eve = site.api.post(f"/visits/{unknown}/correction", json={"name": "Eve"}).json()["person_id"]
    until(lambda: eve in site.node.gallery_index.index.row_of)
    known = site.visit("s40", "recognized").visit
    assert site.api.get(f"/visits/{known}/picture").status_code == 200
    site.api.delete(f"/people/{eve}")
    assert site.api.get(f"/visits/{known}/picture").status_code == 404
    assert "Eve" not in site.api.get("/visits").text + site.api.get("/audit.csv").text


@pytest.fixture(scope="module")
def keeping(tmp_path_factory):
    """A site that keeps pictures of unknown visitors."""
    with running(tmp_path_factory.mktemp("keeping"), web={"keep_unknown_h": 1}) as site:
        yield site, site.enrol("Ada", "s5")


def test_taking_back_a_correction_erases_what_it_enrolled(keeping):
    site, ada = keeping
    visit, gallery = site.visit("s40", "denied").visit, site.node.gallery
    own = gallery.get(ada).photos

    def correct(**body):
        return site.api.post(f"/visits/{visit}/correction", json=body)

    eve = correct(name="Eve").json()["person_id"]
    assert correct(person_id="nobody").status_code == 404 and correct(name=" ").status_code == 400
    assert len(gallery.get(eve).photos) == 1
    bob = correct(name="Bob").json()["person_id"]
    assert gallery.get(eve) is None and not was_erased(gallery.setting, "Eve", None, ())
    site.api.patch(f"/people/{bob}", json={"external_id": "7"})
    for _ in range(2):
        assert correct(person_id=ada, force=True).status_code == 200
    assert gallery.get(bob).photos == () and len(gallery.get(ada).photos) == 2
    site.node.gallery_index.refresh()
    assert site.visit("s40", "granted").person.id == ada

    assert correct().json()["person_id"] is None
    assert gallery.get(ada).photos == own
    assert site.api.get(f"/visits/{visit}/picture").status_code == 404
    assert site.visit("s40", "denied").reason == "unknown"


@pytest.mark.parametrize("face", ["s5", "s40"], ids=["enrolled", "stranger"])
def test_a_picture_that_failed_liveness_is_enrolled_only_knowingly(keeping, face):
    site, ada = keeping
    site.scene.is_live = False
    before, events = site.node.gallery.revision, len(site.events)
    site.show(face)
    visit = until(lambda: next((e.visit for e in site.events[events:] if e.event_type == "denied"), None))
    assert site.api.post(f"/people/{ada}/capture?camera=front").json()["refusal"] == "not live"
    site.clear()
    site.scene.is_live = True

    def correct(**body):
        return site.api.post(f"/visits/{visit}/correction", json=body).json()

    assert correct(person_id=ada)["refusal"] == correct(name="Mallory")["refusal"] == "not live"
    assert site.node.gallery.revision == before
    accepted = correct(name="Mallory", accept_not_live=True)
    assert accepted.get("refusal") == {"s5": "someone else", "s40": None}[face]
    correct()


def test_edits_at_the_same_time_are_all_kept_or_refused(site):
    path = "/people/" + site.api.post("/people", json={"name": "Cy", "groups": ["lab"]}).json()["id"]
    bodies = [{"add_groups": [f"g{n}"]} for n in range(8)] + [{"remove_groups": ["LAB"]}]
    bodies += [{"name": f"Cy {n}", "was": {"name": "Cy"}} for n in range(4)]
    with ThreadPoolExecutor(len(bodies)) as pool:
        answers = list(pool.map(lambda body: site.api.patch(path, json=body), bodies))
    person = site.api.get(path).json()
    assert person["groups"] == [f"g{n}" for n in range(8)]
    refused = [answer.json()["current"]["name"] for answer in answers if answer.status_code == 409]
    assert refused == [person["name"]] * 3


def test_a_new_name_changes_who_may_enter_only_by_force(start):
    site = start(door={"allow": ["Ada Byron", "17"]})
    ada, bob = (site.api.post("/people", json={"name": name}).json()["id"] for name in ("Ada Byron", "Bob"))

    def change(person_id, **body):
        return site.api.patch(f"/people/{person_id}", json=body).json()

    assert "Ada Byron would lose" in change(ada, name="Ada King")["detail"]
    assert change(bob, external_id="17")["refusal"] == "changes access"
    assert change(ada, name="ada byron")["doors"] == {"main": "allowed"}
    assert change(ada, name="Ada King", force=True)["doors"] == {"main": "not allowed"}


def test_hours_are_replaced_only_by_someone_who_has_seen_them(site):
    def access(**body):
        return site.api.put("/doors/main/access", json={"group": "Cleaners", "timezone": "UTC", **body})

    seen = {"hours": ["mon 06:00-08:00"], "timezone": "UTC"}
    assert access(**seen, was=None).status_code == 200
    assert access(hours=None, group="cleaners ", was=None).json()["current"]["hours"] == seen["hours"]
    assert access(hours=[], was=seen).status_code == 200
    assert access(hours=None, was=seen).status_code == 409
    site.api.delete("/doors/main/access", params={"group": "cleaners"})
    assert access(hours=None, was=seen).json()["current"] is None


def test_one_persons_data_holds_nobody_elses(site, ada):
    other = site.api.post("/people", json={"name": "Dee"}).json()["id"]
    site.api.patch(f"/people/{ada}", json={"pin": "2468"})
    visit = site.visit("s5", "recognized").visit

    def whose(text):
        return {row["person_id"] for row in csv.DictReader(io.StringIO(text))}

    for person_id, expected in ((ada, {ada}), (other, {other}), ("", set())):
        assert whose(site.api.get("/audit.csv", params={"person_id": person_id}).text) == expected
    for route in ("/audit", "/audit.csv", "/visits"):
        assert "no person's id" in site.api.get(route, params={"person_id": "Ada"}).json()["detail"]
    archive = zipfile.ZipFile(io.BytesIO(site.api.get(f"/people/{ada}/export").content))
    files = {name: archive.read(name) for name in archive.namelist()}
    [key] = site.node.gallery.get(ada).photos
    assert files[f"photos/{key}.jpg"] == site.node.gallery.photo(key).jpeg and f"visits/{visit}.jpg" in files
    assert json.loads(files["person.json"])["name"] == "Ada" and whose(files["log.csv"].decode()) == {ada}
    assert not any(other.encode() in content or b"scrypt" in content for content in files.values())


def test_an_administrator_has_a_door_learn_its_scene_afresh(tmp_path):
    with running(tmp_path) as site:
        site.scene.bgr = samples.blank()
        assert site.api.post("/doors/main/scene").json()["scene"] == {"learned": False, "trouble": None}
        until(lambda: "too bare" in site.node.health().troubles.get("door main scene", ""))
        assert site.console.audit.entries(1)[0].what == "scene forgotten"
