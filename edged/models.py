"""Brings the makers' model files. Only commands call this: the daemon never downloads."""

import hashlib
import http.client
import os
import queue
import tempfile
import threading
import urllib.error
import urllib.request
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from edged.api import Context, ModelFile, StageOptions, Unavailable, UserError
from edged.config import Config

PATIENCE_S = 20.0
"""How long a server may stay silent."""


def files_of(stages: Iterable[StageOptions | type[StageOptions] | None]) -> list[ModelFile]:
    return list(dict.fromkeys(file for stage in stages if stage for file in stage.models))


def needed_by(config: Config) -> list[ModelFile]:
    return files_of([config.detector, *config.matcher.values(), config.liveness])


def address(file: ModelFile) -> str:
    if file.hub_repo:
        hub = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
        return f"{hub.rstrip('/')}/{file.hub_repo}/resolve/main/{file.name}"
    if file.url is None:
        raise Unavailable("it has no download address")
    return file.url


def _open(url: str, answer_within_s: float) -> IO[bytes]:
    """In a thread, because a socket's timeout covers neither the name look-up nor all addresses together."""
    if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "yes", "true"):
        raise Unavailable("downloads are turned off by HF_HUB_OFFLINE")
    answers: queue.SimpleQueue[IO[bytes] | Exception] = queue.SimpleQueue()

    def ask() -> None:
        try:
            answers.put(urllib.request.urlopen(url, timeout=PATIENCE_S))
        except (OSError, ValueError, http.client.HTTPException) as error:
            answers.put(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        answer = answers.get(timeout=answer_within_s)
    except queue.Empty:
        raise Unavailable(f"{url} did not answer within {answer_within_s:g} s") from None
    if isinstance(answer, urllib.error.HTTPError):
        answer.close()
        raise Unavailable(f"{url} answered {answer.code} {answer.reason}")
    if isinstance(answer, Exception):
        raise Unavailable(f"cannot reach {url}: {getattr(answer, 'reason', answer)}")
    return answer


def _read(stream: IO[bytes], file: ModelFile) -> bytes:
    """Stops just past the pinned size, however much more is on offer."""
    content = bytearray()
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with stream, Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(file.name, total=file.size_bytes)
        while len(content) <= file.size_bytes and (chunk := stream.read(2**16)):
            content += chunk
            bar.advance(task, len(chunk))
    return bytes(content)


def _make_folders(context: Context) -> None:
    """Readable by the service user whatever the umask, but for the data folder, which is private."""
    for folder in reversed([context.models_dir, *context.models_dir.parents]):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o700 if folder == context.state_dir.parent else 0o755)


def _store(content: bytes, name: str, context: Context) -> None:
    path = context.models_dir / name
    try:
        _make_folders(context)
        with tempfile.TemporaryDirectory(dir=path.parent) as aside:
            draft = Path(aside, path.name)
            with draft.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.chmod(0o644)  # Public files, which the service user must be able to read.
            draft.replace(path)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}. Set `models_dir` to a writable folder."
        ) from None


def fetch(
    file: ModelFile, context: Context, from_dir: Path | None = None, answer_within_s: float = PATIENCE_S
) -> bool:
    """Put a checked copy in the models folder. Returns False if one was there already."""
    try:
        context.model(file)
    except (UserError, OSError):
        pass
    else:
        return False
    origin = from_dir / file.name if from_dir else address(file)
    try:
        content = _read(
            origin.open("rb") if isinstance(origin, Path) else _open(origin, answer_within_s), file
        )
    except (OSError, http.client.HTTPException) as error:
        raise Unavailable(f"cannot read {origin}: {getattr(error, 'strerror', None) or error}") from None
    if hashlib.sha256(content).hexdigest() != file.sha256:
        fix = "copy it again from a machine that ran `edged models fetch`" if from_dir else "try again"
        raise Unavailable(f"{origin} is damaged or incomplete (its SHA-256 is not {file.sha256}); {fix}")
    _store(content, file.name, context)
    return True


def obtain(config: Config, answer_within_s: float = 4.0) -> str | None:
    """Fetch what this config needs, giving up soon on a silent hub. Returns why that failed, or None."""
    try:
        for file in needed_by(config):
            fetch(file, config.context(), answer_within_s=answer_within_s)
    except (UserError, Unavailable) as error:
        return str(error)
    return None
