"""Serves the console from a thread of the daemon."""

import logging
import socket
import ssl
import threading
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress

from edged.api import Service, UserError
from edged.services.audit import AuditLog
from edged.services.context import NodeContext
from edged.services.door.door import Door
from edged.services.fleet.service import Fleet
from edged.services.history.corrections import Corrections
from edged.services.history.review import Review
from edged.services.history.service import History
from edged.services.web.accounts import Accounts
from edged.services.web.options import WebOptions

try:
    import uvicorn

    from edged.services.web.app import build_app
    from edged.services.web.console import Console
except ModuleNotFoundError as missing:
    raise UserError(f"[web] needs {missing.name}, from the `web` extra: pip install '.[web]'") from None

log = logging.getLogger(__name__)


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


class Web(Service):
    def __init__(
        self,
        node: NodeContext,
        options: WebOptions,
        doors: Mapping[str, Door],
        audit: AuditLog,
        history: History,
        review: Review,
        fleet: Fleet,
    ) -> None:
        self._undo = ExitStack()
        with self._undo:
            accounts = self._undo.enter_context(closing(Accounts(node.data_dir)))
            node.storage.watch(accounts.database)
            corrections = Corrections(node, history)
            self.console = Console(node, options, doors, audit, accounts, history, review, corrections, fleet)
            self.url = options.url(options.port)
            self._serving = self._undo.enter_context(ExitStack())
            self._undo.callback(node.faults.retrying("web", self._serve))
            self._undo = self._undo.pop_all()
        with suppress(UserError):  # The storage monitor reports it.
            if not self.console.accounts.users():
                log.warning("Nobody can sign in to the console yet. Run: edged web user NAME")
        if not options.loopback and not options.tls_cert:
            log.warning("[web] has no tls_cert: passwords, PINs and pictures cross the network unencrypted")

    def _serve(self) -> None:
        options, server = self.console.options, _server(self.console)
        listener = self._serving.enter_context(_listen(options))
        self.url = options.url(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=[[listener]], name="web", daemon=True)
        thread.start()
        self._serving.callback(thread.join, 5)
        self._serving.callback(setattr, server, "should_exit", True)
        log.info("The console is at %s", self.url)

    def close(self) -> None:
        self._undo.close()
