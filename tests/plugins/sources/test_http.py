import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial
from itertools import cycle

import cv2
import pytest

from edged.api import Unavailable
from edged_plugins.sources.network import HttpOptions
from support.scenes import huge_jpeg, jpeg, view
from support.servers import HttpCamera, certificate, needs_openssl, needs_rtsp, write_video


def ada():
    return jpeg(view("Ada"))


def shows_ada(frames):
    return len(frames) == 2 and all(cv2.absdiff(frame.bgr, view("Ada")).mean() < 4 for frame in frames)


@pytest.mark.parametrize("path", ["mjpeg", "snapshot?channel=1", "clip.ts"])
@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
def test_each_kind_of_address_works_with_each_kind_of_login(read, tmp_path, path, scheme):
    write_video(tmp_path / "clip.ts", [view("Ada")] * 5)
    with HttpCamera(ada, tmp_path, ("admin", "p@ss/w#rd%41"), scheme) as camera:
        assert shows_ada(read(camera.url.replace("://", "://admin:p@ss/w#rd%41@") + f"/{path}", fps=30))
    assert {given.split()[0] for given in camera.authorizations if given} == {scheme}


@needs_rtsp
def test_hls_plays_at_its_own_pace(read, tmp_path):
    video = write_video(tmp_path / "clip.mp4", [view("Ada")] * 10)
    subprocess.run(["ffmpeg", "-v", "error", "-i", video, "-c", "copy", tmp_path / "live.m3u8"], check=True)
    with HttpCamera(folder=tmp_path, login=("admin", "secret")) as camera:
        frames = read(f"{camera.url}/live.m3u8", 10, username="admin", password="secret")
    assert shows_ada(frames[:2])
    assert frames[-1].monotonic_s - frames[0].monotonic_s > 0.4


@pytest.mark.parametrize(
    ("path", "picture", "fault"),
    [
        ("nowhere", ada, "HTTP 404 Not Found"),
        ("index.html", ada, "web page"),
        ("silent", ada, "no answer for 0.3 s"),
        ("snapshot", lambda: b"Camera busy", "not a picture"),
        ("mjpeg", lambda: b"Camera busy", "not JPEG"),
        ("snapshot", huge_jpeg, "limit of 20 megapixels"),
        ("mjpeg", partial(huge_jpeg, 8000), "limit of 20 megapixels"),
    ],
)
def test_each_fault_is_named(read, tmp_path, path, picture, fault):
    (tmp_path / "index.html").write_text("<p>Log in")
    hurried = {"timeout_s": 0.3} if path in ("silent", "mjpeg") else {}
    with HttpCamera(picture, tmp_path) as camera, pytest.raises(Unavailable, match=fault):
        read(f"{camera.url}/{path}", **hurried)


@pytest.mark.parametrize("path", ["snapshot", "mjpeg"])
def test_a_picture_without_end_is_cut_off(read, path):
    with (
        HttpCamera(lambda: ada()[:-2] + bytes(30 * 2**20)) as camera,
        pytest.raises(Unavailable, match="limit of 10 MB"),
    ):
        read(f"{camera.url}/{path}", timeout_s=30)


def test_a_wrong_password_is_called_that(read):
    with (
        HttpCamera(ada, login=("admin", "right")) as camera,
        pytest.raises(Unavailable, match="refused the user name or password"),
    ):
        read(f"{camera.url}/mjpeg", username="admin", password="wrong")


@needs_openssl
@pytest.mark.parametrize("path", ["mjpeg", "clip.ts"])
def test_https_is_verified(read, tmp_path, path):
    write_video(tmp_path / "clip.ts", [view("Ada")] * 5)
    files = certificate(tmp_path, "camera")
    with HttpCamera(ada, tmp_path, tls=files) as camera:
        with pytest.raises(Unavailable, match="certificate"):
            read(f"{camera.url}/{path}")
        assert shows_ada(read(f"{camera.url}/{path}", ca_file=str(files[0])))
        assert shows_ada(read(f"{camera.url}/{path}", verify_tls=False))


def answer(body, head=b"Content-Type: image/jpeg\r\n", status=b"200 OK"):
    return b"HTTP/1.1 %s\r\n%sContent-Length: %d\r\n\r\n%s" % (status, head, len(body), body)


@contextmanager
def answering(*answers):
    """The address of a camera that gives these answers in turn, and hangs up after each without notice."""
    turns = cycle(answers)

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while self.rfile.readline().strip():
                pass
            for part in [turn] if isinstance(turn := next(turns), bytes) else turn:
                self.wfile.write(part)
                time.sleep(0 if part is turn else 0.06)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}/"
        server.shutdown()


def parts(head, *pictures):
    return [
        b"HTTP/1.0 200 OK\r\n%s\r\n" % head,
        *(b"--b\r\nContent-Type: image/jpeg\r\n\r\n%s\r\n" % p for p in pictures),
    ]


ODD = {
    "octet": lambda: answer(ada(), b"Content-Type: application/octet-stream\r\n"),
    "untyped": lambda: answer(ada(), b""),
    "called a page": lambda: answer(ada(), b"Content-Type: text/html\r\n"),
    "spaced header": lambda: answer(ada(), b"Cache Control: no-cache\r\nContent-Type : image/jpeg\r\n"),
    "bare line feeds": lambda: b"HTTP/1.0 200 OK\nServer: caf\xe9\nnonsense\n\n" + ada(),
    "no end marker": lambda: answer(ada()[:-2]),
    "untyped stream": lambda: parts(b"", *[ada()] * 6),
    "stream without end markers": lambda: parts(
        b"Content-Type: multipart/x-mixed-replace\r\n", *[ada()[:-2]] * 6
    ),
    "chunks after a bad header": lambda: (
        b"HTTP/1.1 200 OK\r\nA b: c\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n"
        % (len(p := ada()), p)
    ),
}


@pytest.mark.parametrize("kind", ODD)
def test_an_odd_way_of_answering_gives_the_same_pictures(read, kind):
    with answering(ODD[kind]()) as url:
        assert shows_ada(read(url, fps=30))


BAD = {
    "busy": lambda: answer(b"", status=b"503 Service Unavailable"),
    "refused once": lambda: answer(b"", status=b"401 Unauthorized"),
    "torn": lambda: answer(ada()[:4000]),
    "cut off": lambda: answer(ada())[:4000],
    "empty": lambda: answer(b""),
    "hung up": lambda: b"",
    "not HTTP": lambda: b"hello\r\n",
}


@pytest.mark.parametrize("kind", BAD)
def test_one_bad_answer_is_passed_over(read, kind):
    with answering(answer(ada()), BAD[kind]()) as url:
        frames = read(url, 3, fps=30)
    assert shows_ada(frames[1:])
    assert [frame.damaged for frame in frames] == [False, True, True]


def test_bad_answers_for_the_whole_timeout_are_an_outage(read):
    with answering(answer(ada()), *[BAD["busy"]()] * 99) as url, pytest.raises(Unavailable, match="HTTP 503"):
        read(url, fps=30, timeout_s=0.3)


def test_a_refused_password_is_not_tried_again_at_once(tmp_path):
    with HttpCamera(ada, login=("admin", "right")) as camera:
        source = HttpOptions(url=f"{camera.url}/snapshot", username="admin", password="wrong").build(None)
        for _ in range(7):
            with pytest.raises(Unavailable, match="refused the user name or password"):
                next(source.frames())
    assert len(list(filter(None, camera.authorizations))) == 1
