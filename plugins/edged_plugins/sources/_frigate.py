"""Follows Frigate's person events on the broker, and fetches frames and writes names through its HTTP API."""

import math
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from edged.api import Body, Bus, Event, Frame, Message, Pixels, Service, Unavailable, UserError, load_photo
from edged_plugins.sources._options import (
    MAX_FRAME_PIXELS,
    MAX_PICTURE_BYTES,
    TOO_MANY_BYTES,
    NetworkCameraOptions,
)

FORGET_AFTER_S = 130
"""Frigate repeats each open event once a minute, so one that has missed two has lost its `end`."""
_MOST_PEOPLE = 64
_STATIONARY_FPS = 1
_QUIET_S = 0.3
_LOGIN_PAUSE_S = 60
_LABEL_PAUSES_S = (1, 2, 4, 8, 16)
"""Frigate may not have stored an event yet when its name is known."""
_LONGEST_LABEL = 100
_SILENT_TIMEOUTS = 6
"""How many times `timeout_s` the broker may take to pass on Frigate's retained `available`."""
_TLS_HINTS = {
    "CERTIFICATE": "give Frigate's certificate as `ca_file`, or set verify_tls = false",
    "WRONG_VERSION_NUMBER": "this port has no TLS, so begin `url` with frigate://",
}


class FrigateApi:
    def __init__(self, options: NetworkCameraOptions) -> None:
        scheme, _, rest = options.address().url.rstrip("/").partition("://")
        root, _, self.camera = rest.rpartition("/")
        url = httpx.URL(f"{'https' if scheme == 'frigates' else 'http'}://{root}/api/")
        self._options, self.timeout_s = options, options.timeout_s
        self._client = httpx.Client(
            base_url=url,
            verify=scheme == "frigates" and options.tls(),
            timeout=options.timeout_s,
            trust_env=False,  # A proxy would get the pictures and the password.
        )
        self._refused_s = -math.inf
        self._refused: Sequence[tuple[str, str]] = []

    def close(self) -> None:
        self._client.close()

    def check(self, topic_prefix: str) -> None:
        """Find a wrong login, camera or prefix now: otherwise no event would come, and nobody would know."""
        answer = self._ask("GET", "config")
        if answer.status_code in (403, 404):  # A proxy may pass on only what is needed.
            return
        try:
            config = _Config.model_validate_json(_successful(answer).content)
        except ValidationError:
            raise Unavailable("what answers at this address is not Frigate's API") from None
        if self.camera not in config.cameras:
            raise Unavailable(f"Frigate has no camera {self.camera}; it has {', '.join(config.cameras)}")
        if config.mqtt.get("enabled") is False:
            raise Unavailable("MQTT is turned off in Frigate's config")
        if (used := config.mqtt.get("topic_prefix", topic_prefix)) != topic_prefix:
            raise Unavailable(f'Frigate publishes under another prefix; set topic_prefix = "{used}"')

    def picture(self) -> Pixels:
        """Whole, and at the size to which events' boxes refer."""
        answer = _successful(self._ask("GET", f"{self.camera}/latest.jpg", params={"quality": 90}))
        if "X-Frigate-Offline" in answer.headers:  # It then sends an old preview.
            raise Unavailable("Frigate has lost this camera")
        try:
            return load_photo(answer.content, MAX_FRAME_PIXELS)
        except UserError as error:
            raise Unavailable(f"its picture cannot be used: {error}") from None

    def label(self, event_id: str, name: str) -> None:
        """No `subLabelScore` is sent: that is a probability, and our score is not."""
        path = f"events/{quote(event_id, safe='')}/sub_label"
        answer = self._ask("POST", path, json={"subLabel": name[:_LONGEST_LABEL]})
        if answer.status_code == 403:
            raise UserError("Frigate takes names only from an admin; use one, or set sub_label = false")
        _successful(answer)

    def _ask(self, method: str, path: str, **given: Any) -> httpx.Response:
        answer = self._send(method, path, **given)
        if answer.status_code == 401:
            self._log_in()
            answer = self._send(method, path, **given)
        return answer

    def _log_in(self) -> None:
        logins = list(filter(None, self._options.address().logins))
        if not logins:
            raise Unavailable("Frigate wants a login; give `username` and `password_file`")
        # Frigate can limit failed logins.
        if logins != self._refused or time.monotonic() - self._refused_s > _LOGIN_PAUSE_S:
            for user, password in logins:
                answer = self._send("POST", "login", json={"user": user, "password": password})
                if answer.status_code not in (400, 401, 429):
                    # The token comes as a cookie, whose name and `Secure` flag are settings.
                    cookies = {cookie.name: cookie.value for cookie in _successful(answer).cookies.jar}
                    token = cookies.get("frigate_token") or next(iter(cookies.values()), "")
                    self._client.headers["Authorization"] = f"Bearer {token}"
                    return
            self._refused, self._refused_s = logins, time.monotonic()
        raise Unavailable("Frigate refused the user or password")

    def _send(self, method: str, path: str, **given: Any) -> httpx.Response:
        deadline_s, body = time.monotonic() + self.timeout_s, bytearray()
        try:
            with self._client.stream(method, path, **given) as answer:
                for chunk in answer.iter_bytes():
                    body += chunk
                    if len(body) > MAX_PICTURE_BYTES:
                        raise Unavailable(f"Frigate's answer is {TOO_MANY_BYTES}")
                    if time.monotonic() > deadline_s:
                        raise httpx.ReadTimeout("")
        except httpx.TimeoutException:
            raise Unavailable(f"no answer from Frigate for {self.timeout_s:g} s") from None
        except httpx.HTTPError as error:
            hint = next((f"; {hint}" for sign, hint in _TLS_HINTS.items() if sign in str(error)), "")
            raise Unavailable(f"Frigate: {error}{hint}") from None
        answer.headers.pop("Content-Encoding", None)
        return httpx.Response(
            answer.status_code, headers=answer.headers, content=bytes(body), request=answer.request
        )


def _successful(answer: httpx.Response) -> httpx.Response:
    if answer.is_success:
        return answer
    if answer.status_code == 400 and b"HTTPS port" in answer.content:
        raise Unavailable("this port of Frigate's uses TLS; begin `url` with frigates://")
    raise Unavailable(f"Frigate answered HTTP {answer.status_code} {answer.reason_phrase}")


class _Config(BaseModel):
    cameras: dict[str, Any]
    mqtt: dict[str, Any] = {}


class _TrackedObject(BaseModel):
    id: str = Field(pattern=r"^\w[\w.-]{0,99}$")
    camera: str
    label: str
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    """Left, top, right and bottom, in pixels."""
    false_positive: bool = False
    stationary: bool = False


class _Change(BaseModel):
    """A message on `frigate/events`."""

    type: str
    after: _TrackedObject


class _Open(NamedTuple):
    person: _TrackedObject
    heard_s: float


@dataclass
class _Label:
    event_id: str
    name: str
    due_s: float = 0.0
    pauses_s: list[int] = field(default_factory=lambda: list(_LABEL_PAUSES_S))


class Frigate(Service):
    """A source, and a service so that it hears the names. All requests are made in the reader's thread."""

    def __init__(self, api: FrigateApi, bus: Bus, topic_prefix: str, fps: float, sub_label: bool) -> None:
        self._api, self._topic_prefix, self._fps, self._sub_label = api, topic_prefix, fps, sub_label
        self._changed = threading.Condition()
        self._open: dict[str, _Open] = {}
        self._stopped = self._checked = False
        self._silent_since_s: float | None = time.monotonic()
        """None once anything has come from Frigate through the broker."""
        self._shown: Pixels | None = None
        """The last picture, until the pipeline has been told that everyone has gone."""
        self._fetched_s = -math.inf
        self._failing_since_s: float | None = None
        self._unnamed: deque[str] = deque(maxlen=4 * _MOST_PEOPLE)
        self._labels: deque[_Label] = deque(maxlen=4 * _MOST_PEOPLE)
        bus.subscribe(f"{topic_prefix}/events", self._on_change)
        bus.subscribe(f"{topic_prefix}/available", self._on_availability)

    def _on_change(self, message: Message) -> None:
        self._silent_since_s = None
        try:
            change = _Change.model_validate_json(message.payload)
        except ValidationError:
            return
        person = change.after
        if message.retained or (person.camera, person.label) != (self._api.camera, "person"):
            return
        with self._changed:
            self._stopped = False
            if change.type == "end" or person.false_positive:
                self._open.pop(person.id, None)
            elif person.id in self._open or len(self._open) < _MOST_PEOPLE:
                if person.id not in self._open:
                    self._unnamed.append(person.id)
                self._open[person.id] = _Open(person, time.monotonic())
            self._changed.notify()

    def _on_availability(self, message: Message) -> None:
        self._silent_since_s = None
        with self._changed:
            self._stopped = message.payload in (b"offline", b"stopped")
            if self._stopped:
                self._open.clear()

    def on_event(self, event: Event) -> None:
        """An event keeps its first name, even if Frigate lets it pass to another person."""
        with self._changed:
            if self._sub_label and event.person and event.source_id and event.source_id in self._unnamed:
                self._unnamed.remove(event.source_id)
                self._labels.append(_Label(event.source_id, event.person.name))
                self._changed.notify()

    def close(self) -> None:
        self._api.close()

    def frames(self) -> Generator[Frame, None, None]:
        """Ends after a quiet moment, so that the reader can stop."""
        if self._stopped:
            self._checked = False
            raise Unavailable("Frigate says that it has stopped")
        if not self._checked:
            self._api.check(self._topic_prefix)
            self._checked = True
        self._check_broker()
        while True:
            self._write_labels()
            if not (people := self._people()):
                if (shown := self._shown) is None:
                    return
                self._shown = self._failing_since_s = None
                yield Frame(shown, time.monotonic(), bodies=())
                continue
            fps = _STATIONARY_FPS if all(person.stationary for person in people) else self._fps
            with self._changed:
                if (wait_s := self._fetched_s + 1 / fps - time.monotonic()) > 0:
                    self._changed.wait(wait_s)
                    continue
            if (bgr := self._fetch()) is not None:
                self._shown, (height, width) = bgr, bgr.shape[:2]
                boxes = ((person.id, *person.box) for person in self._people())
                bodies = (
                    Body(key, a / width, b / height, c / width, d / height) for key, a, b, c, d in boxes
                )
                yield Frame(bgr, time.monotonic(), bodies=tuple(bodies))

    def _check_broker(self) -> None:
        """A broker grants a subscription that its ACL forbids, and then sends nothing."""
        since_s, prefix = self._silent_since_s, self._topic_prefix
        if since_s is not None and time.monotonic() - since_s > _SILENT_TIMEOUTS * self._api.timeout_s:
            raise Unavailable(
                "Frigate answers, but nothing from it comes through the broker; check that both use the "
                f"same one, and that its ACL lets this node read {prefix}/events and {prefix}/available"
            )

    def _people(self) -> list[_TrackedObject]:
        with self._changed:
            if not self._open and self._shown is None:
                self._changed.wait(_QUIET_S)
            oldest_s = time.monotonic() - FORGET_AFTER_S
            self._open = {key: each for key, each in self._open.items() if each.heard_s > oldest_s}
            return [each.person for each in self._open.values()]

    def _fetch(self) -> Pixels | None:
        """A bad picture is skipped, since an outage would end the visits."""
        self._fetched_s = time.monotonic()
        try:
            bgr = self._api.picture()
        except Unavailable:
            self._failing_since_s = self._failing_since_s or self._fetched_s
            if time.monotonic() - self._failing_since_s < self._api.timeout_s:
                return None
            self._checked = False
            raise
        self._failing_since_s = None
        return bgr

    def _write_labels(self) -> None:
        for _ in range(len(self._labels)):
            label = self._labels.popleft()
            if label.due_s <= time.monotonic():
                try:
                    self._api.label(label.event_id, label.name)
                    continue
                except Unavailable as error:
                    if not label.pauses_s:
                        raise UserError(f"a name could not be written to its event: {error}") from None
                    label.due_s = time.monotonic() + label.pauses_s.pop(0)
            self._labels.append(label)
