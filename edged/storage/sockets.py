"""Sockets in the private data folder, through which commands reach the running daemon."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edged.storage.files import inherit_owner


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A socket's path may have about 100 bytes, so a deep folder is reached through a descriptor."""
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield str(path) if len(bytes(path)) < 100 else f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def connect(path: Path) -> socket.socket | None:
    """None if nobody listens there."""
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(5)
    try:
        with _address(path) as address:
            link.connect(address)
    except OSError:
        link.close()
        return None
    return link


class LocalServer:
    """Hands each connection to `serve`, on a thread of its own. Only the folder's owner and root connect."""

    def __init__(self, path: Path, serve: Callable[[socket.socket], None]) -> None:
        self._path, self._serve = path, serve
        self._server = socket.socket(socket.AF_UNIX)
        try:
            path.unlink(missing_ok=True)
            with _address(path) as address:
                self._server.bind(address)
            path.chmod(0o600)
            inherit_owner(path)
            self._server.listen()
        except OSError:
            self._server.close()
            raise
        threading.Thread(target=self._accept, name=path.name, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._server.accept()[0]], daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)  # This is what ends `accept`.
        self._server.close()
