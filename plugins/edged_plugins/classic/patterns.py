"""Local binary patterns: on brightness (Ahonen et al. 2006), and on Gabor magnitudes (Zhang et al. 2005)."""

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from edged.api import Face, Floats, Matcher, Template
from edged_plugins.classic.crops import box_crop, registered_crop

Counts: TypeAlias = NDArray[np.uint8]
CROPS = {"box": box_crop, "registered": registered_crop}
BINS = 59
GABOR_FRAME_PX = 120
"""The crop with a border, so that the filters do not wrap round."""


def _uniform_bins() -> NDArray[np.intp]:
    """A bin for each of the 58 patterns with at most two changes round the circle, and one for the rest."""
    codes = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(codes ^ (codes << 1 | codes >> 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, BINS - 1)


_BIN_OF_CODE = _uniform_bins()


def binary_patterns(maps: Floats, radius: int) -> NDArray[np.uint8]:
    """One bit for each of eight points on a circle that is as bright as its centre. Loses a border."""
    height, width = maps.shape[-2:]

    def shifted(dx: int, dy: int) -> Floats:
        return maps[..., radius + dy : height - radius + dy, radius + dx : width - radius + dx]

    centre = shifted(0, 0)
    codes = np.zeros(centre.shape, np.uint8)
    for bit in range(8):
        x, y = (round(radius * float(wave(bit * np.pi / 4)), 6) for wave in (np.cos, np.sin))
        # Interpolating differences keeps a flat area exactly flat.
        rise = sum(
            (1 - abs(x - dx)) * (1 - abs(y - dy)) * (shifted(dx, dy) - centre)
            for dx in {int(np.floor(x)), int(np.ceil(x))}
            for dy in {int(np.floor(y)), int(np.ceil(y))}
        )
        codes |= np.asarray(rise >= 0, np.uint8) << np.uint8(bit)
    return codes


def cell_histograms(codes: NDArray[np.uint8], cell_px: int) -> Counts:
    """The histograms of the square cells of (maps, side, side) patterns, end to end."""
    maps, side, _ = codes.shape
    across, step = side // cell_px, np.arange(side) // cell_px
    cell = (np.arange(maps)[:, None, None] * across + step[:, None]) * across + step
    counts = np.bincount((cell * BINS + _BIN_OF_CODE[codes]).ravel(), minlength=maps * across**2 * BINS)
    return counts.astype(np.uint8)


def lbp_histograms(face: Face, crop: str) -> Counts:
    """Radius 2, in 7 by 7 cells of 14 px."""

    def count() -> Counts:
        grey = CROPS[crop](face, 7 * 14 + 4).astype(np.float32)
        return cell_histograms(binary_patterns(grey[None], radius=2), 14)

    return face.once(("lbp", crop), count)


@cache
def _gabor_spectra() -> Floats:
    """Five scales by eight orientations: k = π/2 over powers of √2, σ = 2π."""
    axis = 2 * np.pi * fft.fftfreq(GABOR_FRAME_PX)
    frequency = axis + 1j * axis[:, None]
    waves = np.outer(np.pi / 2 / np.sqrt(2) ** np.arange(5), np.exp(1j * np.pi / 8 * np.arange(8)))
    k = waves.reshape(-1, 1, 1)
    # σ is so wide that the response to even brightness, which the textbook kernel subtracts, is 3e-9.
    return np.asarray(np.exp(-2 * np.pi**2 * np.abs(frequency - k) ** 2 / np.abs(k) ** 2), np.float32)


def lgbp_histograms(face: Face, crop: str) -> Counts:
    """Radius 1 on 40 Gabor magnitudes, in 6 by 6 cells of 13 px."""
    side = 6 * 13 + 2
    border = (GABOR_FRAME_PX - side) // 2
    framed = np.pad(CROPS[crop](face, side).astype(np.float32), border, "reflect")
    responses = fft.ifft2(fft.fft2(framed) * _gabor_spectra())[:, border:-border, border:-border]
    return cell_histograms(binary_patterns(np.abs(responses), radius=1), 13)


class LbpMatcher(Matcher[Floats]):
    def __init__(self, crop: str) -> None:
        self._crop = crop

    def describe(self, face: Face) -> Template:
        return {"counts": lbp_histograms(face, self._crop)}

    def index(self, templates: Sequence[Template]) -> Floats:
        return np.array([template["counts"] for template in templates], np.float32)

    def score(self, probe: Template, index: Floats) -> Floats:
        """1 less the chi-square distance, scaled to lie between 0 and 1."""
        counts = probe["counts"].astype(np.float32)
        distance = np.array([cv2.compareHist(counts, other, cv2.HISTCMP_CHISQR_ALT) for other in index])
        return np.asarray(1 - distance / (4 * counts.sum()))


class LgbpMatcher(Matcher[list[Counts]]):
    def __init__(self, crop: str) -> None:
        self._crop = crop

    def describe(self, face: Face) -> Template:
        return {"counts": lgbp_histograms(face, self._crop)}

    def index(self, templates: Sequence[Template]) -> list[Counts]:
        return [template["counts"] for template in templates]

    def score(self, probe: Template, index: list[Counts]) -> Floats:
        """Histogram intersection, which for equal totals is the total less half the L1 distance."""
        distance = np.array([cv2.norm(probe["counts"], other, cv2.NORM_L1) for other in index])
        return np.asarray(1 - distance / (2 * probe["counts"].sum()))
