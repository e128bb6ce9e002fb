"""`edged models fetch`, against a hub on the loopback interface."""

import hashlib
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from edged.api import Context, ModelFile, Unavailable, UserError
from edged.models import fetch
from edged_plugins.detectors.yunet import YUNET
from edged_plugins.matchers.embedding import SFACE

CONTENT = bytes(range(256)) * 1000
FILE = ModelFile("model.onnx", hashlib.sha256(CONTENT).hexdigest(), len(CONTENT))


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.asked = {}, []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/moved":
            self.answer(302, b"", Location="/whole")
        elif self.path == "/cut":
            self.answer(200, CONTENT[:5000], **{"Content-Length": len(CONTENT)})
        elif self.path == "/endless":
            self.answer(200, b"")
            with suppress(OSError):
                while True:
                    self.wfile.write(CONTENT)
        else:
            files = {"/whole": CONTENT, "/portal": b"<html>Sign in</html>", **self.server.files}
            self.answer(200 if self.path in files else 404, files.get(self.path, b""))

    def do_HEAD(self):
        """The hub's client first asks for the file's size, hash and commit."""
        body = self.server.files.get(self.path)
        known = {"X-Repo-Commit": "0" * 40, "ETag": hashlib.sha256(body or b"").hexdigest()}
        self.answer(200 if body else 404, b"", **known, **{"Content-Length": len(body or b"")})

    def answer(self, status, body, **headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def context(tmp_path):
    return Context(tmp_path / "cache", tmp_path / "models")


@pytest.fixture
def command(tmp_path, hub):
    def run(*arguments, config="", **variables):
        (tmp_path / "edged.toml").write_text(config)
        environment = os.environ | {"EDGED_MODELS": "", "HF_HUB_OFFLINE": "", "HF_ENDPOINT": hub.url}
        return subprocess.run(
            [sys.executable, "-m", "edged", "models", "fetch", *arguments],
            cwd=tmp_path,
            env=environment | variables,
            capture_output=True,
            text=True,
            umask=0o077,
        )

    return run


def test_a_file_is_fetched_once_through_a_redirect(hub, context):
    file = replace(FILE, url=f"{hub.url}/moved")
    assert fetch(file, context)
    assert not fetch(file, context)
    assert hub.asked == ["/moved", "/whole"]
    assert [path.read_bytes() for path in context.models_dir.iterdir()] == [CONTENT]


@pytest.mark.parametrize(
    ("path", "message"),
    [("cut", "complete"), ("portal", "damaged"), ("endless", "damaged"), ("gone", "404")],
)
def test_a_failed_download_changes_nothing_and_the_next_one_repairs(hub, context, path, message):
    context.models_dir.mkdir()
    (context.models_dir / FILE.name).write_bytes(b"damaged")
    with pytest.raises(Unavailable, match=message):
        fetch(replace(FILE, url=f"{hub.url}/{path}"), context)
    assert [path.read_bytes() for path in context.models_dir.iterdir()] == [b"damaged"]
    assert fetch(replace(FILE, url=f"{hub.url}/whole"), context)
    assert context.model(FILE).read_bytes() == CONTENT


def test_a_folder_that_cannot_be_written_names_the_option(hub, context):
    context.models_dir.touch()
    with pytest.raises(UserError, match="Set `models_dir` to a writable folder"):
        fetch(replace(FILE, url=f"{hub.url}/whole"), context)


def test_the_command_fetches_what_it_can_and_says_what_it_cannot(command, hub, models, tmp_path):
    hub.files[f"/opencv/face_detection_yunet/resolve/main/{YUNET.name}"] = (models / YUNET.name).read_bytes()
    done = command("sface", "yunet")
    assert done.returncode == 1
    assert done.stdout == f"fetched {tmp_path / 'data/models' / YUNET.name}\n"
    assert f"{SFACE.name} was not fetched" in done.stderr
    assert "--from DIR" in done.stderr
    assert (tmp_path / "data").stat().st_mode & 0o777 == 0o700


def test_an_offline_node_copies_from_a_folder_for_any_user_to_read(command, hub, models, tmp_path):
    done = command("--from", str(models), config='models_dir = "shared/models"')
    assert (done.returncode, done.stdout.count("fetched"), hub.asked) == (0, 4, [])
    for path in [tmp_path / "shared", *(tmp_path / "shared").rglob("*")]:
        assert path.stat().st_mode & 0o777 == (0o755 if path.is_dir() else 0o644)


def test_a_damaged_copy_is_refused_with_the_fix(command, tmp_path):
    (tmp_path / YUNET.name).write_bytes(b"version https://git-lfs.github.com/spec/v1")
    done = command("yunet", "--from", ".")
    assert done.returncode == 1
    assert "copy it again" in done.stderr
    assert not list((tmp_path / "data").rglob("*.onnx"))


def test_a_complete_folder_is_only_read(command, hub, models):
    before = models.stat().st_mtime_ns
    done = command(EDGED_MODELS=str(models))
    assert (done.returncode, done.stdout.count("present"), hub.asked) == (0, 4, [])
    assert models.stat().st_mtime_ns == before


def test_an_unknown_stage_is_bad_usage(command):
    done = command("yunnet")
    assert done.returncode == 2
    assert "yunet" in done.stderr


@pytest.mark.long
def test_a_small_public_file_comes_from_the_real_hub(context):
    name, repo = "config.json", "Xenova/all-MiniLM-L6-v2"
    assert fetch(
        ModelFile(
            name, "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7", 650, hub_repo=repo
        ),
        context,
    )
