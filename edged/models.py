"""Brings the makers' model files. Only commands call this: the daemon never downloads."""

import hashlib
import tempfile
from collections.abc import Iterable
from pathlib import Path

from edged.api import Context, ModelFile, StageOptions, Unavailable, UserError, replacing
from edged.config import Config

TIMEOUT_S = 20.0
"""How long a server may stay silent: enough for a slow mobile link."""


def files_of(stages: Iterable[StageOptions | type[StageOptions] | None]) -> list[ModelFile]:
    return list(dict.fromkeys(file for stage in stages if stage for file in stage.models))


def needed_by(config: Config) -> list[ModelFile]:
    return files_of([config.detector, *config.matcher.values(), config.liveness])


def _from_hub(repo: str, name: str) -> bytes:
    from huggingface_hub import hf_hub_download

    with tempfile.TemporaryDirectory() as cache:
        # `force_download` also spares a node with no network some minutes of retries.
        path = hf_hub_download(
            repo, name, cache_dir=cache, token=False, force_download=True, etag_timeout=TIMEOUT_S
        )
        return Path(path).read_bytes()


def _from_url(url: str, size_bytes: int) -> bytes:
    """Stops just past the pinned size, however much more is on offer."""
    import httpx

    with httpx.stream("GET", url, follow_redirects=True, timeout=TIMEOUT_S) as answer:
        return next(answer.raise_for_status().iter_bytes(size_bytes + 1), b"")


def _content(file: ModelFile, from_dir: Path | None) -> bytes:
    if from_dir:
        return (from_dir / file.name).read_bytes()
    if file.hub_repo:
        return _from_hub(file.hub_repo, file.name)
    if file.url:
        return _from_url(file.url, file.size_bytes)
    raise Unavailable("it has no download address")


def _store(content: bytes, name: str, context: Context) -> None:
    """Readable by the service user whatever the umask, but for the data folder, which is private."""
    path = context.models_dir / name
    try:
        for folder in reversed(path.parents):
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                folder.chmod(0o700 if folder == context.state_dir.parent else 0o755)
        with replacing(path, 0o644) as file:
            file.write(content)
    except (OSError, UserError) as error:
        why = f"Cannot write {path}: {error.strerror}" if isinstance(error, OSError) else error
        raise UserError(f"{why}. Set `models_dir` to a writable folder.") from None


def fetch(file: ModelFile, context: Context, from_dir: Path | None = None) -> bool:
    """Put a checked copy in the models folder. Returns False if one was there already."""
    try:
        context.model(file)
    except (UserError, OSError):
        pass
    else:
        return False
    origin = from_dir / file.name if from_dir else file.url or f"{file.hub_repo} on Hugging Face"
    try:
        content = _content(file, from_dir)
    except Exception as error:  # noqa: BLE001 - the two clients' errors share no base
        cause = error.__cause__ or error
        why = getattr(cause, "strerror", None) or str(cause).strip().partition("\n")[0]
        raise Unavailable(f"cannot get {origin}: {why}") from None
    if hashlib.sha256(content).hexdigest() != file.sha256:
        fix = "copy it again from a machine that ran `edged models fetch`" if from_dir else "try again"
        raise Unavailable(f"{origin} is damaged or incomplete (its SHA-256 is not {file.sha256}); {fix}")
    _store(content, file.name, context)
    return True


def obtain(config: Config) -> str | None:
    """Fetch what this config needs. Returns why that failed, or None."""
    try:
        for file in needed_by(config):
            fetch(file, config.context())
    except (UserError, Unavailable) as error:
        return str(error)
    return None
