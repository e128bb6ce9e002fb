"""What a check has to say."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "advice", "FAILED"]
    part: str
    text: str
    fix: str = ""


def ok(part: str, text: str) -> Finding:
    return Finding("ok", part, text)


def advice(part: str, text: str, fix: str) -> Finding:
    """The node works, but could work better."""
    return Finding("advice", part, text, fix)


def failed(part: str, text: str, fix: str) -> Finding:
    if "Permission denied" in text:  # Then nothing is known of the part itself.
        fix = "run `sudo edged doctor`, which also checks the daemon's permissions"
    return Finding("FAILED", part, text, fix)
