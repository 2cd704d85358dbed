"""Solving at half size first, where the unknown band is wider than a network can see across.

The coarse matte settles the pixels which are plainly one side or the other, and the broad opacity
of soft regions. The full-size pass supplies the detail.
"""

import cv2
import numpy as np

from deeplab_matting.imaging.resizing import resize
from deeplab_matting.imaging.trimap import (
    BACKGROUND,
    FOREGROUND,
    UNKNOWN,
    depth_inside,
    trimap_around,
    trimap_from_regions,
)

SETTLED = 0.015  # an alpha this near to 0 or 1
_SETTLED_RADIUS = 4  # in coarse pixels
_DEEPEST_BAND = 16  # mean distance to a known pixel; about the most seen in training
_SMALLEST_HALVED = 400  # the shorter side


def has_wide_band(trimap: np.ndarray) -> bool:
    """Whether the unknown region is too deep for one pass, in a photo large enough to halve."""
    return min(trimap.shape) >= _SMALLEST_HALVED and mean_depth(trimap) > _DEEPEST_BAND


def mean_depth(trimap: np.ndarray) -> float:
    """The unknown pixels' mean distance to a known one."""
    unknown = trimap == UNKNOWN
    return float(depth_inside(unknown).sum()) / max(int(unknown.sum()), 1)


def halved_trimap(trimap: np.ndarray) -> np.ndarray:
    """Known where all four pixels are, unless that would lose a region altogether."""
    padded = np.pad(trimap, [(0, side % 2) for side in trimap.shape], "edge")
    corners = [padded[y::2, x::2] for y in (0, 1) for x in (0, 1)]
    darkest, lightest = np.minimum.reduce(corners), np.maximum.reduce(corners)
    foreground, background = darkest == FOREGROUND, lightest == BACKGROUND
    return trimap_from_regions(
        foreground if foreground.any() else lightest == FOREGROUND,
        background if background.any() else darkest == BACKGROUND,
    )


def narrowed(trimap: np.ndarray, undecided: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """`trimap`, with its `undecided` pixels labelled from the half-size alpha `coarse`."""
    settled = trimap_around(coarse, _SETTLED_RADIUS, SETTLED)
    settled = cv2.resize(settled, trimap.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return np.where(undecided, settled, trimap)


def with_level_of(coarse: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """`alpha`'s detail at the broad opacity of `coarse`, in soft pixels only.

    A full-size pass sees little of a wide soft region, so its level drifts there.
    """
    drift = cv2.GaussianBlur(coarse - resize(alpha, coarse.shape), (0, 0), 3)
    softness = np.minimum(8 * alpha * (1 - alpha), 1)
    return np.clip(alpha + softness * resize(drift, alpha.shape), 0, 1)
