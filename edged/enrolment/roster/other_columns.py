"""Columns under headings that a roster does not define. They may close a door, and never open one."""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

from edged.enrolment.roster import cells
from edged.gallery.consent import NO, YES, agrees
from edged.text import name_words

_Topic = Literal["consent", "some consent", "refusal", "leaving", "status", "access", "unrelated", "unknown"]
_CONSENT = ("consent", "consented", "gdpr", "dsgvo", "einwilligung", "consentement", "consentimiento")
_OF_OUR_CONSENT = re.compile(
    r"photos?|pictures?|images?|faces?|facial|recognition|biometrics?|cameras?|door|data|privacy|processing"
    r"|to|for|of|use|has|form|signed|given|received|status|y|n|yes"
)
_TOPICS: dict[_Topic, str] = {
    "unrelated": r".*(marketing|newsletter|medical|marital|hand(ed|edness)?$|side$).*",
    "leaving": r"(has|is)?(left|leaver|resigned|departed)(on|date|company|thecompany)?"
    r"|(termination|terminated|term|leaving|exit|departure|separation|resignation)(date|day|on)"
    r"|date(of)?(termination|terminated|leaving|left|exit|departure)"
    r"|last(workingday|day(of|at)?(work(ed)?|employment|service))"
    r"|(contract|employment|access|membership)(ends?|enddate|until|expiry|expires)|austritt(sdatum)?",
    "access": r"(is|still|currently|has|door|building)?(employed|access|current|working|allowed)"
    r"|(active|current)(employee|member|staff)|employment|state",
}
_ALARMING = re.compile(
    r"(consent |access )?(withdrawn|withdrew|revoked|terminated|suspended|resigned|dismissed|fired|deceased"
    r"|leaver|inactive|deactivated|opt(ed)? out|no consent|ex employee|no longer (employed|works?|with))\b.*"
    r"|left( (on|in|the company|\d+)\b.*)?"
)


@lru_cache(maxsize=256)
def _topic(heading: str) -> _Topic:
    words = name_words(re.sub(r"\(.*?\)|_", " ", heading[:100]))
    letters = "".join(words)
    for topic, pattern in _TOPICS.items():
        if re.fullmatch(pattern, letters):
            return topic
    rest = [word for word in words if not get_close_matches(word, _CONSENT, cutoff=0.85) or word == "content"]
    if len(rest) < len(words) or "consent" in letters:
        if re.search(r"withdr|revo[kc]|refus|declin|optout|^not?consent", letters):
            return "refusal"
        return "consent" if all(map(_OF_OUR_CONSENT.fullmatch, rest)) else "some consent"
    misspelt = get_close_matches(letters, ("status", "enabled", "active"), cutoff=0.82)
    return "status" if misspelt else "unknown"


def reading(heading: str, cell: str) -> dict[str, str] | None:
    """The cells that this one amounts to. None if it may be meant to keep someone out, but is not clear."""
    topic, word = _topic(heading), cells.word_of(cell[:300])
    if cells.blank(cell) or topic == "unrelated":
        return {}
    if topic == "consent":
        return {True: {}, False: {"withdrawn": "yes"}, None: None}[agrees(cell)]
    if topic == "refusal":
        return {} if word in NO else None
    if topic == "some consent":
        return None if agrees(cell) is False else {}
    if topic == "leaving":
        if word in YES or cells.is_active(word) is False:
            return {"disabled": "yes"}
        if word in NO or cells.is_active(word):
            return {}
        return {"leaves": cell} if re.search(r"\d", cell) else None
    if topic in ("status", "access"):
        if word in NO or word == "denied" or cells.is_active(word) is False:
            return {"disabled": "yes"}
        if topic == "status" and not (word in YES or cells.is_active(word)):
            return None
    return None if _ALARMING.fullmatch(word) else {}
