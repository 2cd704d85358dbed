"""From a few strokes to a trimap that the methods can work with."""

import math

import numpy as np

from deeplab_matting.classical.solver import closed_form_alpha
from deeplab_matting.imaging.colours import resize, scaled_shape
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.trimap import (
    BACKGROUND,
    FOREGROUND,
    UNKNOWN,
    shrink,
    trimap_from_regions,
)

_WORKING_PIXELS = 200_000
_SURE = 0.1  # how near to 0 or 1 the rough matte must be
_MARGIN = 0.01  # of the geometric mean of the sides


def trimap_from_strokes(rgb: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """Spread the strokes by closed-form matting on a small copy, and keep what it is sure of."""
    scale = min(1, math.sqrt(_WORKING_PIXELS / strokes.size))
    shape = np.maximum(scaled_shape(strokes.shape, scale), 3).tolist()
    white, black = (
        resize((strokes == label).astype(np.float32), shape) for label in (FOREGROUND, BACKGROUND)
    )
    rough = closed_form_alpha(
        to_float(resize(rgb, shape)), trimap_from_regions(white > black, black > white)
    )
    rough, margin = resize(rough, strokes.shape), _MARGIN * math.sqrt(strokes.size)
    trimap = trimap_from_regions(shrink(rough > 1 - _SURE, margin), shrink(rough < _SURE, margin))
    return np.where(strokes == UNKNOWN, trimap, strokes)
