"""The kiosk at 800x480 in real Chromium. With the models and NUAA, the liveness check is real too."""

import os
from contextlib import ExitStack

import cv2
import numpy as np
import pytest

from benchmarks import datasets
from edged import samples
from edged.api import Unavailable
from edged.services.door.options import phrases
from edged.services.door.screen import Reason, Words
from support.scenes import PROFILES, Scripted, doorway
from support.servers import until
from tests.services.web.site import PASSWORD, png, running
from tests.services.web.test_browser import expect, open_page, press, sign_in  # noqa: F401

HELP = "Ask at reception, on the ground floor"
OVERFLOW = """() => [...document.querySelectorAll("main *")].filter((node) => {
  const box = node.getBoundingClientRect();
  const cut = node.matches("h1, p") && node.scrollHeight > node.clientHeight + 8;
  return cut || box.top < 0 || box.bottom > 480 || box.right > 800;
}).map((node) => node.outerHTML)"""


def unplugged():
    raise Unavailable("no such device")


class Kiosk:
    """Ada is enrolled from another picture than the one that the camera sees."""

    def __init__(self, stack, folder, browse, real, **door):
        tables, door = {}, {"keypad": True, "help": HELP, "scene": False, "trust_clock": True, **door}
        if real:
            tables = PROFILES["neural"] | {"liveness": {}}
            frames = (datasets.nuaa(1), datasets.nuaa(1, False))
            other = next(sample for sample in frames[0] if sample.person != frames[0][0].person)
            chosen = (frames[0][0], frames[0][15], frames[1][15], other)
            photo, self.ada, self.print, self.stranger = (cv2.imread(str(sample.path)) for sample in chosen)
            behind = cv2.copyMakeBorder(self.stranger[::2, ::2], 120, 120, 0, 0, cv2.BORDER_REPLICATE)
            self.both, self.behind = np.hstack([self.ada, behind]), np.hstack([doorway(), behind])
        else:
            photo, self.ada, self.stranger = (
                samples.frame(*face, scene=doorway()) for face in (("s5", 1), ("s5", 4), ("s40", 1))
            )
            self.print = self.ada.copy()
            self.both, self.behind = (
                samples.frame("s40", 1, (540, 240), 1.1, on) for on in (self.ada, doorway())
            )
        self.site = site = stack.enter_context(running(folder, door=door, **tables))
        details = {"name": "Ada", "groups": ["staff"], "external_id": "17", "pin": "2468"}
        self.person = f"/people/{site.api.post('/people', json=details).json()['id']}"
        site.api.post(f"{self.person}/photos", content=png(photo)).raise_for_status()
        until(lambda: site.node.gallery_index.index.people)
        self.page = browse(site.url + site.api.post("/doors/main/kiosk").json()["path"], 800, 480)

    def show(self, bgr):
        self.site.scene.bgr, self.site.scene.is_live = bgr, bgr is not self.print

    def says(self, text, *more):
        expect(self.page.get_by_role("status")).to_have_text(text)
        for line in more:
            expect(self.page.get_by_text(line)).to_be_visible()
        assert self.page.evaluate(OVERFLOW) == []

    def type(self, digits):
        for key in (*digits, "OK"):
            press(self.page, key)

    @property
    def reasons(self):
        return [event.reason for event in self.site.events if event.door]


@pytest.fixture
def kiosk(request, tmp_path, open_page):  # noqa: F811
    real = bool(os.environ.get("EDGED_NUAA") and os.environ.get("EDGED_TEST_MODELS"))
    if real:
        request.getfixturevalue("models")
    with ExitStack() as stack:
        yield lambda **door: Kiosk(stack, tmp_path, open_page, real, **door)


@pytest.mark.long
def test_by_face_with_each_refusal_and_two_people(kiosk):
    k = kiosk(unlock_s=8)
    for picture, reason in ((k.stranger, "unknown"), (k.print, "not live")):
        k.show(picture)
        until(lambda reason=reason: k.reasons[-1:] == [reason])
        k.says("Not recognised", HELP, "Try again, or use your number and PIN")
        k.site.clear()
    refusals = [
        ({"enabled": False}, "Your access is paused"),
        ({"enabled": True, "expires": "2020-01-01"}, "Your access has ended"),
        ({"expires": None, "starts": "2090-01-01"}, "Your access has not begun yet"),
        ({"starts": None, "groups": []}, "You have no access to this door"),
    ]
    for change, text in refusals:
        k.site.api.patch(k.person, json=change).raise_for_status()
        k.show(k.ada)
        k.says(text, HELP)
        k.site.clear()
    k.site.api.patch(k.person, json={"groups": ["staff"]})
    never = {"group": "staff", "hours": [], "timezone": "UTC"}
    k.site.api.put("/doors/main/access", json=never)
    k.show(k.ada)
    k.says("You have no access at this time", HELP)
    k.site.clear()
    k.site.api.put("/doors/main/access", json=never | {"hours": None})
    assert "allowed" not in k.reasons
    k.show(k.both)
    k.says("Welcome, Ada")
    until(lambda: len(k.site.node.newest("front").faces) == 2)
    k.show(k.behind)
    k.says("The door is open")
    k.says("Not recognised")
    assert k.reasons.count("allowed") == 1


@pytest.mark.long
def test_by_face_and_pin_with_a_slip_a_walk_away_and_a_lock_out(kiosk):
    k = kiosk(pin=True, pin_attempts=2, unlock_s=8)
    k.show(k.ada)
    k.says("Enter your PIN", "Tries left: 2 · ")
    k.type("1")
    k.says("Wrong PIN. Try again", "Tries left: 1 · ")
    k.type("2468")
    k.says("Welcome, Ada")
    k.site.clear()
    k.show(k.ada)
    k.says("Enter your PIN")
    k.page.keyboard.type("2468")
    k.site.scene.bgr = doorway()
    until(lambda: not k.site.node.newest("front").looks)
    k.page.keyboard.press("Enter")
    k.says("No PIN was entered", HELP)
    k.show(k.ada)
    for text in ("Enter your PIN", "Wrong PIN. Try again"):
        k.says(text)
        k.type("1")
    k.says("Too many wrong PINs", "Try again in 15 min", HELP)
    assert k.reasons.count("allowed") == 1


@pytest.mark.long
def test_by_keypad_in_german_with_a_walk_away(kiosk):
    k = kiosk(language="de", unlock_s=8)

    def begin(number):
        press(k.page, "Mit Nummer und PIN")
        k.says("Nummer eingeben")
        k.type(number)
        k.says("PIN eingeben")

    begin("99")
    k.type("2468")
    k.says("Nummer oder PIN falsch", "Verbleibende Versuche: 4", HELP)
    begin("17")
    k.page.keyboard.type("2468")
    k.says("Bitte in die Kamera schauen")
    k.page.keyboard.press("Enter")
    begin("17")
    k.type("2468")
    k.says("Willkommen, Ada")
    assert k.reasons == ["unknown number", "allowed"]


@pytest.mark.long
def test_the_keypad_works_with_the_camera_offline(start, open_page):  # noqa: F811
    site = start(door={"keypad": True}, camera={"front": Scripted(script=unplugged)})
    site.api.post("/people", json={"name": "Ada", "groups": ["staff"], "external_id": "17", "pin": "2468"})
    page = open_page(site.url + site.api.post("/doors/main/kiosk").json()["path"], 800, 480)
    expect(page.get_by_role("status")).to_have_text("The camera is offline")
    page.keyboard.type("17\n2468\n")
    expect(page.get_by_role("status")).to_have_text("Welcome, Ada")


@pytest.mark.long
def test_every_screen_fits_in_every_language(start, open_page):  # noqa: F811
    site = start(door={"keypad": True})
    page, screens = open_page(site.url + site.api.post("/doors/main/kiosk").json()["path"], 800, 480), []
    for language in phrases():
        words = Words(site.console.doors["main"].options.model_copy(update={"language": language}))
        screens += {words.refusal(reason) for reason in Reason} | {words.hint(Reason.NO_SCENE)}
        screens += [words.locked_again, words.cooling, words.prompt("id", True, 4, 20)]
    base, shown = site.api.get("/kiosk").json(), {}
    page.route("**/api/kiosk?*", lambda route: route.fulfill(json=base | shown))
    for screen in screens:
        shown.update(screen._asdict())
        expect(page.get_by_role("status")).to_have_text(screen.text)
        assert page.evaluate(OVERFLOW) == []


@pytest.mark.long
def test_a_receptionist_opens_the_door_from_the_live_page(start, open_page):  # noqa: F811
    site = start()
    site.console.accounts.set_password("admin", PASSWORD, role="receptionist")
    page = open_page(site.url)
    sign_in(page)
    press(page, "Open door main")
    press(page, "Open it")
    expect(page.get_by_text("Door main was opened.")).to_be_visible()
    assert [(event.reason, event.actor) for event in site.events] == [("allowed", "web:admin")]


def test_a_kiosk_may_use_the_keypad_and_may_not_ask_to_open(start):
    site = start(door={"keypad": True})
    site.api.post("/people", json={"name": "Ada", "groups": ["staff"], "external_id": "17", "pin": "2468"})
    kiosk = {"Authorization": f"Bearer {site.api.post('/doors/main/kiosk').json()['path'].split('#')[1]}"}
    assert (site.api.post("/doors/main/open", json={}, headers=kiosk).status_code, site.events) == (403, [])
    answer = site.api.post("/kiosk/keypad", json={"number": "17", "pin": "2468"}, headers=kiosk).json()
    assert (answer["state"], answer["text"]) == ("granted", "Welcome, Ada")
    assert site.api.post("/doors/main/open", json={}).json()["event_type"] == "granted"
    entries = site.console.audit.entries(kind="granted")
    assert [(entry.person, entry.actor) for entry in entries] == [(None, "api:tests"), ("Ada", None)]


@pytest.mark.long
def test_a_recognised_face_does_not_take_the_pad_from_someone_who_is_typing(kiosk):
    k = kiosk(pin=True, unlock_s=8)
    k.site.api.post("/people", json={"name": "Bob", "groups": ["staff"], "external_id": "18", "pin": "1357"})
    k.says("Look at the camera")
    k.page.keyboard.type("1")
    k.show(k.ada)
    with k.page.expect_response(lambda answer: "/api/kiosk?" in answer.url and answer.json()["challenge"]):
        until(lambda: k.page.keyboard.press("Shift") or k.site.console.doors["main"].screen().challenge)
    k.page.keyboard.type("8\n")
    k.says("Enter your PIN", "18 · ")
    k.page.keyboard.type("1357\n")
    until(lambda: k.reasons)
    assert [(e.reason, e.person.name) for e in k.site.events if e.door] == [("allowed", "Bob")]
    expect(k.page.locator("body")).to_have_attribute("data-state", "granted")


def test_the_visits_show_a_refusal_at_the_keypad_and_name_only_after_the_right_pin(start):
    site = start(door={"keypad": True})
    ada = {"name": "Ada", "groups": ["staff"], "external_id": "17", "pin": "2468", "expires": "2020-01-01"}
    person = f"/people/{site.api.post('/people', json=ada).json()['id']}"

    def typed(pin):
        site.api.post("/kiosk/keypad", json={"number": "17", "pin": pin})
        visit = site.api.get("/visits").json()[0]
        return visit["person"] and visit["person"]["name"], visit["why"]

    shut = "used the keypad by camera front; door main stayed shut because"
    assert typed("0000") == (None, f"Someone {shut} the PIN was wrong.")
    assert typed("2468") == ("Ada", f"They {shut} their access has ended.")
    site.api.patch(person, json={"consent": "withdrawn"}).raise_for_status()
    assert typed("2468") == (None, f"Someone {shut} their access is paused.")
    assert site.api.get("/review").json()["groups"] == []


def test_a_request_to_open_needs_no_body(start):
    site = start()
    assert site.api.post("/doors/main/open").json()["event_type"] == "granted"
    assert site.api.post("/doors/main/open", json={"seconds": 60}).status_code == 422


@pytest.mark.long
def test_a_persons_page_says_what_they_type_or_why_they_cannot(start, open_page):  # noqa: F811
    site = start(door={"keypad": True, "pin_attempts": 1})
    site.console.accounts.set_password("admin", PASSWORD)
    details = {"groups": ["staff"], "pin": "2468"}
    ada = site.api.post("/people", json={"name": "Ada", "external_id": "E-17", **details}).json()["id"]
    page = open_page(f"{site.url}/#/people/{ada}")
    sign_in(page)
    expect(page.get_by_text("they type 17 and their PIN")).to_be_visible()
    carl = site.api.post("/people", json={"name": "Carl", "external_id": "C-17", **details}).json()["id"]
    page.reload()
    expect(page.get_by_text("17 also means Carl (C-17)")).to_be_visible()
    site.api.delete(f"/people/{carl}")
    site.api.post("/kiosk/keypad", json={"number": "17", "pin": "0000"})
    page.reload()
    expect(page.get_by_text("Would be denied")).to_be_visible()
