import re
import ssl
from pathlib import Path

import httpx
import pytest

from support.servers import certificate
from tests.services.web.site import PASSWORD

PAGE = {"X-Requested-With": "test"}
SIGN_IN = {"name": "admin", "password": PASSWORD}


def client(site, **options):
    return httpx.Client(base_url=site.url, timeout=60, trust_env=False, **options)


@pytest.fixture(scope="module")
def routes(site):
    paths = site.api.get("/openapi.json").json()["paths"]
    return {(method.upper(), path) for path, methods in paths.items() for method in methods}


def statuses(site, routes, **headers):
    with client(site, headers=PAGE | headers) as browser:
        return {
            (method, path): browser.request(method, re.sub(r"\{\w+\}", "main", path), json={}).status_code
            for method, path in routes
        }


def test_every_route_but_signing_in_needs_a_sign_in(site, routes):
    assert len(routes) > 25
    for headers in ({"Authorization": "Bearer guess"}, {"Cookie": "edged_porch="}):
        found = statuses(site, routes, **headers)
        assert [route for route, status in found.items() if status != 401] == [("POST", "/api/session")]


def test_a_kiosk_reaches_only_its_own_door(site):
    token = site.api.post("/doors/main/kiosk").json()["path"].partition("#")[2]
    with client(site, headers={"Authorization": f"Bearer {token}"}) as kiosk:
        assert kiosk.get("/api/kiosk?door=other").status_code == 403
        site.api.post("/doors/main/kiosk")
        assert kiosk.get("/api/kiosk").status_code == 401


def test_every_route_refuses_a_parameter_that_it_would_ignore(site, routes):
    for method, path in routes:
        answer = site.api.request(method, site.url + re.sub(r"\{\w+\}", "main", path) + "?who=1", json={})
        assert answer.status_code == 422 and "Unknown parameter 'who'" in answer.text, path
    assert site.api.get("/audit.csv?person_id=a&person_id=b").status_code == 422


def test_every_route_is_documented(routes):
    manual = (Path(__file__).parents[3] / "docs" / "web.md").read_text()
    assert set(re.findall(r"^\| `([A-Z]+) (/api[^`]*)`", manual, re.MULTILINE)) == routes


def test_a_session_is_a_strict_cookie_that_another_site_cannot_use_and_that_ends(site):
    with client(site) as browser:
        cookie = browser.post("/api/session", json=SIGN_IN, headers=PAGE).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie
        for headers in ({}, PAGE | {"Origin": "http://other.example"}, PAGE | {"Origin": "null"}):
            assert browser.post("/api/people", json={"name": "Eve"}, headers=headers).status_code == 403
        assert browser.get("/api/people").json() == []
        assert browser.delete("/api/session", headers=PAGE | {"Origin": site.url}).status_code == 204
        assert browser.get("/api/people", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("other.example", 421),
        ("127.0.0.1.other.example", 421),
        ("localhost.other.example:80", 421),
        ("DOOR.example:8080", 200),
        ("localhost", 200),
        ("[::1]:8080", 200),
    ],
)
def test_only_known_host_names_are_answered(site, host, status):
    assert site.api.get("/health", headers={"Host": host}).status_code == status


def test_large_or_unbounded_bodies_are_refused(site):
    assert site.api.post("/people/x/photos", content=bytes(2**20 + 1)).status_code == 413
    assert site.api.post("/session", content=bytes(70_000)).status_code == 413
    assert site.api.post("/people/x/photos", content=iter([b"chunk"])).status_code == 411


def test_wrong_passwords_soon_have_to_wait(start):
    with client(start(camera={}, door=None), headers=PAGE) as browser:
        tries = [SIGN_IN | {"password": f"wrong {n}"} for n in range(5)] + [SIGN_IN]
        answers = [browser.post("/api/session", json=body) for body in tries]
    assert [answer.status_code for answer in answers] == [401] * 5 + [429]
    assert int(answers[-1].headers["Retry-After"]) > 0


def test_tls(start, tmp_path):
    cert, key = certificate(tmp_path, "console")
    trust = ssl.create_default_context(cafile=cert)
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    with client(start(web={"tls_cert": cert, "tls_key": key}), verify=trust, headers=PAGE) as browser:
        assert "Secure" in browser.post("/api/session", json=SIGN_IN).headers["set-cookie"]
