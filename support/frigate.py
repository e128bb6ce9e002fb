"""A stand-in for Frigate, written from its OpenAPI file, frigate-api.yaml, and its page on MQTT."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler
from uuid import uuid4

from support.scenes import jpeg
from support.servers import http_server


class Frigate:
    """It has one camera, `porch`, which shows `picture()`. `publish(topic, payload, retain)` is MQTT."""

    def __init__(self, publish, picture, login=None, tls=None):
        self._publish, self.picture, self.login = publish, picture, login
        self.role, self.tokens, self.requests = "admin", set(), []
        self.objects, self.sub_labels, self.failures = {}, [], []
        """`failures` are statuses for the next requests for a picture."""
        self._server = http_server(_Handler, tls)
        self._server.frigate = self
        self.url = f"frigate{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}/porch"

    def __enter__(self):
        self._publish("frigate/available", "online", True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def fetched(self):
        return self.requests.count("GET /api/porch/latest.jpg")

    def begin(self, box, **more):
        """`box` is left, top, right and bottom. Returns the event's id."""
        now = time.time()
        event_id = f"{now:.6f}-{uuid4().hex[:6]}"
        self.objects[event_id] = {
            "id": event_id,
            "camera": "porch",
            "label": "person",
            "sub_label": None,
            "start_time": now,
            "end_time": None,
            "false_positive": True,
            "stationary": False,
            "score": 0.8,
            "box": box,
            "current_zones": [],
        }
        self.change(event_id, "new", false_positive=False, **more)
        return event_id

    def change(self, event_id, kind="update", **changes):
        before = self.objects[event_id]
        after = self.objects[event_id] = before | changes | {"frame_time": time.time()}
        self._publish("frigate/events", json.dumps({"type": kind, "before": before, "after": after}))

    def end(self, event_id):
        self.change(event_id, "end", end_time=time.time())

    def answer(self, request, token, body):
        """The status, the content and any headers."""
        self.requests.append(request)
        if request == "POST /api/login":
            if (body["user"], body["password"]) != self.login:
                return 401, {"message": "Login failed"}
            self.tokens.add(token := uuid4().hex)
            return 200, b"", ("Set-Cookie", f"frigate_token={token}; HttpOnly; Path=/; Secure")
        if self.login and token not in self.tokens:
            return 401, b""
        if request == "GET /api/config":
            return 200, {"cameras": {"porch": {}}, "mqtt": {"enabled": True, "topic_prefix": "frigate"}}
        if request == "GET /api/porch/latest.jpg":
            return (self.failures.pop(), b"") if self.failures else (200, jpeg(self.picture()))
        if (path := re.fullmatch("POST /api/events/(.+)/sub_label", request)) and path[1] in self.objects:
            if self.role != "admin":
                return 403, {"detail": "Role viewer not authorized"}
            if len(body["subLabel"]) > 100 or not 0 < body.get("subLabelScore", 1) <= 1:
                return 422, {"detail": []}
            self.sub_labels.append((path[1], body["subLabel"]))
            return 200, {"success": True, "message": "set"}
        return 404, {"success": False, "message": "not found"}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        request = f"{self.command} {self.path.partition('?')[0]}"
        status, content, *headers = self.server.frigate.answer(request, token, body)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for header in (*headers, ("Content-Length", len(content))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET
