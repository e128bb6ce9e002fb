"""What is kept of someone who was erased, so that a roster which still lists them does not bring them back.

Only short hashes are kept, under a key of the gallery's own. They can confirm a guess, and give nothing back.
"""

import hmac
import secrets
from collections.abc import Callable, Iterable
from typing import Any

from edged.gallery.person import Person
from edged.text import fold, name_words

Setting = Callable[[str], Any]
"""Reads one of the gallery's settings."""
_KEY = "erased_key"
_ANY_ID = "\0"


def _marks(key: str, name: str, external_ids: Iterable[str], sources: Iterable[str]) -> list[str]:
    words = sorted(name_words(name)) or [fold(name)]
    # Spreadsheets drop leading zeros and group thousands.
    ids = [fold(given).replace(".", "").lstrip("0") for given in external_ids]
    named = [f"{' '.join(words)}\n{given}" for given in ids]
    # Beside their id, one word of the name is enough: the rest may be misspelt, or changed by a marriage.
    named += [f"{word}\t{given}" for given in ids if given not in ("", _ANY_ID) for word in words if word[2:]]
    hashes = (hmac.digest(key.encode(), text.encode(), "sha256") for text in (*named, *sources))
    return [f"erased:{digest[:6].hex()}" for digest in hashes]


def erasure_marks(setting: Setting, person: Person, sources: Iterable[str]) -> dict[str, object]:
    """The settings to store as the person is erased. `sources` are the hashes of their original photos."""
    key = setting(_KEY) or secrets.token_hex(16)
    marks = _marks(key, person.name, (person.external_id or _ANY_ID, ""), sources)
    return {_KEY: key} | dict.fromkeys(marks, True)


def was_erased(setting: Setting, name: str, external_id: str | None, sources: Iterable[str]) -> bool:
    """Whether someone was erased who had this name and no other id, part of it and this id, or a photo."""
    key = setting(_KEY)
    return key is not None and any(map(setting, _marks(key, name, (external_id or "", _ANY_ID), sources)))
