"""Learned photos, from a live camera to the person's page in real Chromium."""

import pytest

from support.servers import until
from tests.services.web.test_browser import expect, open_page, sign_in  # noqa: F401


@pytest.mark.long
def test_a_track_that_a_stranger_takes_over_teaches_only_its_owners_look(start, open_page, models):  # noqa: F811
    site = start(door=None, detector={"use": "yunet"}, matcher={"sface": {}})
    ada, gallery = site.enrol("Ada", "s5"), site.node.gallery
    site.show("s5", 10)
    until(lambda: any(event.event_type == "recognized" for event in site.events))
    site.visit("s40", "unknown")
    (entry,) = until(gallery.learned)
    face = gallery.photo(entry.key).face(site.node.recogniser)
    assert site.node.recogniser.identify(face, site.node.gallery_index.enrolled).person.id == ada

    page = open_page(f"{site.url}/#/people/{ada}")
    sign_in(page)
    learned = page.get_by_role("figure").filter(has_text="Learned")
    until(lambda: learned.get_by_alt_text("Learned photo").evaluate("image => image.naturalWidth"))
    learned.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(learned).to_have_count(0)
    assert gallery.learned() == []
    expect(page.get_by_alt_text("Enrolled photo")).to_have_count(1)
