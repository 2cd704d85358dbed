"""Trimaps from a segmenter's mask."""

import math

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.colours import resize
from deeplab_matting.imaging.photo import (
    ImageLike,
    Photo,
    describe_size,
    read_photo,
    to_uint8,
    turn_upright,
)
from deeplab_matting.imaging.trimap import depth_inside, refuse_photo, to_grey, trimap_from_regions

_BAND_SHARE = 0.02  # of the geometric mean of the photo's sides, on each side of the outline
_THINNEST_SPINE = 0.45  # in bands; anything thinner may well be see-through


def read_mask(source: ImageLike, photo: Photo, band: float | None = None) -> np.ndarray:
    """The trimap for a binary or soft mask. `band` is in the photo's pixels."""
    if band is not None and not band >= 0:
        raise InputError(f"The band is {band}; give 0 or more pixels.")
    layer = read_photo(source, "mask")
    if layer.opacity is not None:
        mask = to_uint8(layer.opacity)  # another tool's cut-out
    else:
        mask = to_grey(layer)
        levels = np.flatnonzero(cv2.calcHist([mask], [0], None, [256], [0, 256]))
        if len(levels) == 2 and levels[0] == 0:
            mask = cv2.compare(mask, np.zeros_like(mask), cv2.CMP_GT)  # a class number or colour
        else:
            refuse_photo(layer, mask, "mask")
    mask = _orient(mask, layer.name, photo)
    if band is None:
        # Never narrower than the mask's own pixels, which is as well as it knows the outline.
        band = max(_BAND_SHARE * math.sqrt(math.prod(photo.shape)), 2 * photo.shape[0] / len(mask))
    return trimap_from_mask(mask, photo.shape, band)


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


def _orient(mask: np.ndarray, name: str, photo: Photo) -> np.ndarray:
    def fits(shape: tuple[int, ...]) -> bool:
        rounding = 1 / min(shape) + 0.02
        return math.isclose(shape[0] * photo.shape[1], shape[1] * photo.shape[0], rel_tol=rounding)

    # Many segmenters squash the photo into a square.
    if fits(mask.shape) or mask.shape[0] == mask.shape[1]:
        return mask
    if photo.orientation > 4 and fits(mask.shape[::-1]):
        return turn_upright(mask, photo.orientation)
    raise InputError(
        f"{name} is {describe_size(mask.shape)}, not the shape of {photo.name} "
        f"({describe_size(photo.shape)}); give a mask of the whole photo."
    )
