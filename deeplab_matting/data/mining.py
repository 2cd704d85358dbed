"""Choosing training patches, as in section 3.2 of Hou & Liu."""

from collections.abc import Iterator

import cv2
import numpy as np

from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import UNKNOWN, trimap_around

_SCALE_STEP = 0.9
_ENLARGED_SHORT_SIDE = 780 / 600  # in patch sizes
_STRIDE = 5
_LEAST_UNKNOWN = 0.1
_MOST_OVERLAP = 0.3
_MOST_WINDOWS = 30
_TRIMAP_RADIUS = 15  # our choice: the middle of the range used in training


def mine_patches(rgba: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Yield [size, size, 4] patches of a uint8 foreground, from each of its scales."""
    for shape in pyramid_shapes(rgba.shape[:2], size):
        scaled = resize(rgba, shape)
        unknown = trimap_around(scaled[..., 3] / 255, _TRIMAP_RADIUS) == UNKNOWN
        for top, left in best_windows(unknown, size):
            yield scaled[top : top + size, left : left + size]


def pyramid_shapes(shape: tuple[int, ...], size: int) -> Iterator[tuple[int, int]]:
    """Shapes that shrink by a tenth each, while a patch fits. A small source is first enlarged."""
    scale = 1.0 if min(shape) >= size else _ENLARGED_SHORT_SIDE * size / min(shape)
    while min(scaled_shape(shape, scale)) >= size:
        yield scaled_shape(shape, scale)
        scale *= _SCALE_STEP


def best_windows(unknown: np.ndarray, size: int) -> list[tuple[int, int]]:
    """Top-left corners, by falling unknown share, after non-maximum suppression on IoU."""
    table = cv2.integral(unknown.view(np.uint8))
    area = table[size:, size:] - table[:-size, size:] - table[size:, :-size] + table[:-size, :-size]
    share = area[::_STRIDE, ::_STRIDE] / size**2
    tops, lefts = (_STRIDE * np.arange(count) for count in share.shape)
    windows: list[tuple[int, int]] = []
    while len(windows) < _MOST_WINDOWS and share.max() >= _LEAST_UNKNOWN:
        row, column = np.unravel_index(share.argmax(), share.shape)
        top, left = int(tops[row]), int(lefts[column])
        windows.append((top, left))
        common = np.outer((size - abs(tops - top)).clip(0), (size - abs(lefts - left)).clip(0))
        share[common > _MOST_OVERLAP * (2 * size**2 - common)] = 0
    return windows
