"""The config that `edged init` writes. `# text` is a remark, and `#key = value` is an option to turn on."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from edged.api import UserError
from edged.config.profiles import NEURAL
from edged.registry import installed

_TLS_BY_SCHEME = {"mqtt": False, "tcp": False, "mqtts": True, "ssl": True, "tls": True}
_ENCODED = re.compile(r"(?:[^%@/?#\s]|%[0-9A-Fa-f]{2})*")

_UNNAMED = """\
No detector or matcher is named, so this node uses the neural profile once `edged models fetch` has brought
# its models, and the classic profile until then."""
_TEMPLATE = """\
# edged's config. docs/options.md lists every option. Relative paths start at this file's folder.
# After a change, run `edged doctor`, then `sudo systemctl reload edged` if edged runs as a service.

# `node` is this node's name in MQTT topics. `data_dir` holds the gallery: back it up.
{top}

# One table for each camera; its name goes into topics. `url` takes rtsp:// and http:// addresses,
# a USB device, a video file or a folder of frames. docs/cameras.md has the other kinds.
{camera}
#rotate = 180
#min_face_px = 60

# {profile}
# Stages can be swapped at any time: nobody has to enrol again.
{stages}

[decision]
# The share of strangers' visits that may get a name. A lower rate misses more of the enrolled.
false_match_rate = 0.001

# With this table, events go to the broker and Home Assistant finds the node. Without it they go to stdout.
{mqtt}
# This sends each visitor's picture to the broker, strangers too.
#snapshots = true
"""


def broker_table(url: str) -> dict[str, Any]:
    """The [mqtt] table for mqtt[s]://USER:PASSWORD@HOST:PORT, where all but HOST may be left out."""
    expected = "--mqtt takes mqtt://USER:PASSWORD@HOST:PORT, or mqtts:// for TLS; only HOST is required"
    prefix = re.match(r"(?:([A-Za-z+]+)://)?", url := url.strip())
    assert prefix
    scheme = (prefix[1] or "mqtt").lower()
    login, _, address = url[prefix.end() :].rpartition("@")
    user, _, password = login.partition(":")
    try:
        parts = urlsplit("//" + address.rstrip("/"))
        table = {
            "host": parts.hostname,
            "port": parts.port,
            "tls": _TLS_BY_SCHEME[scheme] or None,
            "username": _decoded(user) or None,
            "password": _decoded(password) or None,
        }
    except (KeyError, ValueError):
        raise UserError(expected) from None
    if not parts.hostname or parts.path or parts.query or parts.fragment:
        raise UserError(expected)
    return {key: value for key, value in table.items() if value is not None}


def _decoded(text: str) -> str:
    """Text with a symbol that encoding would have replaced was typed as it is."""
    return unquote(text, errors="strict") if _ENCODED.fullmatch(text) else text


def _value(value: object) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    escaped = re.sub(r'["\\]', r"\\\g<0>", value)
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda found: f"\\u{ord(found[0]):04x}", escaped) + '"'


def _table(name: str | None, table: Mapping[str, Any], mark: str = "") -> str:
    lines = [f"[{name}]"] * bool(name) + [f"{key} = {_value(value)}" for key, value in table.items()]
    return "\n".join(mark + line for line in lines)


def starter(
    top: Mapping[str, str], profile: str | None, camera: str | None, mqtt: Mapping[str, Any] | None
) -> str:
    """`top` has the keys that come before any table. Without a `profile` the stages are left unnamed."""
    stages, mark = installed().profiles()[profile or NEURAL], "" if profile else "#"
    matchers = (_table(f"matcher.{name}", table, mark) for name, table in stages["matcher"].items())
    example = {"host": "localhost", "username": top["node"], "password": "secret"}
    return _TEMPLATE.format(
        top=_table(None, top),
        camera=_table("camera.front", {"url": camera or "/dev/video0"}, "" if camera else "#"),
        profile=f"The {profile} profile." if profile else _UNNAMED,
        stages="\n\n".join([_table("detector", stages["detector"], mark), *matchers]),
        mqtt=_table("mqtt", mqtt or example, "" if mqtt else "#"),
    )
