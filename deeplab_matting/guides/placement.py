"""Laying a guide over its photo, when its size alone does not say how it was made.

A tool may have ignored the photo's EXIF turn, or squashed or padded it to a square. The way whose
outline follows the photo's edges, and parts its colours, wins; but only if it is clearly better
than the plain way.
"""

import logging
import math

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.decoding import TRANSPOSED, turn_upright
from deeplab_matting.imaging.photo import (
    TURNED_NOTICE,
    Photo,
    describe_size,
    fit_to_photo,
    to_float,
)
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import UNKNOWN

_WORKING_SIDE = 192
# Ratios of evidence. The values are our choice, made on DUTS-TR.
_BETTER, _BETTER_THAN_SHIFTED = 1.04, 1.1
_DOUBTFUL_TRIMAP, _BETTER_TRIMAP = 1.25, 1.6
_PADDED_NOTICE = "%s is %s padded to a square, so the padding was cut off."

Slopes = tuple[np.ndarray, np.ndarray]  # across and down


def place_mask(mask: np.ndarray, name: str, photo: Photo) -> np.ndarray:
    """The uint8 `mask` at its own resolution, upright and covering just the photo."""
    ways = [
        (way, _PADDED_NOTICE if way is not mask else "") for way in _framings(mask, photo.shape)
    ]
    if photo.orientation != 1:
        stored = photo.shape[::-1] if photo.orientation in TRANSPOSED else photo.shape
        ways += [
            (turn_upright(way, photo.orientation), TURNED_NOTICE) for way in _framings(mask, stored)
        ]
    if not ways:
        raise InputError(
            f"{name} is {describe_size(mask.shape)}, not the shape of {photo.name} "
            f"({describe_size(photo.shape)}); give a mask of the whole photo."
        )
    chosen, notice = ways[0]
    if ways[1:]:
        small = _small(photo)
        edges, masks = _slopes(small), [_shrink(way, small.shape) for way, _ in ways]
        scores = [_agreement(edges, _slopes(way)) for way in masks]
        best = int(np.argmax(scores))
        # A rough mask follows no edge, and would do as well a little to the side.
        shifted = [
            _agreement(edges, np.roll(_slopes(masks[best]), shift, (1, 2)))
            for shift in ((8, 8), (8, -8), (-8, 8), (-8, -8))
        ]
        follows = scores[best] > max(_BETTER * scores[0], _BETTER_THAN_SHIFTED * np.mean(shifted))
        # Padding moves a mask too little for the colours under it to say much.
        least = 0.9 if ways[best][1] == _PADDED_NOTICE else 1.0
        if follows and _contrast(small, masks[best]) > least * _contrast(small, masks[0]):
            chosen, notice = ways[best]
    if notice:
        logging.getLogger(__name__).warning(notice, name, photo.name)
    return np.ascontiguousarray(chosen)


def place_trimap(trimap: np.ndarray, name: str, photo: Photo) -> np.ndarray:
    """The trimap upright. The photo's edges should lie in its unknown band."""
    turned = turn_upright(trimap, photo.orientation)
    if photo.orientation == 1 or not trimap.shape == turned.shape == photo.shape:
        return fit_to_photo(trimap, name, photo)
    if not (trimap == UNKNOWN).any():
        return place_mask(trimap, name, photo)
    small = _small(photo)
    strength = np.hypot(*_slopes(small)).max(axis=2)
    as_given, as_turned = (
        strength[np.abs(way - 0.5) < 0.25].sum() * _contrast(small, way)
        for way in (_shrink(trimap, small.shape), _shrink(turned, small.shape))
    )
    if as_turned <= _DOUBTFUL_TRIMAP * as_given:
        return trimap
    if as_turned < _BETTER_TRIMAP * as_given:
        raise InputError(
            f"{name} may ignore the EXIF rotation of {photo.name}; save both upright, without it."
        )
    logging.getLogger(__name__).warning(TURNED_NOTICE, name, photo.name)
    return turned


def _framings(mask: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The parts of `mask` that may cover a photo of `shape`, the whole of it first."""
    height, width = mask.shape
    if math.isclose(height * shape[1], width * shape[0], rel_tol=1 / min(mask.shape) + 0.02):
        return [mask]
    if height != width:
        return []
    ways, (rows, columns) = [mask], scaled_shape(shape, height / max(shape))
    marked = np.count_nonzero(mask > 127)
    for top, left in (((height - rows) // 2, (width - columns) // 2), (0, 0)):
        inside = mask[top : top + rows, left : left + columns]
        if np.count_nonzero(inside > 127) >= 0.98 * marked > 0:
            ways.append(inside)
    return ways


def _small(photo: Photo) -> np.ndarray:
    return _shrink(photo.rgb, scaled_shape(photo.shape, _WORKING_SIDE / max(photo.shape)))


def _shrink(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    step = max(1, min(pixels.shape[:2]) // (4 * _WORKING_SIDE))
    return resize(to_float(pixels[::step, ::step]), shape)


def _slopes(pixels: np.ndarray) -> Slopes:
    smooth = cv2.GaussianBlur(pixels, (0, 0), 1)
    return cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)


def _agreement(edges: Slopes, outline: Slopes | np.ndarray) -> float:
    """The mean, along the outline, of the root of the photo's slope across it."""
    length = np.hypot(*outline)
    across = np.abs(edges[0] * outline[0][..., None] + edges[1] * outline[1][..., None])
    return float(np.sqrt(across.max(axis=2) * length).sum() / max(length.sum(), 1e-6))


def _contrast(rgb: np.ndarray, guide: np.ndarray) -> float:
    """How little the colours under the guide's white overlap with those under its black, 0..1."""
    bins = np.minimum(8 * rgb, 7).astype(int) @ [64, 8, 1]
    kept, removed = (
        np.bincount(bins[region], minlength=512) / max(1, int(region.sum()))
        for region in (guide > 0.75, guide < 0.25)
    )
    return float(1 - np.minimum(kept, removed).sum())
