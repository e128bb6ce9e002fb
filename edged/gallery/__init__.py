"""Who is enrolled: the store, enrolment, import and export."""

from edged.gallery.enrolment import Applicant, Enroller, Enrolment, Outcome
from edged.gallery.expiry import parse_expiry
from edged.gallery.person import Details, Person
from edged.gallery.photo import Photo
from edged.gallery.pins import check_secret, hash_pin, hash_secret
from edged.gallery.shots import Shot
from edged.gallery.store import Change, Gallery
from edged.gallery.text import fold, printable, same_name
from edged.gallery.watchlist import Watchlist

__all__ = [
    "Applicant",
    "Change",
    "Details",
    "Enroller",
    "Enrolment",
    "Gallery",
    "Outcome",
    "Person",
    "Photo",
    "Shot",
    "Watchlist",
    "check_secret",
    "fold",
    "hash_pin",
    "hash_secret",
    "parse_expiry",
    "printable",
    "same_name",
]
