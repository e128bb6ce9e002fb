"""Who is enrolled: people, their photos, and the index that follows them."""

from edged.gallery.index import GalleryIndex
from edged.gallery.person import Person
from edged.gallery.photo import Learned, Photo
from edged.gallery.store import Gallery

__all__ = ["Gallery", "GalleryIndex", "Learned", "Person", "Photo"]
