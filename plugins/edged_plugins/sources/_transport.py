"""HTTP as cameras speak it. httpx's own parser refuses a whole answer for one sloppy header."""

import http.client
import io
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx

_HEADER = re.compile(rb"([\w!#$%&'*+.^`|~-]+)[ \t]*:([^\r\n]*)")
_MOST_LINES, _LONGEST_LINE = 100, 2**14


class _Answer(http.client.HTTPResponse):
    def begin(self) -> None:
        """Leaves out malformed headers, as browsers do. The base class would lose all that follow one."""
        stream = self.fp
        head = [stream.readline(_LONGEST_LINE)]
        for _ in range(_MOST_LINES if head[0].startswith(b"HTTP/") else 0):
            if not (line := stream.readline(_LONGEST_LINE)).strip():
                break
            if header := _HEADER.match(line):
                head.append(b"%s: %s\r\n" % (header[1], header[2].strip()))
        self.fp = io.BytesIO(b"".join(head))  # type: ignore[assignment]
        try:
            super().begin()
        finally:
            self.fp = stream


@contextmanager
def _httpx_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise httpx.ReadTimeout("timed out") from None
    except OSError as error:
        raise httpx.NetworkError(error.strerror or str(error)) from None
    except (http.client.HTTPException, ValueError):
        raise httpx.RemoteProtocolError("its answer is cut short, or is not HTTP") from None


class _Body(httpx.SyncByteStream):
    def __init__(self, connection: http.client.HTTPConnection, answer: http.client.HTTPResponse) -> None:
        self._connection, self._answer, self._whole = connection, answer, False

    def __iter__(self) -> Iterator[bytes]:
        with _httpx_errors():
            while chunk := self._answer.read1(2**16):
                yield chunk
        self._whole = True

    def close(self) -> None:
        self._answer.close()
        if not self._whole:
            self._connection.close()


class LenientTransport(httpx.BaseTransport):
    """For one request at a time. It keeps the connection for the next, and uses no proxy."""

    def __init__(self, tls: ssl.SSLContext, timeout_s: float) -> None:
        self._tls, self._timeout_s = tls, timeout_s
        self._connections: dict[tuple[str, bytes], http.client.HTTPConnection] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        with _httpx_errors():
            connection = self._connection(request.url)
            if connection.sock:
                with suppress(ConnectionError, ssl.SSLError, http.client.HTTPException):
                    return self._ask(connection, request)  # The camera may have hung up since the last.
            return self._ask(connection, request)

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _connection(self, url: httpx.URL) -> http.client.HTTPConnection:
        if (origin := (url.scheme, url.netloc)) not in self._connections:
            self.close()
            host, timeout_s = url.netloc.decode(), self._timeout_s
            self._connections[origin] = (
                http.client.HTTPSConnection(host, timeout=timeout_s, context=self._tls)
                if url.scheme == "https"
                else http.client.HTTPConnection(host, timeout=timeout_s)
            )
            self._connections[origin].response_class = _Answer
        return self._connections[origin]

    @staticmethod
    def _ask(connection: http.client.HTTPConnection, request: httpx.Request) -> httpx.Response:
        headers = {name.decode(): value for name, value in request.headers.raw}  # Cameras mind their case.
        try:
            connection.request(request.method, request.url.raw_path.decode(), request.read() or None, headers)
            answer = connection.getresponse()
        except BaseException:
            connection.close()
            raise
        given = [(name.encode(), value.encode("latin-1")) for name, value in answer.getheaders()]
        return httpx.Response(answer.status, headers=given, stream=_Body(connection, answer))
