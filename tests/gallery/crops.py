"""Stand-in crops, for tests that store photos but never look at them."""

import hashlib

from edged.api import Box, new_id
from edged.gallery import Photo


def crop(content: bytes) -> Photo:
    return Photo(new_id(), content, hashlib.sha256(content).hexdigest(), Box(0, 0, 9, 9), None, 1.0, "")
