"""From a segmenter's mask to the band in which a method may disagree with it."""

import dataclasses
import math
import numbers

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.guides.guide import Evidence, Guide
from deeplab_matting.guides.scribbles import KEEP, REMOVE, SOFT
from deeplab_matting.imaging.boxes import Box
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import (
    BACKGROUND,
    FOREGROUND,
    UNKNOWN,
    depth_inside,
    trimap_from_regions,
)

# On each side of the outline: shares of the geometric mean of the photo's, and subject's, sides.
_BAND_SHARE, _MOST_OF_SUBJECT = 0.02, 0.06
_SMALL_SUBJECT_BAND = 8  # pixels
_THINNEST_SPINE = 0.45  # in bands; anything thinner may well be see-through
_SOFTENED_SIDE = 100  # under a "soft edge" stroke, the mask keeps this much detail
_WIDEST_BAND = 1_000_000  # pixels


def check_band(band: float) -> None:
    """Refuse what is no width in pixels."""
    if not (isinstance(band, numbers.Real) and 0 <= band <= _WIDEST_BAND):
        raise InputError(f"A band of {band} is not from 0 to {_WIDEST_BAND} pixels; try 10.")


def guide_from_mask(mask: np.ndarray, shape: tuple[int, int], band: float | None = None) -> Guide:
    """`mask` is uint8, at any size, and covers a photo of `shape`. `band` is in the photo's pixels.

    It makes two trimaps. The guide's own is for methods that see nothing else, so thin parts keep
    a known spine. The evidence's has no spines, and a narrower band round a small subject.
    """
    # Never narrower than the mask's own pixels, which is as well as it knows the outline.
    least = 2 * shape[0] / len(mask)
    is_hard = not cv2.inRange(mask, 26, 229).any()
    mask = resize(mask, shape)
    inside = mask > 127
    wide = narrow = max(_BAND_SHARE * math.sqrt(mask.size), least) if band is None else band
    if band is None and (subject := Box.around(inside)):
        fitting = _MOST_OF_SUBJECT * math.sqrt(math.prod(subject.shape))
        narrow = min(wide, max(fitting, least, _SMALL_SUBJECT_BAND))

    cores, with_spines = [], []
    for region, sure in ((inside, mask > 229), (~inside, mask < 26)):
        depth = depth_inside(region)
        spine = (depth >= cv2.dilate(depth, None) - 0.5) & (depth > _THINNEST_SPINE * wide)
        cores.append(_or_deepest(sure & (depth > narrow), depth))
        with_spines.append(_or_deepest(sure & ((depth > wide) | spine), depth))
    # A band that the user set is a limit, so no strand is followed past it.
    evidence = Evidence(
        mask, trimap_from_regions(*cores), is_hard, None if band is None else cores[1]
    )
    return Guide(trimap_from_regions(*with_spines), evidence)


def with_marks(guide: Guide, marks: np.ndarray) -> Guide:
    """Make a mask's guide hold, in place, to uint8 `marks` [H, W] of KEEP, REMOVE and SOFT."""
    evidence = guide.evidence
    assert evidence is not None
    removed, soft = marks == REMOVE, marks == SOFT
    for trimap in (guide.trimap, evidence.trimap):
        trimap[marks == KEEP], trimap[removed], trimap[soft] = FOREGROUND, BACKGROUND, UNKNOWN
    if soft.any():
        small = scaled_shape(soft.shape, min(1, _SOFTENED_SIDE / max(soft.shape)))
        vague = cv2.GaussianBlur(resize(evidence.mask, small), (0, 0), 1)
        np.copyto(evidence.mask, resize(vague, soft.shape), where=soft)
    if evidence.removed is not None:
        removed |= evidence.removed
    return Guide(guide.trimap, dataclasses.replace(evidence, removed=removed))


def _or_deepest(core: np.ndarray, depth: np.ndarray) -> np.ndarray:
    return core if core.any() else depth > depth.max() / 2
