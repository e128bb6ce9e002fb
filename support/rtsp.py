"""An RTSP camera written from RFC 2326, 6184 and 7616, for the faults that a sound server will not show."""

import hashlib
import re
import socketserver
import struct
import threading
import time
from contextlib import suppress
from urllib.request import parse_http_list, parse_keqv_list

import av

_SDP = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
_SDP += "a=fmtp:96 packetization-mode=1\r\na=control:track1\r\n"
_PAYLOAD_BYTES = 1200


def access_units(path):
    """The pictures of a raw H.264 file, still encoded."""
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def _payloads(unit):
    for nal in filter(None, re.split(b"\0?\0\0\1", unit)):
        if len(nal) <= _PAYLOAD_BYTES:
            yield nal
            continue
        starts = range(1, len(nal), _PAYLOAD_BYTES)
        for at in starts:  # FU-A
            flags = 0x80 * (at == starts[0]) | 0x40 * (at == starts[-1])
            yield bytes([nal[0] & 0xE0 | 28, flags | nal[0] & 0x1F]) + nal[at : at + _PAYLOAD_BYTES]


class ScriptedRtspCamera(socketserver.ThreadingTCPServer):
    """Plays `units` once to each client, over TCP, without the RTP packets for which `lose(number)` is true.

    With `password`, the user `admin` must answer a Digest challenge for each of `algorithms`.
    """

    daemon_threads = True

    def __init__(self, units, fps=30, lose=lambda number: False, password=None, algorithms=("MD5",)):
        super().__init__(("127.0.0.1", 0), _Session)
        self.units, self.fps, self.lose = units, fps, lose
        self.password, self.algorithms = password, algorithms
        self.refusals = self.plays = 0
        self.url = f"rtsp://127.0.0.1:{self.server_address[1]}/stream"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def admits(self, method, authorization):
        if self.password is None or not authorization:
            return self.password is None
        given = parse_keqv_list(parse_http_list(authorization.partition(" ")[2]))
        algorithm = given.get("algorithm", "MD5")

        def digest(*parts):
            return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

        right = digest(digest("admin", "camera", self.password), "abc", digest(method, given["uri"]))
        admitted = algorithm in self.algorithms and given["response"] == right
        self.refusals += not admitted
        return admitted


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while (request := self.rfile.readline().split()) and self._answer(request[0].decode()) != "PLAY":
                pass
            if request:
                self._play()

    def _answer(self, method):
        lines = iter(lambda: self.rfile.readline().decode().strip(), "")
        asked = dict(line.split(": ", 1) for line in lines)
        status, head, body = "200 OK", ["Session: 1"], _SDP if method == "DESCRIBE" else ""
        if method != "OPTIONS" and not self.server.admits(method, asked.get("Authorization")):
            challenge = 'WWW-Authenticate: Digest realm="camera", nonce="abc", algorithm="{}"'
            status, head, body = "401 Unauthorized", map(challenge.format, self.server.algorithms), ""
        elif method == "SETUP":
            head.append("Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
        answer = [f"RTSP/1.0 {status}", f"CSeq: {asked['CSeq']}", *head, f"Content-Length: {len(body)}"]
        self.wfile.write("\r\n".join([*answer, "", body]).encode())
        return method if status == "200 OK" else None

    def _play(self):
        camera, number = self.server, 0
        camera.plays += 1
        for index, unit in enumerate(camera.units):
            payloads = list(_payloads(unit))
            for at, payload in enumerate(payloads, 1):
                number, kind = number + 1, 96 | 0x80 * (at == len(payloads))
                rtp = (
                    struct.pack("!BBHII", 0x80, kind, number % 2**16, index * 90_000 // camera.fps, 1)
                    + payload
                )
                if not camera.lose(number):
                    self.wfile.write(b"$\0" + len(rtp).to_bytes(2, "big") + rtp)
            time.sleep(1 / camera.fps)
        while self.rfile.read(1):
            pass
