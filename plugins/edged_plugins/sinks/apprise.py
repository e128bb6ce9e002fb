"""Notifications to phones, chats and webhooks, through Apprise."""

import logging
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pydantic import Field, SecretStr, model_validator

from edged.api import Context, Event, EventType, SecretPath, Sink, SinkOptions, UserError, read_secret

if TYPE_CHECKING:
    import apprise

_SENTENCES: dict[EventType, str] = {
    "recognized": "{who} is at {place}",
    "unknown": "{who} is at {place}",
    "left": "{who} has left {place}",
    "granted": "{who} was let in at {place}",
    "denied": "{who} was refused at {place}",
}
_MENTION = re.compile(r"(?i)@(?=everyone|here|room|channel|all|[&!]?\d)")
"""Chats act on these even in plain text, so a zero-width space goes after the @."""


def sentence(event: Event) -> str:
    who = _MENTION.sub("@\u200b", event.person.name) if event.person else "Someone unknown"
    text = _SENTENCES[event.event_type].format(who=who, place=event.door or event.camera)
    return f"{text} (test)" if event.test else text


class Notifier:
    def __init__(self, options: "AppriseOptions", targets: Mapping[int, "apprise.Apprise"]) -> None:
        self._options, self._targets = options, targets
        self.wants_pictures = options.pictures
        apart = targets.items() if len(targets) > 1 else ()
        self.parts = {f"URL {number}": Notifier(options, {number: target}) for number, target in apart}

    def send(self, event: Event) -> None:
        from apprise import NotifyFormat
        from apprise.attachment.memory import AttachMemory

        options = self._options
        if not options.announces(event.event_type):
            return
        failed = []
        for number, target in self._targets.items():
            picture = event.picture if options.pictures and target[0].attachment_support else None
            attach = AttachMemory(picture, "visitor.jpg", "image/jpeg") if picture else None
            if not target.notify(sentence(event), event.node, body_format=NotifyFormat.TEXT, attach=attach):
                failed.append(f"URL {number} ({target[0].service_name})")
        if failed:
            raise UserError(f"{', '.join(failed)} did not take the notification; check it and the network")

    def close(self) -> None:
        """Apprise keeps no connection open."""


class AppriseOptions(SinkOptions):
    """A sentence for each visitor, to phones, chats and webhooks. It needs the `apprise` extra."""

    use = "apprise"

    urls: tuple[SecretStr, ...] = Field(default=(), description="Apprise URLs, such as ntfys://HOST/TOPIC.")
    urls_file: SecretPath | None = Field(
        default=None, description="A file, or the name of a systemd credential, with one URL a line."
    )
    events: tuple[EventType, ...] = Field(
        default=("recognized", "unknown"), min_length=1, description="Which events to announce."
    )
    pictures: bool = Field(default=False, description="Attach each visitor's picture, strangers too.")

    @model_validator(mode="after")
    def _has_urls(self) -> "AppriseOptions":
        if not self.urls and not self.urls_file:
            raise ValueError("give `urls` or `urls_file`")
        return self

    def announces(self, event_type: EventType) -> bool:
        return event_type in self.events

    def check_settings(self) -> None:
        self._targets()

    def build(self, context: Context) -> Sink:
        return Notifier(self, self._targets())

    def _targets(self) -> dict[int, "apprise.Apprise"]:
        try:
            import apprise
        except ImportError:
            raise UserError("the apprise sink needs an extra: pip install 'edged[apprise]'") from None

        for library in ("apprise", "urllib3"):  # Their lines quote URLs, which hold the tokens.
            logging.getLogger(library).setLevel(logging.CRITICAL + 1)
        lines = map(str.strip, (read_secret(None, self.urls_file) or "").splitlines())
        urls = [url.get_secret_value().strip() for url in self.urls]
        urls += [line for line in lines if line and not line.startswith("#")]
        if not urls:
            raise UserError(f"{self.urls_file} holds no URL")
        asset = apprise.AppriseAsset(
            app_id="edged", app_desc="edged", image_url_mask="", image_url_logo="", default_service_retry=1
        )
        targets = [apprise.Apprise(asset=asset) for _ in urls]
        for number, (target, url) in enumerate(zip(targets, urls, strict=True), 1):
            if not target.add([url]):
                hint = "; a webhook begins with json:// or jsons://" * url.lower().startswith("http")
                raise UserError(f"Apprise does not understand URL {number}{hint}")
        return dict(enumerate(targets, 1))
