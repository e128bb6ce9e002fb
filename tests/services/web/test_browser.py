"""The console and the kiosk, in real Chromium."""

import csv
import re
import shutil

import pytest

from support.servers import until
from tests.services.web.site import PASSWORD, png

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
NAME = "=<img src=x onerror=alert(1)> Zoë"


@pytest.fixture
def open_page():
    """Pages in separate profiles. A script error, a content policy breach or an alert fails the test."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    faults = []
    expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])

        def open_page(url, width=1280, height=800, **context):
            page = browser.new_context(viewport={"width": width, "height": height}, **context).new_page()
            page.set_default_timeout(60_000)
            page.on("pageerror", faults.append)
            page.on("dialog", faults.append)
            page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
            page.goto(url)
            return page

        yield open_page
        browser.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def sign_in(page, password=PASSWORD, name="admin"):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")


def test_sign_in_enrol_enter_read_the_log_remove_and_be_denied(start, open_page, faces):
    site = start(door={"pin": True, "relay": {"use": "fake", "file": "relay.log"}})
    page = open_page(site.url)
    sign_in(page, "not the password")
    expect(page.get_by_role("alert")).to_have_text("Wrong name or password.")
    sign_in(page)

    go(page, "People")
    press(page, "Add a person")
    page.get_by_label("Name").fill(NAME)
    page.get_by_label("staff", exact=True).check()
    press(page, "Continue to photos")
    expect(page.get_by_role("heading", level=1)).to_have_text(NAME)
    photo = {"name": "zoe.png", "mimeType": "image/png", "buffer": png(faces.frame("s5", 1))}
    page.locator("input[type=file]").set_input_files(photo)
    expect(page.get_by_alt_text("Enrolled photo")).to_have_count(1)
    press(page, "Set a PIN")
    page.get_by_label("New PIN").fill("2468")
    press(page, "Save PIN")
    expect(page.get_by_text("May enter now")).to_be_visible()

    go(page, "Doors")
    press(page, "Kiosk link")
    kiosk = open_page(page.get_by_role("textbox", name="Link").input_value(), 800, 480)
    press(page, "Close")
    expect(kiosk.get_by_role("status")).to_have_text("Look at the camera")
    site.show("s5")
    for key in (*"2468", "OK"):
        press(kiosk, key)
    expect(kiosk.get_by_role("status")).to_have_text(f"Welcome, {NAME}")
    assert "unlocked" in (site.node.config.data_dir.parent / "relay.log").read_text()
    go(page, "Live")
    expect(page.locator(".box")).to_contain_text(NAME)
    site.clear()

    go(page, "Log")
    expect(page.get_by_role("row").filter(has_text="Let in")).to_contain_text(NAME)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export all (CSV)").click()
    assert f'"granted","allowed","\'{NAME}"' in download.value.path().read_text(encoding="utf-8")

    go(page, "People")
    page.get_by_role("link", name=NAME).click()
    press(page, "Remove")
    press(page, "Remove for good")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    site.show("s5")
    expect(kiosk.get_by_role("status")).to_have_text("Not recognised")
    go(page, "Log")
    expect(page.get_by_role("row").filter(has_text="Let in")).to_contain_text("(removed)")
    assert [event.event_type for event in site.events if event.door] == ["granted", "denied"]
    press(page, "Sign out")
    expect(page.get_by_label("Password")).to_be_visible()


def test_on_a_phone_capture_set_hours_and_correct_a_visit(start, open_page):
    site = start()
    ada = site.api.post("/people", json={"name": "Ada"}).json()["id"]
    page = open_page(f"{site.url}/#/people/{ada}", 375, 700)
    sign_in(page)
    site.show("s5")
    press(page, "Use a camera")
    press(page, "Take photo")
    expect(page.get_by_text("2 of 4")).to_be_visible()
    press(page, "Finish")
    expect(page.get_by_alt_text("Enrolled photo")).to_have_count(1)
    until(lambda: any(event.event_type == "recognized" for event in site.events))
    site.clear()

    go(page, "Doors")
    press(page, "Give a group access")
    page.get_by_label("Group").fill("night/shift")
    page.get_by_label("Certain hours").check()
    page.get_by_label("Mon", exact=True).uncheck()
    page.get_by_label("From").fill("22:00")
    page.get_by_label("Until").fill("06:00")
    page.get_by_label("Time zone").select_option("Europe/Paris")
    press(page, "Save")
    expect(page.get_by_text("Tue to Fri, 22:00–06:00 (Europe/Paris)")).to_be_visible()

    go(page, "Visits")
    page.get_by_role("button", name=re.compile("Ada")).click()
    press(page, "This is wrong")
    page.get_by_label("A stranger").check()
    press(page, "Save")
    expect(page.get_by_text("Corrected by hand")).to_be_visible()

    for link, loaded in (("Health", "Running for"), ("Log", "Visit corrected"), ("People", "1 person")):
        go(page, link)
        expect(page.get_by_text(loaded)).to_be_visible()
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 375


def test_a_form_keeps_what_was_typed_and_undoes_nobody_elses_edit(start, open_page, faces):
    site = start()
    ada = site.api.post("/people", json={"name": "Ada", "groups": ["lab", "staff"]}).json()["id"]
    site.api.put("/doors/main/access", json={"group": "lab", "hours": ["mon 06:00-08:00"], "timezone": "UTC"})
    page = open_page(f"{site.url}/#/people/{ada}", timezone_id="America/Santiago")
    sign_in(page)
    page.get_by_label("New group").fill("night")
    page.get_by_label("Last day of access").fill("2030-09-08")  # Summer time begins: it has no 00:00.
    page.get_by_label("Staff or member number").fill("17")
    site.api.patch(f"/people/{ada}", json={"groups": ["staff"]})
    press(page, "Set a PIN")
    page.get_by_label("New PIN").fill("2468")
    press(page, "Save PIN")
    press(page, "Pause access")
    expect(page.get_by_text("Paused", exact=True)).to_be_visible()
    photo = {"name": "ada.png", "mimeType": "image/png", "buffer": png(faces.frame("s5", 1))}
    page.locator("input[type=file]").set_input_files(photo)
    expect(page.get_by_alt_text("Enrolled photo")).to_have_count(1)
    site.api.patch(f"/people/{ada}", json={"groups": ["yard"], "external_id": "9", "name": "Ada King"})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Staff or member number is now “9”")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Ada King")
    person = site.api.get(f"/people/{ada}").json()
    assert (person["groups"], person["external_id"]) == (["night", "yard"], "17")
    assert person["expires"].startswith("2030-09-09T03:00:00")
    expect(page.get_by_label("New group")).to_have_value("")
    expect(page.get_by_label("Last day of access")).to_have_value("2030-09-08")

    site.api.patch(f"/people/{ada}", json={"expires": "2030-06-30"})
    far_east = open_page(page.url, timezone_id="Pacific/Kiritimati")
    sign_in(far_east)
    expect(far_east.get_by_label("Last day of access")).to_have_value("2030-06-30")
    far_east.get_by_role("link", name="Log", exact=True).last.click()
    with far_east.expect_download() as download:
        far_east.get_by_role("link", name="Export these (CSV)").click()
    assert all(ada in row for row in download.value.path().read_text(encoding="utf-8").splitlines()[1:])

    go(page, "Doors")
    press(page, "Give a group access")
    page.get_by_label("Group").fill("LAB")
    press(page, "Save")
    question = page.get_by_role("dialog", name="Replace this group's hours?")
    expect(question).to_contain_text("Mon, 06:00–08:00 (UTC)")
    press(question, "Cancel")
    expect(page.get_by_role("alert")).to_have_text("Nothing was changed.")
    assert site.console.doors["main"].store.access("main")[0].hours == ("mon 06:00-08:00",)
    press(page, "Save")
    press(question, "Replace them")
    until(lambda: site.console.doors["main"].store.access("main")[0].hours is None)


@pytest.mark.long
def test_choose_a_face_rename_correct_a_photo_and_withdraw_consent(start, open_page, faces):
    site = start(door={"allow": ["Ada"]})
    ada = site.api.post("/people", json={"name": "Ada", "consent": "Signed form"}).json()["id"]
    page = open_page(f"{site.url}/#/people/{ada}")
    sign_in(page)
    group = faces.frame("s40", 1, (70, 100), 1)
    group = faces.frame("s5", 1, (500, 260), scene=faces.frame("s6", 1, (260, 260), scene=group))
    assert len(site.node.recogniser.find_faces(group)) == 3
    page.locator("input[type=file]").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": png(group)}
    )
    expect(page.get_by_alt_text("The uploaded photo")).to_be_visible()
    expect(page.get_by_role("radio")).to_have_count(2)
    page.get_by_label("Face 2").check()
    press(page, "Use this face")
    expect(page.get_by_alt_text("Enrolled photo")).to_have_count(1)
    until(lambda: ada in site.node.gallery_index.index.row_of)
    site.scene.is_live = False
    assert site.visit("s5", "denied").person.id == ada

    page.get_by_label("Name").fill("Ada King")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("Ada would lose that access")
    press(page, "Cancel")
    expect(page.get_by_role("alert")).to_have_text("Nothing was changed.")

    go(page, "Visits")
    press(page, "Discard my changes")
    page.get_by_role("button", name=re.compile("Ada")).first.click()
    press(page, "This is wrong")
    page.get_by_role("dialog").get_by_role("combobox").select_option(ada)
    press(page, "Save")
    question = page.get_by_role("dialog", name="Use a picture that was not live?")
    expect(question).to_be_visible()
    assert len(site.node.gallery.get(ada).photos) == 1
    press(question, "Use it anyway")
    until(lambda: len(site.node.gallery.get(ada).photos) == 2)

    site.scene.is_live = True
    page.goto(f"{site.url}/#/people/{ada}")
    press(page, "Withdraw consent")
    press(page, "Withdraw")
    expect(page.get_by_text("Consent is withdrawn")).to_be_visible()
    until(lambda: ada not in site.node.gallery_index.index.row_of)
    before = len(site.events)
    site.visit("s5", "denied")
    assert not any(event.person for event in site.events[before:])
    assert not any(visit["has_picture"] for visit in site.api.get("/visits").json())
    press(page, "Record new consent")
    page.get_by_label("How and when they agreed").fill("at the desk")
    press(page, "Record")
    expect(page.get_by_text("May enter now")).to_be_visible()
    until(lambda: ada in site.node.gallery_index.index.row_of)
    assert site.visit("s5", "granted").person.id == ada


@pytest.mark.long
def test_digits_left_on_the_pad_go_with_their_owner(start, open_page):
    site = start(door={"pin": True})
    site.enrol("Ada", "s5", pin="2468")
    kiosk = open_page(site.url + site.api.post("/doors/main/kiosk").json()["path"], 800, 480)
    site.show("s5", 4)
    for key in "2468":
        press(kiosk, key)
    expect(kiosk.locator("#dots")).to_have_text("●●●●")
    site.show("s40")
    expect(kiosk.locator("#pad")).to_be_hidden()
    kiosk.keyboard.press("Enter")
    site.clear()
    site.show("s5", 2)  # The very same pixels would be a portrait on the wall.
    expect(kiosk.get_by_role("status")).to_have_text("Enter your PIN")
    expect(kiosk.locator("#dots")).to_have_text("")
    assert [event.reason for event in site.events if event.door and event.person] == ["PIN not entered"]


@pytest.mark.long
def test_a_receptionist_opens_the_door_and_an_administrator_finds_it_in_the_log(start, open_page):
    site = start()
    site.console.accounts.set_password("desk", PASSWORD, "receptionist")
    sam = [site.api.post("/people", json={"name": "Sam", "external_id": n}).json()["id"] for n in "12"][1]
    page = open_page(f"{site.url}/#/people", 800, 600, timezone_id="Asia/Tokyo")
    sign_in(page, name="desk")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Live", "Visits", "Health"])
    press(page, "Open door main")
    press(page, "Open it")
    expect(page.get_by_text("Door main was opened.")).to_be_visible()
    go(page, "Visits")
    expect(page.get_by_label("Camera").or_(page.get_by_label("From")).first).to_be_visible()
    press(page, "Sign out")
    sign_in(page)
    go(page, "People")
    page.locator(f"a[href$='{sam}']").click()
    page.get_by_label("First day of access").fill("2090-01-02")
    page.get_by_label("Card number").fill("48211")
    press(page, "Save")
    expect(page.get_by_text("Not started")).to_be_visible()
    assert site.api.get(f"/people/{sam}").json()["starts"] == "2090-01-01T15:00:00.000Z"

    go(page, "Log")
    rows = page.locator("tbody tr")
    expect(rows.filter(has_text="Card number set")).to_contain_text("Sam (2)")
    page.get_by_label("Door").select_option("main")
    expect(rows).to_have_text([re.compile("Let in.*Opened on request.*Door main, by desk")])
    with page.expect_download() as download:
        page.get_by_role("link", name="Export these (CSV)").click()
    [row] = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert (int(row["local_time"][11:13]) - int(row["time"][11:13])) % 24 == 9 and row["node"] == "porch"
    page.get_by_label("To", exact=True).fill("2020-01-01")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
