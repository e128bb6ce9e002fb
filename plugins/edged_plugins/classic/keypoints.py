"""SIFT on detected keypoints, ASIFT's simulated views, and the ratio test. These work on any grey picture."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edged.api import Floats, Pixels


class AffineView(NamedTuple):
    """Gao and Lee, eq. 5: a turn by the longitude, then a squeeze along x by the tilt."""

    tilt: float
    longitude_deg: float
    squeeze_y: float = 1.0
    """A further tilt along y, for the grid of 15."""


class Keypoints(NamedTuple):
    xy: Floats
    """(n, 2), in the pixels of the picture itself, whichever view found them."""
    descriptors: NDArray[np.uint8]
    """(n, 128)"""
    view: NDArray[np.int16]
    """(n,), ascending: the position of the view that found each."""


PLAIN = (AffineView(1, 0),)
FIFTEEN = tuple(AffineView(2 ** (x / 4), 0, 2 ** (y / 2)) for y in range(3) for x in range(5))
"""Five horizontal tilts (latitudes 0°, 33°, 45°, 54°, 60°) by three vertical ones (0°, 45°, 60°)."""


def full_sampling(tilts: int = 5) -> tuple[AffineView, ...]:
    """Morel and Yu: tilts 1, √2, 2, ... and longitudes 72°/t apart below 180°."""
    series = [2 ** (step / 2) for step in range(1, tilts + 1)]
    return PLAIN + tuple(
        AffineView(t, float(angle)) for t in series for angle in np.arange(0, 179.99, 72 / t)
    )


VIEWS = {"none": PLAIN, "fifteen": FIFTEEN, "full": full_sampling()}


def simulate(grey: Pixels, view: AffineView) -> tuple[Pixels, Floats]:
    """The picture as seen from a view, and the 2x3 matrix that takes its points there."""
    height, width = grey.shape
    matrix = np.asarray(cv2.getRotationMatrix2D((0, 0), view.longitude_deg, 1), np.float64)
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ matrix[:, :2].T
    matrix[:, 2] = -corners.min(axis=0)
    size = np.ptp(corners, axis=0).round().astype(int)
    turned = cv2.warpAffine(grey, matrix, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
    tilts = np.array([view.tilt, view.squeeze_y])
    sigma_x, sigma_y = 0.8 * np.sqrt(tilts**2 - 1) + 0.01
    smooth = cv2.GaussianBlur(turned, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)
    squeezed = cv2.warpAffine(
        smooth, np.eye(2, 3) / tilts[:, None], np.ceil(size / tilts).astype(int).tolist()
    )
    return squeezed, matrix / tilts[:, None]


def find_keypoints(grey: Pixels, views: Sequence[AffineView] = PLAIN, most_per_view: int = 0) -> Keypoints:
    """SIFT in each view: plain SIFT for `PLAIN`, else ASIFT."""
    sift = cv2.SIFT.create(most_per_view)
    parts = [Keypoints(np.empty((0, 2), np.float32), np.empty((0, 128), np.uint8), np.empty(0, np.int16))]
    for number, view in enumerate(views):
        picture, matrix = simulate(grey, view)
        points, descriptors = sift.detectAndCompute(picture, None)
        if not points:
            continue
        xy = (np.array([point.pt for point in points]) - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T
        inside = np.all((xy >= 2) & (xy < np.array(grey.shape[::-1]) - 2), axis=1)
        found_in = np.full(inside.sum(), number, np.int16)
        parts.append(Keypoints(xy[inside].astype(np.float32), descriptors[inside].astype(np.uint8), found_in))
    return Keypoints(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def squared_distances(a: NDArray[np.generic], b: NDArray[np.generic]) -> Floats:
    """Between every row of `a` and every row of `b`."""
    x, y = a.astype(np.float32), b.astype(np.float32)
    squared = x @ (-2 * y.T)
    squared += np.einsum("ij,ij->i", x, x)[:, None]
    squared += np.einsum("ij,ij->i", y, y)
    return np.asarray(np.maximum(squared, 0, out=squared))


def ratio_matches(probe: Keypoints, gallery: Keypoints, ratio: float = 0.8) -> NDArray[np.intp]:
    """(m, 2) rows of probe and gallery keypoint numbers; each probe keypoint at most once.

    The test runs inside each gallery view: across views, a point's second neighbour is its own copy.
    """
    rows = np.arange(len(probe.xy))
    clearest = np.full(len(rows), ratio**2, np.float32)
    partner = np.full(len(rows), -1)
    _, starts, counts = np.unique(gallery.view, return_index=True, return_counts=True)
    for start, count in zip(starts[counts > 1], counts[counts > 1], strict=True):
        squared = squared_distances(probe.descriptors, gallery.descriptors[start : start + count])
        nearest = squared.argmin(axis=1)
        first = squared[rows, nearest]
        squared[rows, nearest] = np.inf
        share = (first + 1e-6) / (squared.min(axis=1) + 1e-6)
        better = share < clearest
        clearest[better], partner[better] = share[better], start + nearest[better]
    return np.stack([rows, partner], axis=1)[partner >= 0]
