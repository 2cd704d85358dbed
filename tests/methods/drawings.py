"""Drawn subjects with exact alphas."""

import cv2
import numpy as np

from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.photo import quantize, to_float
from deeplab_matting.imaging.resizing import resize

SIDE = 400
BROWN, WALL = np.float32([0.4, 0.25, 0.15]), np.float32([0.8, 0.82, 0.85])


def drawn(*lines, radius=90):
    """The alpha of a disc, with lines of (angle, length, width) that start from its middle."""
    large = np.zeros((4 * SIDE, 4 * SIDE), np.uint8)
    cv2.circle(large, (2 * SIDE, 2 * SIDE), 4 * radius, 255, -1)
    for angle, length, width in lines:
        end = 2 * SIDE + 4 * length * np.array([np.cos(angle), np.sin(angle)])
        cv2.line(large, (2 * SIDE, 2 * SIDE), end.astype(int).tolist(), 255, round(4 * width))
    return to_float(resize(large, (SIDE, SIDE)))


def textured(colour, seed, strength=0.05):
    rng = np.random.default_rng(seed)
    fields = (resize(rng.standard_normal((n, n), np.float32), (SIDE, SIDE)) for n in (9, 60, 200))
    return np.clip(colour + strength * sum(fields)[..., None], 0, 1)


def photo_of(alpha, front=BROWN, back=WALL):
    return quantize(composite(front, alpha, back))


HAIRY = drawn(*((angle, 150, 1) for angle in np.arange(0, 6.2, 0.1)))
SOFT = (HAIRY > 0.1) & (HAIRY < 0.9)
