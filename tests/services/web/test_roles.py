"""Every route, as every kind of caller. A new route is for administrators until it is listed here."""

import re

import httpx
import pytest

from tests.services.web.site import PASSWORD

ANYONE = {"POST /api/session"}
KIOSK = ANYONE | {"GET /api/kiosk", "POST /api/kiosk/pin", "POST /api/kiosk/keypad"}
RECEPTIONIST = KIOSK | {
    "GET /api/session",
    "DELETE /api/session",
    "GET /api/health",
    "GET /api/cameras/{camera}/view",
    "GET /api/people",
    "GET /api/doors",
    "POST /api/doors/{name}/open",
    "GET /api/visits",
    "GET /api/visits.csv",
    "GET /api/visits/{visit_id}/picture",
}


def client(site, token=None):
    headers = {"X-Requested-With": "test"} | ({"Authorization": f"Bearer {token}"} if token else {})
    return httpx.Client(base_url=site.url, headers=headers, timeout=60, trust_env=False)


@pytest.fixture(scope="module")
def routes(site):
    site.console.accounts.set_password("desk", PASSWORD, "receptionist")
    paths = site.api.get("/openapi.json").json()["paths"]
    return {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}


@pytest.mark.parametrize(
    ("kind", "name", "more", "expected"),
    [
        (None, None, {}, ANYONE),
        ("kiosk", "screen", {"door": "main"}, KIOSK),
        ("session", "desk", {}, RECEPTIONIST),
        ("api", "intercom", {"role": "receptionist"}, RECEPTIONIST),
        ("session", "admin", {}, None),
        ("api", "script", {}, None),
    ],
)
def test_each_caller_reaches_exactly_its_routes(site, routes, kind, name, more, expected):
    reached = set()
    with client(site, kind and site.console.accounts.issue(kind, name, **more)) as caller:
        for route in sorted(routes, key="DELETE /api/session".__eq__):
            method, path = re.sub(r"\{\w+\}", "main", route).split()
            status = caller.request(method, path, json={}).status_code
            assert status < 500, route
            if status not in (401, 403):
                reached.add(route)
    assert reached == (expected or routes)


def test_a_receptionist_sees_no_card_and_a_new_role_holds_at_once(site, routes):
    ada = site.api.post("/people", json={"name": "Ada", "card": "4711", "consent": "form 3"}).json()
    accounts = site.console.accounts
    accounts.set_password("DESK", PASSWORD)
    with client(site) as desk:
        desk.post("/api/session", json={"name": "desk", "password": PASSWORD}).raise_for_status()
        assert desk.get("/api/people").json() == [{"id": ada["id"], "name": "Ada", "external_id": None}]
        for role, status in (("administrator", 200), ("receptionist", 403)):
            accounts.set_role("desk", role)
            assert desk.get("/api/session").json()["role"] == role
            assert desk.patch(f"/api/people/{ada['id']}", json={"enabled": False}).status_code == status
    accounts.issue("api", "bell", role="receptionist")
    assert accounts.caller(accounts.issue("api", "bell")).role == "receptionist"


def test_a_refused_sign_in_is_logged_without_what_was_typed(site):
    with client(site) as browser:
        for name in ("ADMIN", "my secret password"):
            assert browser.post("/api/session", json={"name": name, "password": "x"}).status_code == 401
    assert [entry["text"] for entry in site.api.get("/audit?limit=2").json()] == [
        "Sign-in refused: unknown name, from 127.0.0.1",
        "Sign-in refused: wrong password for admin, from 127.0.0.1",
    ]
