"""The Apprise sink and `test-event`, against a webhook on this machine."""

import base64
import json
import logging
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from edged.api import load_photo
from edged.config import load_config
from edged.doctor.machine import check_sinks
from edged.runtime import Node
from support.scenes import STRANGER, configured, enrol, view, visit
from support.servers import free_port, until, write_video


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.heard[self.path] = [*server.heard.get(self.path, []), self.body()]
            self.send_response(200)
            self.end_headers()

        def body(self):
            return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.url = {}, f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_each_visitor_is_one_sentence_and_a_picture_goes_only_where_it_was_asked_for(tmp_path, webhook):
    sinks = {
        "plain": {"use": "apprise", "urls": [f"{webhook.url}/plain"]},
        "pictures": {"use": "apprise", "urls": [f"{webhook.url}/pictures"], "pictures": True},
    }
    video = write_video(tmp_path / "a.mp4", visit("Ada") + visit(STRANGER))
    config = configured(tmp_path, camera={"front": {"url": str(video)}}, sink=sinks, matcher={"asift": {}})
    enrol(config, "Зоя {place}", "Ada")
    with Node(config) as node:
        assert node.wait()
    for posts in (webhook.heard["/plain"], webhook.heard["/pictures"]):
        assert [post["message"] for post in posts] == [
            "Зоя {place} is at front",
            "Someone unknown is at front",
        ]
    assert not any(post["attachments"] for post in webhook.heard["/plain"])
    for post, who in zip(webhook.heard["/pictures"], ("Ada", STRANGER), strict=True):
        picture = load_photo(base64.b64decode(post["attachments"][0]["base64"]))
        assert int(picture.max()) == pytest.approx(int(view(who).max()), abs=20)


def test_a_test_event_needs_no_broker_and_a_name_stays_text(edged, webhook):
    (edged.folder / "urls").write_text(
        f"\ufeff# the family\r\n{webhook.url}/html?format=html\r\n\r\n{webhook.url}/md?format=markdown\r\n"
    )
    edged.config.write_text('[sink.apprise]\nurls_file = "urls"\n')
    ran = edged("test-event", "<b>@everyone [a](b)")
    assert ran.status == 0, ran.err
    assert [json.loads(line)["event_type"] for line in ran.out.splitlines()] == ["recognized", "left"]
    (html,), (markdown,) = webhook.heard["/html"], webhook.heard["/md"]
    assert "&lt;b&gt;" in html["message"]
    assert "[a](b)" not in markdown["message"]
    assert "@everyone" not in html["message"] + markdown["message"]


def test_a_destination_that_fails_stops_no_other_and_no_url_is_shown(edged, webhook, caplog):
    caplog.set_level(logging.DEBUG)
    edged.config.write_text(f"""
        mqtt = {{ host = "127.0.0.1", port = {free_port()} }}
        sink.typo = {{ use = "apprise", urls = ["jsn://127.0.0.1/hunter2"] }}
        sink.apprise.urls = ["json://127.0.0.1:{free_port()}/hunter2?retry=0", "{webhook.url}/good"]
    """)
    ran = edged("test-event")
    assert ran.status == 1
    assert [post["message"] for post in webhook.heard["/good"]] == ["Someone unknown is at camera (test)"]
    for complaint in ("mqtt: broker", "does not understand URL 1", "URL 1 (JSON) did not take"):
        assert complaint in ran.err
    assert "hunter2" not in ran.out + ran.err + caplog.text


def test_a_url_that_hangs_delays_no_other(tmp_path, webhook):
    video = write_video(tmp_path / "a.mp4", visit(STRANGER))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        urls = [f"json://127.0.0.1:{silent.getsockname()[1]}/?rto=600&retry=0", f"{webhook.url}/good"]
        sink = {"apprise": {"urls": urls, "events": ["unknown", "left"]}}
        config = configured(tmp_path, camera={"front": {"url": str(video)}}, sink=sink, matcher={"asift": {}})
        with Node(config):
            until(lambda: len(webhook.heard.get("/good", [])) == 2)


def test_a_test_event_says_when_the_settings_left_it_out(edged, webhook):
    edged.config.write_text(f'[sink.apprise]\nurls = ["{webhook.url}/a"]\nevents = ["unknown"]')
    ran = edged("test-event", "Ada")
    assert (ran.status, webhook.heard) == (0, {})
    assert "sent nothing, since its settings leave out `recognized`" in ran.err
    assert "took the `unknown` event" in edged("test-event").err


def test_doctor_finds_a_mistyped_url_and_sends_nothing(edged, webhook):
    edged.config.write_text(f"""
        sink.apprise.urls = ["{webhook.url}/a"]
        sink.typo = {{ use = "apprise", urls = ["jsn://127.0.0.1/a"] }}
    """)
    (finding,) = check_sinks(load_config(edged.config))
    assert (finding.level, finding.part, webhook.heard) == ("FAILED", "sink typo", {})
