"""Real servers on loopback, and the real daemon, for tests. Each is a context manager."""

import base64
import getpass
import hashlib
import json
import mimetypes
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.request import parse_http_list, parse_keqv_list

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client, topic_matches_sub

from edged.video import write_h264

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto")
needs_rtsp = pytest.mark.skipif(
    not (shutil.which("mediamtx") and shutil.which("ffmpeg")), reason="needs mediamtx and ffmpeg"
)
needs_openssl = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")

_AMQTT = """
import asyncio, sys
from amqtt.broker import Broker

async def serve():
    listener = {"type": "tcp", "bind": f"127.0.0.1:{sys.argv[1]}"}
    plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    await Broker({"listeners": {"default": listener}, "plugins": plugins}).start()
    await asyncio.Event().wait()

asyncio.run(serve())
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, within_s=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + within_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {within_s} s"
        time.sleep(0.02)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_video(path, frames, fps=10, key_frame_every=10):
    """BGR frames as H.264."""
    return write_h264(path, frames, fps, {"preset": "ultrafast", "crf": "18", "g": str(key_frame_every)})


class Process:
    process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def signal(self, number):
        self.process.send_signal(number)

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Broker(Process):
    """Mosquitto, else amqtt. It can be stopped and started again on the same `port`.

    `settings` are lines of mosquitto.conf. With Mosquitto, sessions and retained messages outlast `stop()`.
    """

    def __init__(self, folder, settings="allow_anonymous true", embedded=not MOSQUITTO):
        self.port = free_port()
        self.table = f'[mqtt]\nhost = "127.0.0.1"\nport = {self.port}\n'
        self._command = [sys.executable, "-c", _AMQTT, str(self.port)]
        if not embedded:
            config = folder / f"mosquitto-{self.port}.conf"
            config.write_text(
                f"user {getpass.getuser()}\nset_tcp_nodelay true\nmax_queued_messages 0\n"
                f"persistence true\npersistence_location {folder}/\npersistence_file {self.port}.db\n"
                f"listener {self.port} 127.0.0.1\n{settings}\n"
            )
            self._command = [MOSQUITTO, "-c", config]

    def start(self):
        self.process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        until(lambda: listening(self.port))


class Received(NamedTuple):
    topic: str
    payload: bytes
    qos: int
    retained: bool


class Subscriber:
    """Keeps all that it hears in `messages`. Its session lasts through a restart of the broker."""

    def __init__(self, port, topic="#", login=None):
        self.messages = []
        self._port, self._subscribed = port, threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, f"test-{os.urandom(6).hex()}", clean_session=False)
        self.client.reconnect_delay_set(0.1, 0.2)
        if login:
            self.client.username_pw_set(*login)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, 1)
        self.client.on_subscribe = lambda *_: self._subscribed.set()
        self.client.on_message = lambda _, __, m: self.messages.append(
            Received(m.topic, m.payload, m.qos, m.retain)
        )

    def __enter__(self):
        self.client.connect("127.0.0.1", self._port)
        self.client.loop_start()
        assert self._subscribed.wait(30)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
        self.client.on_subscribe = self.client.on_message = None  # a cycle would keep paho's sockets open

    def publish(self, topic, payload, retain=False):
        self.client.publish(topic, payload, 1, retain).wait_for_publish(30)

    def payloads(self, topic):
        return [message.payload for message in list(self.messages) if topic_matches_sub(topic, message.topic)]

    def latest(self, topic):
        return next(reversed(self.payloads(topic)), None)

    def events(self, topic="edged/+/+/event"):
        return [json.loads(payload) for payload in self.payloads(topic)]


class RtspCamera(Process):
    """MediaMTX, fed a video in a loop by ffmpeg. Readers log in with `login`, if there is one."""

    def __init__(self, folder, video, login=None, settings=None):
        self.port, self._video = free_port(), video
        self.url = f"rtsp://127.0.0.1:{self.port}/stream"
        user, password = login or ("any", "")
        settings = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "logLevel": "info",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": user, "pass": password, "permissions": [{"action": "read"}]},
            ],
            "paths": {"stream": None},
            **(settings or {}),
        }
        self._config, self._log = (folder / f"mediamtx-{self.port}.{end}" for end in ("yml", "log"))
        self._config.write_text(json.dumps(settings))
        self.feeder = None

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(["mediamtx", self._config], stdout=log, cwd=self._log.parent)
        until(lambda: listening(self.port))
        feed = ["-re", "-stream_loop", "-1", "-i", self._video, "-c", "copy", "-rtsp_transport", "tcp"]
        self.feeder = subprocess.Popen(["ffmpeg", "-nostdin", "-v", "quiet", *feed, "-f", "rtsp", self.url])
        until(lambda: "is publishing" in self._log.read_text())

    def stall(self):
        """Go silent with the sockets open."""
        self.signal(signal.SIGSTOP)

    def resume(self):
        self.signal(signal.SIGCONT)

    def kill(self):
        if self.feeder:
            self.feeder.kill()
            self.feeder.wait()
        super().kill()


def http_server(handler, tls=None):
    """Bound to a free port, and not yet serving. `tls` is a certificate's file and its key's."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.handle_error = lambda *_: None
    if tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*tls)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    return server


class HttpCamera:
    """`/mjpeg` and `/snapshot` serve `picture()`, `/silent` stalls, and other paths are files in `folder`.

    With `login`, it asks for `scheme`: Basic or Digest. `tls` is a certificate's file and its key's.
    """

    def __init__(self, picture=None, folder=None, login=None, scheme="Basic", tls=None):
        self.picture, self.folder, self._login, self._scheme = picture, folder, login, scheme
        self.authorizations, self.closed = [], threading.Event()
        self._server = http_server(_HttpHandler, tls)
        self._server.camera = self
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def challenge(self, given, path):
        """None if this Authorization header will do."""
        if not self._login:
            return None
        self.authorizations.append(given)
        user, password = self._login
        if self._scheme == "Basic":
            right = given == "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
        else:
            fields = parse_keqv_list(parse_http_list(given.partition(" ")[2]))
            middle = [fields.get(key, "") for key in ("nonce", "nc", "cnonce", "qop")]
            right = fields.get("response") == _md5(_md5(user, "camera", password), *middle, _md5("GET", path))
        return None if right else f'{self._scheme} realm="camera", nonce="abc", qop="auth"'


def _md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class _HttpHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _head(self, status, header, value):
        self.send_response(status)
        self.send_header(header, value)
        self.end_headers()

    def do_GET(self):
        camera, path = self.server.camera, self.path.partition("?")[0]
        if challenge := camera.challenge(self.headers.get("Authorization", ""), self.path):
            self._head(401, "WWW-Authenticate", challenge)
        elif path == "/snapshot":
            self._head(200, "Content-Type", "image/jpeg")
            self.wfile.write(camera.picture())
        elif path in ("/mjpeg", "/silent"):
            self._head(200, "Content-Type", "multipart/x-mixed-replace; boundary=--frame")
            while not camera.closed.wait(0.06):
                if path == "/mjpeg":
                    self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + camera.picture())
        elif camera.folder and (file := camera.folder / path[1:]).is_file():
            self._head(200, "Content-Type", mimetypes.guess_type(file)[0] or "application/octet-stream")
            self.wfile.write(file.read_bytes())
        else:
            self._head(404, "Content-Type", "text/html")


def certificate(folder, name, authority=None, host="127.0.0.1"):
    """The files of a certificate and its key. Without an `authority`, it signs itself."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    command = [
        "openssl",
        "req",
        "-x509",
        "-nodes",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:prime256v1",
        "-days",
        "2",
    ]
    command += ["-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{host}"]
    command += ["-CA", authority[0], "-CAkey", authority[1]] if authority else []
    subprocess.run([*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files


class Daemon(Process):
    """`edged -c CONFIG run ARGUMENTS`. Its output piles up, through restarts, in files beside the config."""

    def __init__(self, config, *arguments, environment=None, wrapper=()):
        self._command = [*wrapper, sys.executable, "-m", "edged", "-c", config, "run", *arguments]
        self._environment = os.environ | (environment or {})
        self._out, self._err = config.with_suffix(".out"), config.with_suffix(".err")

    def start(self):
        with self._out.open("a") as out, self._err.open("a") as err:
            self.process = subprocess.Popen(self._command, stdout=out, stderr=err, env=self._environment)

    def wait(self):
        """The exit status."""
        return self.process.wait(120)

    def ready(self, times=1):
        until(lambda: self.log.count("Running as") >= times or self.process.poll() is not None)
        assert self.log.count("Running as") >= times, self.log
        return self

    @property
    def log(self):
        return self._err.read_text()

    def events(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]
