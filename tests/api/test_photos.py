import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from edged.api import UserError, load_photo

pillow_heif.register_heif_opener()


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def sideways(image, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(image.transpose(Image.Transpose.ROTATE_90), kind, exif=exif.tobytes(), quality=98)


def sixteen_bit(image, kind):
    return saved(Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257), kind)


FORMS = {
    "sideways JPEG": lambda image: sideways(image, "JPEG"),
    "sideways HEIC": lambda image: sideways(image, "HEIF"),
    "sideways AVIF": lambda image: sideways(image, "AVIF"),
    "RGBA": lambda image: saved(image.convert("RGBA"), "PNG"),
    "grey": lambda image: saved(image.convert("L"), "PNG"),
    "16-bit PNG": lambda image: sixteen_bit(image, "PNG"),
    "16-bit TIFF": lambda image: sixteen_bit(image, "TIFF"),
    "16-bit PGM": lambda image: sixteen_bit(image, "PPM"),
    "CMYK": lambda image: saved(image.convert("CMYK"), "JPEG", quality=98),
    "GIF": lambda image: saved(image.convert("L"), "GIF"),
    "two-picture JPEG": lambda image: saved(image, "MPO", save_all=True, append_images=[image], quality=98),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_picture(form, faces):
    clean = faces.photo("s5", 1)
    loaded = load_photo(FORMS[form](Image.fromarray(clean)))
    assert loaded.shape == clean.shape
    assert loaded.dtype == np.uint8
    assert np.abs(loaded.astype(int) - clean).mean() < 2


def test_colour_comes_as_bgr():
    assert load_photo(saved(Image.new("RGB", (4, 4), "red"), "PNG"))[0, 0].tolist() == [0, 0, 255]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "AVIF", "GIF", "WEBP", "TIFF"])
def test_any_damage_is_a_clear_error_or_a_picture(kind, faces):
    whole = saved(Image.fromarray(faces.photo("s5", 1)), kind)
    with pytest.raises(UserError):
        load_photo(whole[: len(whole) // 2])
    random = np.random.default_rng(0)
    for _ in range(30):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(0, 300, 4)] = random.integers(0, 256, 4)
        try:
            assert load_photo(damaged.tobytes(), max_pixels=10**6).shape[2] == 3
        except UserError as error:
            assert str(error)


def test_a_huge_picture_is_refused_before_it_is_decoded():
    with pytest.raises(UserError, match="limit of 110 megapixels"):
        load_photo(saved(Image.new("1", (12000, 12000)), "PNG")[:200])


def test_a_phone_s_200_megapixels_are_read_at_a_quarter_of_the_width():
    photo = Image.new("L", (16320, 12240))
    photo.paste(255, (0, 0, 8160, 12240))
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(photo, "JPEG", exif=exif.tobytes())
    loaded = load_photo(data)
    assert (loaded.shape, loaded[0, 0, 0], loaded[-1, 0, 0]) == ((4080, 3060, 3), 255, 0)
    with pytest.raises(UserError, match="limit of 20 megapixels"):
        load_photo(data, 20_000_000)
    with pytest.raises(UserError, match="not progressive"):
        load_photo(data.replace(b"\xff\xc0", b"\xff\xc2", 1))


def test_a_missing_file_says_so(tmp_path):
    with pytest.raises(UserError, match="No such file"):
        load_photo(tmp_path / "gone.jpg")
