"""Reading a segmenter's mask."""

import math

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.guides.trimaps import refuse_photo, to_grey
from deeplab_matting.imaging.decoding import turn_upright
from deeplab_matting.imaging.photo import (
    ImageLike,
    Photo,
    describe_size,
    read_photo,
    to_uint8,
)


def read_mask(source: ImageLike, photo: Photo) -> np.ndarray:
    """Uint8 [h, w], upright and at its own resolution, from a binary or soft mask of `photo`."""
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
    return _orient(mask, layer.name, photo)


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
