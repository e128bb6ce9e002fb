"""Serves the console from a thread of the daemon."""

import logging
import socket
import ssl
import threading
from contextlib import ExitStack, suppress

from edged.api import UserError
from edged.config.web import WebOptions
from edged.door import service as door_service
from edged.runtime import Node
from edged.web.accounts import Accounts
from edged.web.visits import RecentVisits

try:
    import uvicorn

    from edged.web.app import build_app
    from edged.web.console import Console
except ModuleNotFoundError as missing:
    raise UserError(f"[web] needs {missing.name}, from the `web` extra: pip install '.[web]'") from None

log = logging.getLogger(__name__)
SWEEP_EVERY_S = 10.0


def _listen(options: WebOptions) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        raise UserError(
            f"[web] cannot listen on {options.host} port {options.port}: {error.strerror}"
        ) from None
    # Connections inherit this. Without it each answer's body waits 40 ms for the ACK of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _server(console: Console) -> uvicorn.Server:
    options = console.options
    config = uvicorn.Config(
        build_app(console),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,  # A client must not choose the address by which it is throttled.
        server_header=False,
        limit_concurrency=200,
        timeout_graceful_shutdown=1,
        ssl_certfile=options.tls_cert,
        ssl_keyfile=options.tls_key,
    )
    try:
        config.load()
    except (OSError, ssl.SSLError) as error:
        raise UserError(f"[web] cannot use {options.tls_cert} with {options.tls_key}: {error}") from None
    return uvicorn.Server(config)


class Web:
    def __init__(self, node: Node, options: WebOptions) -> None:
        self._undo = ExitStack()
        with self._undo:
            self.console = self._attach(node, options)
            self.url = options.url(options.port)
            self._serving = self._undo.enter_context(ExitStack())
            self._undo.callback(node.troubles.retrying("web", self._serve))
            self._sweep(node)
            self._undo = self._undo.pop_all()
        with suppress(UserError):  # The storage monitor reports it.
            if not self.console.accounts.users():
                log.warning("Nobody can sign in to the console yet. Run: edged web user NAME")
        if not options.loopback and not options.tls_cert:
            log.warning("[web] has no tls_cert: passwords, PINs and pictures cross the network unencrypted")

    def _attach(self, node: Node, options: WebOptions) -> Console:
        if (doors := node.services.get("door")) is None:  # A node with no door still has an audit log.
            doors = door_service.start(node)
            self._undo.callback(doors.close)
        accounts = Accounts(node.config.data_dir)
        self._undo.callback(accounts.close)
        node.storage.watch(accounts.database)
        visits = RecentVisits(
            node.gallery,
            node.recogniser.detector_fingerprint,
            options.keep_unknown_h * 3600,
            doors.doors.values(),
        )
        self._undo.callback(node.observe(visits.see))
        self._undo.callback(node.listen(visits.hear))
        return Console(node, options, doors, accounts, visits)

    def _serve(self) -> None:
        options, server = self.console.options, _server(self.console)
        listener = self._serving.enter_context(_listen(options))
        self.url = options.url(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=[[listener]], name="web", daemon=True)
        thread.start()
        self._serving.callback(thread.join, 5)
        self._serving.callback(setattr, server, "should_exit", True)
        log.info("The console is at %s", self.url)

    def _sweep(self, node: Node) -> None:
        stopped = threading.Event()

        def sweep() -> None:
            while not stopped.wait(SWEEP_EVERY_S):
                with node.troubles.contained("recent visits"):
                    self.console.visits.sweep()

        thread = threading.Thread(target=sweep, name="web", daemon=True)
        thread.start()
        self._undo.callback(thread.join, 5)
        self._undo.callback(stopped.set)

    def close(self) -> None:
        self._undo.close()


def start(node: Node) -> Web:
    return Web(node, node.config.web or WebOptions())
