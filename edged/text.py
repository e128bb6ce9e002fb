"""Names and other text, as people type them."""

import re
import unicodedata
from difflib import SequenceMatcher

from edged.errors import UserError

MAX_TEXT_CHARS = 200
MISSPELT = 0.8
"""The `likeness` of a name to itself with a slip in one letter of five."""
# Left behind by copying from web pages and right-to-left text. Joiners stay: they change Persian words.
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_DIRECTION_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def _unsafe(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cs") or character in _DIRECTION_OVERRIDES


def _normal(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text.translate(_INVISIBLE)).split())


def tidy(text: str, what: str) -> str:
    """The form in which text is stored: composed accents, single spaces, no control characters."""
    if len(text) > 10 * MAX_TEXT_CHARS or len(text := _normal(text)) > MAX_TEXT_CHARS:
        raise UserError(f"the {what} is longer than the limit of {MAX_TEXT_CHARS} characters")
    if not text:
        raise UserError(f"the {what} is empty")
    if any(map(_unsafe, text)):
        raise UserError(f"the {what} '{printable(text)}' holds a control character, or is not UTF-8")
    return text


def fold(text: str) -> str:
    """The form in which names are compared: case, spacing, Unicode form and curly apostrophes are ignored."""
    return _normal(text).casefold().replace("\u2019", "'")


def same_name(one: str, other: str) -> bool:
    return fold(one) == fold(other)


def unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def name_words(name: str) -> list[str]:
    """Given names first, also for "Lovelace, Ada"."""
    return re.findall(r"\w+", " ".join(reversed(unaccented(fold(name)).split(","))))


def likeness(one: str, other: str) -> float:
    """Of two names, from 0 to 1. It is 1 if one has all the other's words, in any order."""
    shorter, longer = sorted((name_words(one), name_words(other)), key=len)
    if set(shorter) <= set(longer):
        return float(bool(shorter))
    orders = (shorter, shorter[::-1])
    return max(SequenceMatcher(None, " ".join(words), " ".join(longer)).ratio() for words in orders)


def similar_names(one: str, other: str) -> bool:
    """Whether one could be the other, shortened, corrected or changed by a marriage."""
    shorter, longer = sorted((name_words(one), name_words(other)), key=len)
    if not shorter:
        return False
    same_first = shorter[0] == longer[0] and len(shorter[0]) > 2  # not "Mr" or "Dr"
    return same_first or likeness(one, other) >= MISSPELT


def printable(text: object) -> str:
    """Text, such as a file's name, that cannot steer a terminal."""
    return "".join(ascii(character)[1:-1] if _unsafe(character) else character for character in str(text))
