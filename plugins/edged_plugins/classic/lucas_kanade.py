"""One affine warp for each patch of a square picture, fitted to many pairs at once (Gao and Lee, eq. 2-4).

Warps are (patches down, patches across, 2, 3). Each takes a point of the template to the same point of the
face in the probe, with both in fractions of the picture's side, so one set serves every resolution.
"""

from functools import cache

import cv2
import numpy as np

from edged.api import Floats
from edged_plugins.classic.frontal import resample

ROUNDS = 6
DAMPING = 1.0
"""How strongly a patch keeps to the coarser warp, as a share of the mean patch's Hessian."""


def identity(grid: int) -> Floats:
    return np.tile(np.eye(2, 3), (grid, grid, 1, 1))


@cache
def _coordinates(side_px: int, grid: int) -> Floats:
    """x, y, 1 for each pixel, by patch."""
    y, x = (np.mgrid[:side_px, :side_px] + 0.5) / side_px
    return by_patch(np.stack([x, y, np.ones_like(x)], axis=-1), grid)


def by_patch(pixels: Floats, grid: int) -> Floats:
    """(grid, grid, pixels of a patch, channels) from (side, side, channels)."""
    size = len(pixels) // grid
    return pixels.reshape(grid, size, grid, size, -1).swapaxes(1, 2).reshape(grid, grid, size * size, -1)


def sampling_map(warps: Floats, side_px: int) -> Floats:
    """Eq. 2 for every pixel, as `cv2.remap` takes it."""
    grid, size = len(warps), side_px // len(warps)
    moved = _coordinates(side_px, grid) @ warps.swapaxes(2, 3) * side_px - 0.5
    return np.asarray(
        moved.reshape(grid, grid, size, size, 2)
        .swapaxes(1, 2)
        .reshape(side_px, side_px, 2)
        .astype(np.float32)
    )


def _refine(templates: Floats, probes: Floats, start: Floats) -> Floats:
    grid, side = len(start), templates.shape[1]
    slopes = np.stack([probes, *np.gradient(probes * side, axis=(2, 1))], axis=-1)
    points = _coordinates(side, grid)
    warps = start
    for _ in range(ROUNDS):
        positions = sampling_map(warps, side)
        sums = np.zeros((side, side, 2, 3), np.float32)
        for template, probe in zip(templates, slopes, strict=True):
            seen = resample(probe, positions)
            seen[..., 0] = template - seen[..., 0]
            sums += seen[..., 1:, None] * seen[..., None, :]
        moments = by_patch(sums, grid).reshape(grid, grid, -1, 2, 3)
        hessian = np.einsum("ghnab,ghni,ghnj->ghaibj", moments[..., 1:], points, points, optimize=True)
        descent = np.einsum("ghna,ghni->ghai", moments[..., 0], points)
        stiffness = (DAMPING if grid > 1 else 0.01) * moments[..., 0, 1].mean() + 1e-9
        prior = stiffness * np.einsum("ab,ghij->ghaibj", np.eye(2), points.swapaxes(2, 3) @ points)
        pull = np.einsum("ghaibj,ghbj->ghai", prior, start - warps) * (grid > 1)
        step = np.linalg.solve(
            (hessian + prior).reshape(grid, grid, 6, 6), (descent + pull).reshape(grid, grid, 6, 1)
        )
        warps = warps + step.reshape(warps.shape)  # eq. 4
    return warps


def fit_warps(templates: Floats, probes: Floats, grid: int, coarse: bool = True) -> Floats:
    """The warps that minimise eq. 3 over these (pairs, side, side) pictures: the whole, then patches."""
    side = templates.shape[1]
    levels = [(1, side / 16), (1, side / 32)]
    levels += [(cells, side / cells / 12) for cells in (2, 3, 5, 10) if cells < grid and side % cells == 0]
    warps = identity(1)
    for cells, sigma in [*(levels if coarse else []), (grid, 0.7)]:
        parent = ((np.arange(cells) + 0.5) * len(warps) / cells).astype(int)
        smooth = (np.array([cv2.GaussianBlur(p, (0, 0), sigma) for p in own]) for own in (templates, probes))
        warps = _refine(next(smooth), next(smooth), warps[parent][:, parent])
    return warps
