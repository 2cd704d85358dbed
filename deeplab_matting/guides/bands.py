"""From a segmenter's mask to the band in which a method may disagree with it."""

import math

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.guides.guide import Guide
from deeplab_matting.imaging.colours import resize
from deeplab_matting.imaging.trimap import depth_inside, trimap_from_regions

_BAND_SHARE = 0.02  # of the geometric mean of the photo's sides, on each side of the outline
_THINNEST_SPINE = 0.45  # in bands; anything thinner may well be see-through


def guide_from_mask(mask: np.ndarray, shape: tuple[int, int], band: float | None = None) -> Guide:
    """`mask` is uint8, at any size, and covers a photo of `shape`. `band` is in its pixels."""
    if band is not None and not band >= 0:
        raise InputError(f"The band is {band}; give 0 or more pixels.")
    if band is None:
        # Never narrower than the mask's own pixels, which is as well as it knows the outline.
        band = max(_BAND_SHARE * math.sqrt(math.prod(shape)), 2 * shape[0] / len(mask))
    return Guide(trimap_from_mask(mask, shape, band))


def trimap_from_mask(mask: np.ndarray, shape: tuple[int, int], band: float) -> np.ndarray:
    """Unknown where the uint8 `mask` is unsure, and within `band` pixels of its outline."""
    mask = resize(mask, shape)
    inside = mask > 127
    sure_inside, sure_outside = mask > 229, mask < 26
    return trimap_from_regions(_core(inside, sure_inside, band), _core(~inside, sure_outside, band))


def _core(region: np.ndarray, sure: np.ndarray, band: float) -> np.ndarray:
    """What is sure and lies deeper than `band`; parts thinner than that keep their spine."""
    depth = depth_inside(region)
    ridge = depth >= cv2.dilate(depth, None) - 0.5
    core = sure & ((depth > band) | (ridge & (depth > _THINNEST_SPINE * band)))
    return core if core.any() else region & (depth > depth.max() / 2)
