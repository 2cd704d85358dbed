"""Scribbles: an image with strokes of white (keep), black (remove) and grey (a soft edge here)."""

import math

import cv2
import numpy as np

from deeplab_matting.classical.solver import closed_form_alpha
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.photo import (
    ImageLike,
    Photo,
    fit_to_photo,
    read_photo,
    to_float,
    to_uint8,
)
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import (
    BACKGROUND,
    FOREGROUND,
    UNKNOWN,
    trimap_around,
    trimap_from_regions,
)

UNTOUCHED, KEEP, REMOVE, SOFT = 0, 1, 2, 3  # what scribbles hold, once they are read

_NOISE = 24  # 8-bit levels by which saving as JPEG may change a pixel
_WORKING_PIXELS = 200_000
_SURE = 0.1  # how near to 0 or 1 the rough matte must be
_MARGIN = 0.01  # of the geometric mean of the sides


def read_scribbles(source: ImageLike, photo: Photo) -> np.ndarray:
    """Uint8 [H, W] of UNTOUCHED, KEEP, REMOVE and SOFT, from strokes on a copy of the photo or on
    a transparent layer. Only a layer can hold the grey that means SOFT.
    """
    layer = read_photo(source, "scribbles")
    painted = fit_to_photo(to_uint8(layer.rgb), layer.name, photo)
    change = _brightest(cv2.absdiff(painted, to_uint8(photo.rgb)))
    scribbles = np.full(photo.shape, UNTOUCHED, np.uint8)
    touched = None
    if layer.opacity is not None:
        touched = fit_to_photo(to_uint8(layer.opacity), layer.name, photo) > 127
    if touched is not None and not _shows_photo(touched & (change <= _NOISE), photo):
        white, black = (touched & near for near in _near_white_and_black(painted, 64))
        scribbles[touched & (_brightest(cv2.absdiff(painted, (128, 128, 128, 0))) <= 40)] = SOFT
    else:
        # Where the copy is lossless, the least change is a stroke.
        lossless = np.mean(change == 0) > 0.5
        tolerance = 1 if lossless else _NOISE
        near = _near_white_and_black(painted, 8 if lossless else _NOISE)
        white, black = (_without_specks(colour & (change > tolerance), lossless) for colour in near)
    scribbles[white], scribbles[black] = KEEP, REMOVE
    if not scribbles.any():
        raise InputError(f"{layer.name} has no strokes; paint white to keep and black to remove.")
    return scribbles


def trimap_from_scribbles(rgb: np.ndarray, scribbles: np.ndarray) -> np.ndarray:
    """Spread the scribbles by closed-form matting on a small copy, and keep what it is sure of."""
    scale = min(1, math.sqrt(_WORKING_PIXELS / scribbles.size))
    shape = np.maximum(scaled_shape(scribbles.shape, scale), 3).tolist()
    white, black = (
        resize((scribbles == label).astype(np.float32), shape) for label in (KEEP, REMOVE)
    )
    rough = closed_form_alpha(
        to_float(resize(rgb, shape)), trimap_from_regions(white > black, black > white)
    )
    rough, margin = resize(rough, scribbles.shape), _MARGIN * math.sqrt(scribbles.size)
    trimap = trimap_around(rough, margin, _SURE)
    trimap[scribbles == KEEP], trimap[scribbles == REMOVE] = FOREGROUND, BACKGROUND
    trimap[scribbles == SOFT] = UNKNOWN
    return trimap


def _shows_photo(alike: np.ndarray, photo: Photo) -> bool:
    """A copy of a cut-out is transparent too, but shows most of what the cut-out does."""
    if photo.opacity is None:
        return False
    visible = to_uint8(photo.opacity) > 127
    return bool(2 * np.count_nonzero(alike & visible) > np.count_nonzero(visible))


def _near_white_and_black(rgb: np.ndarray, tolerance: int) -> tuple[np.ndarray, np.ndarray]:
    return _brightest(~rgb) <= tolerance, _brightest(rgb) <= tolerance


def _brightest(rgb: np.ndarray) -> np.ndarray:
    return np.maximum.reduce(cv2.split(rgb))


def _without_specks(marked: np.ndarray, lossless: bool) -> np.ndarray:
    """JPEG's ringing leaves specks in a photo's own highlights and shadows."""
    if lossless:
        return marked
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(marked.view(np.uint8))
    return marked & (statistics[:, cv2.CC_STAT_AREA] >= 12)[labels]
