"""Adobe's rule for making Composition-1k's photos. Small departures shift SAD by points."""

import math

import numpy as np
from PIL import Image


def adobe_composite(
    foreground: np.ndarray, alpha: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """All uint8. The background is enlarged only if it must be, and cropped at the top left."""
    height, width = alpha.shape
    ratio = max(width / background.shape[1], height / background.shape[0])
    if ratio > 1:
        size = math.ceil(background.shape[1] * ratio), math.ceil(background.shape[0] * ratio)
        background = np.asarray(Image.fromarray(background).resize(size, Image.Resampling.BICUBIC))
    weight = alpha[..., None] / 255
    return (weight * foreground + (1 - weight) * background[:height, :width]).astype(np.uint8)
