"""The most that a camera may send."""

MAX_FRAME_PIXELS = 20_000_000
MAX_PICTURE_BYTES = 10 * 2**20
TOO_MANY_PIXELS = f"larger than the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
TOO_MANY_BYTES = f"larger than the limit of {MAX_PICTURE_BYTES >> 20} MB"
