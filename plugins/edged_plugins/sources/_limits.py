"""The most that a camera may send."""

MAX_FRAME_PIXELS = 20_000_000
MAX_PICTURE_BYTES = 10 * 2**20
