"""Changing the size of pixels of any type."""

import cv2
import numpy as np


def resize(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize to `shape` (height, width), averaging when shrinking."""
    shrinking = shape[0] * shape[1] < pixels.shape[0] * pixels.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(pixels, (shape[1], shape[0]), interpolation=method)


def scaled_shape(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    """Height and width times `scale`, rounded, and never below 1."""
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def cover(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The centre of `pixels`, scaled to fill `shape` without distortion."""
    scale = min(pixels.shape[0] / shape[0], pixels.shape[1] / shape[1])
    height, width = scaled_shape(shape, scale)
    top, left = (pixels.shape[0] - height) // 2, (pixels.shape[1] - width) // 2
    return resize(pixels[top : top + height, left : left + width], shape)
