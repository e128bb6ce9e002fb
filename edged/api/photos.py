"""Reads and writes pictures."""

import io
from pathlib import Path

import cv2
import numpy as np

from edged.api.values import Pixels
from edged.api.visits import VisitUpdate
from edged.errors import UserError

MAX_PHOTO_BYTES = 100 * 2**20
MAX_PHOTO_PIXELS = 110_000_000
MAX_REDUCED_PIXELS = 260_000_000
"""A plain JPEG can be read at a quarter of its width without ever being whole in memory."""
FORMATS = ("JPEG", "PNG", "AVIF", "HEIF", "WEBP", "GIF", "TIFF", "BMP", "PPM")


def load_photo(source: Path | bytes, max_pixels: int = MAX_PHOTO_PIXELS, min_side_px: int = 0) -> Pixels:
    """A photo as upright 8-bit BGR, whatever its format, mode or file name.

    With `min_side_px`, a JPEG may come smaller, down to that, which is several times quicker. One that
    is above `MAX_PHOTO_PIXELS`, as from a phone's 200-megapixel mode, comes at a quarter of its width.
    """
    import pi_heif
    from PIL import Image, ImageOps, UnidentifiedImageError

    pi_heif.register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None  # Pillow only warns at its limit; ours refuses.
    try:
        if (len(source) if isinstance(source, bytes) else source.stat().st_size) > MAX_PHOTO_BYTES:
            raise UserError(f"larger than the limit of {MAX_PHOTO_BYTES >> 20} MB")
        with Image.open(
            io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS
        ) as image:
            pixels, is_jpeg = image.width * image.height, image.format in ("JPEG", "MPO")
            side_px = min_side_px
            if pixels > max_pixels:
                reducible = max_pixels >= MAX_PHOTO_PIXELS and pixels <= MAX_REDUCED_PIXELS
                if not reducible or not is_jpeg or image.info.get("progressive"):
                    way_out = "; make it smaller, or save it as a JPEG that is not progressive" * reducible
                    raise UserError(f"larger than the limit of {max_pixels // 10**6} megapixels{way_out}")
                side_px = min(min_side_px or pixels, min(image.size) // 4)
            if side_px and is_jpeg:
                image.draft(None, (side_px, side_px))
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
                grey: Pixels = (np.asarray(image) >> 8).astype(np.uint8)
                return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
            rgb = image if image.mode == "RGB" else image.convert("RGB")
            return cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR)
    except UnidentifiedImageError:
        raise UserError(f"not a picture in a supported format ({', '.join(FORMATS)})") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise UserError(getattr(error, "strerror", None) or f"damaged picture: {error}") from error


def jpeg(bgr: Pixels, max_side_px: int, quality: int = 75) -> bytes:
    while max(bgr.shape[:2]) > 2 * max_side_px:  # OpenCV averages fast only when it halves
        bgr = cv2.resize(bgr, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if (scale := max_side_px / max(bgr.shape[:2])) < 1:
        bgr = cv2.resize(bgr, None, fx=scale, fy=scale)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def snapshot(update: VisitUpdate) -> bytes | None:
    """A JPEG of the visitor's head and shoulders, if this update announces them."""
    if update.best is None or all(event.event_type == "left" for event in update.events):
        return None
    face = update.best.face
    return jpeg(face.box.scaled(2.5).cut(face.bgr), 640, 85)
