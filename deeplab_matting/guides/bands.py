"""From a segmenter's mask to the band in which a method may disagree with it."""

import math

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.guides.guide import Evidence, Guide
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
    mask = resize(mask, shape)
    inside = mask > 127
    cores, with_spines = zip(
        _cores(inside, mask > 229, band), _cores(~inside, mask < 26, band), strict=True
    )
    return Guide(trimap_from_regions(*with_spines), Evidence(mask, trimap_from_regions(*cores)))


def _cores(region: np.ndarray, sure: np.ndarray, band: float) -> tuple[np.ndarray, np.ndarray]:
    """What is sure and lies deeper than `band`; and the same with the spines of thinner parts."""
    depth = depth_inside(region)
    ridge = depth >= cv2.dilate(depth, None) - 0.5
    core = sure & (depth > band)
    with_spines = core | (sure & ridge & (depth > _THINNEST_SPINE * band))
    if not core.any():
        core = region & (depth > depth.max() / 2)
    return core, with_spines if with_spines.any() else core
