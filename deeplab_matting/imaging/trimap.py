"""A trimap in memory: uint8 [H, W] that holds 0, 128 and 255 only."""

import cv2
import numpy as np

BACKGROUND, UNKNOWN, FOREGROUND = 0, 128, 255


def trimap_around(
    alpha: np.ndarray, radius: float, tolerance: float = 0.0, keep_regions: bool = False
) -> np.ndarray:
    """Unknown within `radius` pixels of the soft or hard edges of `alpha`, [H, W] in 0..1.

    Alpha within `tolerance` of 0 or 1 counts as solid. With `keep_regions`, a known region that
    would vanish keeps its deepest pixels.
    """
    regions = []
    for solid in (alpha >= 1 - tolerance, alpha <= tolerance):
        depth = depth_inside(solid)
        deepest = solid & (depth == depth.max()) if keep_regions else False
        regions.append((depth > radius) | deepest)
    return trimap_from_regions(*regions)


def trimap_from_regions(foreground: np.ndarray, background: np.ndarray) -> np.ndarray:
    """From boolean [H, W]. The rest is unknown, and `foreground` wins where they overlap."""
    trimap = np.full(foreground.shape, UNKNOWN, np.uint8)
    trimap[background] = BACKGROUND
    trimap[foreground] = FOREGROUND
    return trimap


def shrink(region: np.ndarray, radius: float | np.ndarray) -> np.ndarray:
    """Erode a boolean region by a disc. The image's border is no edge."""
    return depth_inside(region) > radius


def depth_inside(region: np.ndarray) -> np.ndarray:
    """Each pixel's distance to the nearest pixel outside a boolean region."""
    return cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
