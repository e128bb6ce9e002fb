"""The console as a new user meets it, in real Chromium."""

import pytest

from support.scenes import doorway
from tests.services.web.site import png
from tests.services.web.test_browser import expect, go, open_page, press, sign_in

__all__ = ["open_page"]


def test_search_ignores_accents_and_order_and_accented_names_sort_in_place(site):
    for name in ("Zoe Young", "José Müller", "Émile Sørensen", "Ann O’Neil"):
        site.api.post("/people", json={"name": name})

    def found(q):
        return [person["name"].split()[0] for person in site.api.get("/people", params={"q": q}).json()]

    assert found("") == ["Ann", "Émile", "José", "Zoe"]
    assert found("jose") == found("muller") == found("Müller, José") == found("mull jo") == ["José"]
    assert (found("sorensen"), found("oneil"), found("jose young")) == (["Émile"], ["Ann"], [])


@pytest.mark.long
def test_a_person_s_page_says_what_is_wrong_in_plain_words_and_loses_no_edit(start, open_page):
    site = start(door={"allow": ["staff", "Bob"]})
    site.api.post("/people", json={"name": "Bob", "external_id": "7"})
    jose = site.api.post("/people", json={"name": "José Müller"}).json()["id"]
    page = open_page(f"{site.url}/#/people")
    sign_in(page)
    page.get_by_label("Search").fill("muller jose")
    expect(page.get_by_text("1 person")).to_be_visible()
    page.get_by_role("link", name="José").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("José Müller")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("muller jose")
    page.get_by_role("link", name="José").click()

    for label, typed, answer in [
        ("Staff or member number", "7", "The staff or member number 7 already belongs to Bob"),
        ("Consent", "second thoughts", "does not say whether they consent"),
    ]:
        page.get_by_label(label).fill(typed)
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text(answer)
        page.get_by_label(label).fill("")
    page.get_by_label("New group").fill("bob")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("Bob (7) would lose that access")
    press(page, "Cancel")

    page.get_by_label("New group").fill("staff, cleaners")
    go(page, "Health")
    expect(page.get_by_role("dialog", name="Leave without saving?")).to_be_visible()
    press(page, "Cancel")
    page.context.clear_cookies()
    page.get_by_label("New group").press("Enter")
    sign_in(page.get_by_role("dialog", name="You have been signed out"))
    expect(page.get_by_role("dialog")).to_have_count(0)
    press(page, "Save")
    expect(page.get_by_text("Needs a photo")).to_be_visible()
    assert site.api.get(f"/people/{jose}").json()["groups"] == ["cleaners", "staff"]

    pictures = {"wall.png": png(doorway()), "half.png": png(doorway())[:200]}
    files = [{"name": name, "mimeType": "image/png", "buffer": data} for name, data in pictures.items()]
    page.locator("input[type=file]").set_input_files(files)
    expect(page.get_by_role("dialog")).to_contain_text("No face was found. Use a sharp, well-lit photo")
    expect(page.get_by_role("dialog")).to_contain_text("half.png: The picture is damaged or incomplete.")
    press(page, "Close")
    page.context.clear_cookies()
    expect(page.get_by_text("You have been signed out. Sign in again.")).to_be_visible()


@pytest.mark.long
def test_live_and_health_show_only_the_present_and_name_what_is_wrong(start, open_page):
    site = start()
    site.enrol("Ada Lovelace", "s5")
    page = open_page(site.url)
    sign_in(page)
    site.show("s5", 4, centre=(540, 70))
    label, picture = page.locator(".box.known span"), page.get_by_alt_text("Camera front")
    expect(label).to_be_visible()
    inner = page.evaluate("() => document.querySelector('.box span').getBoundingClientRect().toJSON()")
    outer = picture.bounding_box()
    assert inner["y"] >= outer["y"] and inner["x"] + inner["width"] <= outer["x"] + outer["width"]
    press(page, "Enlarge")
    assert picture.bounding_box()["width"] > 1.4 * outer["width"]

    with site.scene.turn:
        expect(picture).to_be_hidden(timeout=15_000)
    expect(picture).to_be_visible()

    go(page, "Health")
    site.node.faults.report("stream front", "it loses packets")
    site.node.faults.report("pipeline front", "KeyError: 'matcher'")
    site.node.faults.report("config", "not reloaded: Expected '=' after a key (at line 3, column 5)")
    expect(page.get_by_text("Camera front: it loses packets")).to_be_visible()
    expect(page.get_by_text("Camera front: something went wrong.")).to_be_visible()
    expect(page.get_by_text("Config file: the changed file was refused")).to_be_visible()
    page.route("**/api/**", lambda route: None)  # The node takes each request and never answers.
    expect(page.get_by_text("The node does not answer.")).to_be_visible(timeout=15_000)
    expect(page.get_by_text("Running for")).to_be_hidden()
