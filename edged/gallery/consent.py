"""Whether a consent note, which is free text, says yes or no."""

import re
import unicodedata
from functools import lru_cache

from edged.text import fold, unaccented

YES = frozenset(
    {"yes", "y", "true", "t", "1", "x", "on", "✓", "✔", "☑", "✅", "ja", "oui", "sí", "wahr", "vrai"}
)
NO = frozenset({"no", "n", "false", "f", "0", "off", "✗", "✘", "☐", "❌", "nein", "non", "falsch", "faux"})

# The patterns see a note in lower case, without accents, and with spaces for hyphens.
_HARMLESS = re.compile(
    r"""(?<=\w)\ no\.?\ ?\#?(?=\d) | ^no\.\ ?(?=\d)  # short for "number"
    | \b(no|without)\ (objection|expiry|end\ date|restriction|condition|(time\ )?limit)s?\b
    | \b(not|never|until|unless|(may|can)(\ be)?|(right|how|free)\ to)\ (withdr|revok|opt(ed)?\ out|expire)\w*
    | \b(does|did)\ not\ (object|expire)\b | \bbis\ auf\ widerruf\b""",
    re.VERBOSE,
)
_REFUSES = re.compile(
    r"""\b(no|not|non|none|nope|never|without|false|cannot|(do|does|did|has|have|is|was|wo|ca)n'?t
        |opt(s|ed|ing)?\ ?out|object(s|ed|ion)?|took\ (it\ )?back|taken\ back|stop(ped)?|ended|void(ed)?
        |changed?\ (of\ |his\ |her\ |their\ )?(mind|heart)
        |expired|lapsed|invalid|unsigned|missing|outstanding|pending|awaiting|waiting|tb[acd]
        |nein|nicht|kein\w*|ohne|nee|niet|geen|pas|sans|nao|nej|нет)\b
    |\b(withdr|withh[eo]ld|revok|revoc|rescind|retract|refus|declin|den(y|ie)|reject|cancel|disagree
        |widerr[ou]f|widerspr|abgelehnt|verweiger|zuruckge|retire\b|retirad|revoq|rechaz|ingetrokken|geweigerd
        |отозв|отказ)""",
    re.VERBOSE,
)
_DOUBTS = re.compile(
    r"\?|\b(maybe|perhaps|unsure|unknown|unclear|ask|asked|requested|sent|needed|required|to be)\b"
)
_AGREES = re.compile(
    r"""\b(yes|true|ok|okay|ja|oui|si|sim|да|given|gave|granted|agree[ds]?|agreement|accepted|approved|confirmed
        |consent(ed|s)?|opt(ed)?\ ?in|obtained|received|renewed|signed|form|contract|written|in\ writing|paper
        |signature|ticked|waiver|permission|authori[sz]ed|e?signed|docusign|onboarding|induction
        |verbal(ly)?|oral(ly)?|in\ person|on\ file|e\ ?mail|letter|erteilt|unterschrieben|signe|firmado)\b""",
    re.VERBOSE,
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(rf"(?=.*\d.*\d|.*[a-z]{{3}})(?=.*\d)([\d\s./,:+tz]|st|nd|rd|th|[ap]m|{_MONTH}\b)+")


@lru_cache(maxsize=1024)
def agrees(note: str) -> bool | None:
    """None if it says neither. A note that says both, as in "signed in May, withdrawn in June", says no."""
    word = re.sub(r"[.,]0+$|[.!\ufe0f]+$", "", unicodedata.normalize("NFKC", note).casefold().strip())
    if word in YES | NO:
        return word in YES
    text = fold(re.sub(r"[-‐–—_]", " ", unaccented(word)))
    if _REFUSES.search(_HARMLESS.sub(" ", text)):
        return False
    if not _DOUBTS.search(text) and (_AGREES.search(text) or _DATE.fullmatch(text)):
        return True
    return None
