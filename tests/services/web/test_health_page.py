"""The self-check, from the daemon to the API and to the Health page in real Chromium."""

import pytest

from edged.engine import Engine
from support.servers import until
from tests.services.web.test_browser import expect, open_page, sign_in  # noqa: F401


@pytest.mark.long
def test_it_shows_the_estimate_and_someone_who_is_enrolled_twice(start, open_page, faces):  # noqa: F811
    site = start(door=None)
    site.enrol("Ada", "s5")
    site.enrol("Bo", "s10")
    with Engine(site.node.config) as engine:
        engine.enrol("<b>Again</b>", faces.frame("s5", 4), force=True)
    until(lambda: (site.api.get("/health").json()["strangers"] or {}).get("look_alikes"), 200)
    page = open_page(f"{site.url}/#/health", width=375)
    sign_in(page)
    expect(page.get_by_text("The promise is 0.1%.")).to_be_visible()
    expect(page.get_by_text("<b>Again</b> and Ada are probably one person")).to_be_visible()
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 375
